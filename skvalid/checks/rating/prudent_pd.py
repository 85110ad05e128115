"""How high could the PDs be, given so few defaults?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from skvalid.checks.calibration.pooling import CalibrationCheck, correlation_of
from skvalid.checks.rating.grade_gini import order_assumption, with_grade_order
from skvalid.core import Measurement, Spec, UsesGrade
from skvalid.core.charts import charted
from skvalid.core.membership import has_grades, in_presets
from skvalid.core.parameters import lying
from skvalid.data import Sample, terms
from skvalid.exceptions import Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.rates.binomial import FEW_DEFAULTS, upper_bound
from skvalid.stats.rates.calibration import Pools
from skvalid.stats.summaries.groups import GroupSums

# That of Pluto and Tasche's example.
_USUAL_CORRELATION = 0.12
_MANY_DEFAULTS = "the method is meant for few defaults, and overstates the safe grades here"


@in_presets("pd_model", when=has_grades)
@dataclass(kw_only=True, eq=False, repr=False)
class PrudentPd(CalibrationCheck, UsesGrade):
    """Pluto and Tasche's most prudent PD of each grade, for a portfolio with few defaults.

    It is the upper confidence bound on the default rate of the grade together with all riskier
    grades. In the table, ``independent`` is the bound for independent defaults. ``correlated`` is
    the bound for ``asset_correlation``, or for a correlation of 12% if you give none. ``value``
    repeats the bound whose assumption the other checks use. A PD below its bound is not an error,
    so there is no light.

    A prediction is used only to order the grades.

    Parameters
    ----------
    confidence : float, default 0.9
        The one-sided confidence level of the bounds, from 0.5 to below 1.

    References
    ----------
    R package LDPD, documentation of ``PTOnePeriodPD``.
    https://www.rdocumentation.org/packages/LDPD/versions/1.1.2/topics/PTOnePeriodPD

    Examples
    --------
    Grades A, B and C have 100, 400 and 300 clients, with 0, 2 and 1 defaults.

    >>> from skvalid import checks
    >>> counts = {"grade": list("ABBCC"), "default": [0, 0, 1, 0, 1], "n": [100, 398, 2, 299, 1]}
    >>> check = checks.PrudentPd(
    ...     target="default", grade="grade", weight="n", weight_kind="frequency"
    ... )
    >>> result = check.evaluate(counts)
    >>> result.table["independent"].round(4).tolist()
    [0.0083, 0.0095, 0.0129]
    """

    spec = Spec(
        title="Most prudent PD",
        formula="Upper confidence bound on the default rate of each grade with all riskier grades",
        reading="If the grades are in the right order, the data reject a PD above the bound. The "
        "method is meant for few defaults. With many defaults, the bound is far above the PD of a "
        "safe grade.",
        needs=("target", "grade"),
        percent_details=("independent", "correlated", "asset_correlation"),
    )
    confidence: Annotated[float, lying(0.5, 1, "[)")] = 0.9

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the sample has few defaults."""
        known = self.in_scope(sample)
        sums = known.sums(terms.first, of=[known.outcome], by=[known.grade])
        return bool(len(sums)) and _has_few_defaults(Pools.of(sums.pooled()))

    def measure(self, sample: Sample) -> Measurement:
        graded, bands = with_grade_order(sample), sample.roles.bands
        sums = sample.sums(terms.first, of=[sample.outcome], by=[sample.grade])
        sums = sums.arranged(graded.scale.labels)
        # Those who are in default already would raise the bound of every grade.
        if bands:
            sums = sums.take(np.flatnonzero([bands.band_of(g).pd < 1 for g in sums.labels]))
        if not len(sums):
            raise Undefined("no row has both an outcome and a grade")
        table, pools = _pooled_with_riskier(sums, graded)
        correlation = correlation_of(sample) or _USUAL_CORRELATION
        rates = [(float(pool.rate[0]), float(pool.size_at(pool.rate)[0])) for pool in pools]
        bounds = {
            name: [upper_bound(rate, size, self.confidence, rho) for rate, size in rates]
            for name, rho in (("independent", 0.0), ("correlated", correlation))
        }
        shown = percent(correlation)
        lines = {"Independent defaults": "independent", f"Correlation of {shown}": "correlated"}
        if bands:
            table["pd"] = [bands.band_of(grade).pd for grade in table["grade"]]
        value = bounds["correlated" if correlation_of(sample) else "independent"]
        alone, together = (percent(bound[0]) for bound in bounds.values())
        which = f"grade {table['grade'][0]}" if graded.scale.ordered else "the portfolio"
        return Measurement(
            n_rows=sums.n_rows,
            statement=f"At {percent(self.confidence)} confidence the PD of {which} "
            f"is at most {alone} if defaults are independent, and at most {together} with an asset "
            f"correlation of {shown}",
            remarks=[
                "" if graded is sample else order_assumption(graded),
                "" if graded.scale.ordered else "for a bound per grade, pass grade_order=",
                "" if _has_few_defaults(pools[0]) else _MANY_DEFAULTS,
            ],
            percent=("pd", *bounds, "value"),
            details={name: bound[0] for name, bound in bounds.items()}
            | {"asset_correlation": correlation},
            **charted(
                {**table, **bounds, "value": value},
                Axis("Upper bound", PERCENT),
                connected=lines,
                points={"Master scale": "pd"} if bands else {},
            ),
        )


def _has_few_defaults(whole: Pools) -> bool:
    return round(float(whole.rate[0] * whole.size_at(whole.rate)[0]), 6) < FEW_DEFAULTS


def _pooled_with_riskier(sums: GroupSums, sample: Sample) -> tuple[dict[str, Any], list[Pools]]:
    """Count each grade down to the riskiest that has rows, and pool it with those after it."""
    if not sample.scale.ordered:
        whole = Pools.of(sums.pooled())
        return {"grade": ["(all)"], "n": whole.n, "defaults": whole.defaults}, [whole]
    scale = sample.scale.labels
    grades: list[Hashable] = list(scale[: scale.index(sums.labels[-1]) + 1])
    (places,) = sums.cells(grades)
    table = {
        "grade": grades,
        "n": sums.spread(sums.weight, grades),
        "defaults": sums.spread(sums.totals[0], grades),
    }
    riskier = (sums.take(np.flatnonzero(places >= place)) for place in range(len(grades)))
    return table, [Pools.of(part.pooled()) for part in riskier]
