"""Does each grade default as often as its PD says?"""

import math
from dataclasses import dataclass

import numpy as np

from skvalid import metrics
from skvalid.checks.base import Measurement, ModelCheck, Spec, Thresholds, UsesGrade, Verdict
from skvalid.checks.base.figures import category_axis
from skvalid.checks.base.measurement import noise_clause
from skvalid.checks.base.policy import CONCLUSIVE_P, evidence_columns, holm, verdict_columns
from skvalid.checks.calibration import clearest_gap, gap_clause, pool_plot, pool_table
from skvalid.data import Sample
from skvalid.data.limits import require_between, require_choice
from skvalid.results import Axis, Layer, Light, Plot
from skvalid.results.formatting import PERCENT, count_of, format_value
from skvalid.stats.binomial import BINOMIAL_METHODS, BinomialMethod, BinomialRanges
from skvalid.stats.calibration import Pools


@dataclass(kw_only=True, eq=False, repr=False)
class CalibrationByGrade(ModelCheck, UsesGrade):
    """The mean prediction and the default rate of each grade.

    ``value``, ``low`` and ``high`` in the table are the default rate and its Wilson interval. See
    ``Check``, ``ModelCheck`` and ``UsesGrade`` for the roles.
    """

    spec = Spec(
        title="Calibration by grade",
        topic="calibration",
        formula="Mean prediction and default rate per grade",
        reading="The two lines should lie together. Where the observed one is higher, the model "
        "understates that grade's risk.",
        registry_ids=("r_6_1_Model_default_rate",),
        needs=("target", "prediction", "grade"),
        response="probability",
    )

    def measure(self, sample: Sample) -> Measurement:
        sums = sample.calibration_sums(sample.grade)
        pools = Pools.of(sums)
        rate, pd = (format_value(mean, PERCENT) for mean in sums.pooled().means[:, 0])
        table = pool_table(pools, "grade") | evidence_columns(pools.rate_estimates())
        del table["default_rate"]
        return Measurement(
            n_rows=pools.rows,
            statement=f"Over all grades the default rate is {rate} against {pd} predicted",
            remarks=[f"at the clearest gap, {gap_clause(pools, clearest_gap(pools), 'grade')}"],
            table=table,
            percent=("mean_pd", "value", "low", "high"),
            chart=pool_plot(pools, "Grade"),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class BinomialTest(ModelCheck, UsesGrade):
    """For each grade: do its defaults lie in the two-sided range for its mean PD?

    The value counts the grades outside. In the table, ``value`` is the default rate, ``low`` and
    ``high`` bound the range, and ``p_value`` is P(X ≥ defaults). The result's own ``p_value`` is
    that of the whole portfolio.

    Parameters
    ----------
    confidence : float, default 0.99
        The two-sided level of the range.
    method : {"exact", "normal"}, default "exact"
        "normal" uses PD ± z √(PD (1 − PD) / n). Exact tails still decide ``conclusive``.
    thresholds : "auto", tuple of float or None, default "auto"
        "auto" lights each grade: inside green, below yellow, above red. A pair judges the count
        of grades outside instead. See ``Check``, ``ModelCheck`` and ``UsesGrade`` for the roles.
    """

    spec = Spec(
        title="Binomial test",
        topic="calibration",
        formula="The number of grades whose defaults lie outside the range for their mean PD",
        reading="Each grade's default rate should lie in its band. Above it the PD understates "
        "the risk (red), and below it the PD is conservative (yellow).",
        registry_ids=("r_6_2_Binomial_test",),
        direction="lower",
        range=(0, math.inf),
        needs=("target", "prediction", "grade"),
        response="probability",
        metric=metrics.binomial_test_failures,
    )
    confidence: float = 0.99
    method: BinomialMethod = "exact"
    thresholds: Thresholds = "auto"

    def validate_params(self) -> None:
        require_between("confidence", self.confidence, 0, 1)
        require_choice("method", self.method, BINOMIAL_METHODS)

    def auto_thresholds(self) -> None:
        return None

    def measure(self, sample: Sample) -> Measurement:
        sums = sample.calibration_sums(sample.grade)
        pools = Pools.of(sums)
        ranges = BinomialRanges.of(pools, self.confidence, self.method)
        outside = int(np.count_nonzero(ranges.side))
        two_sided = 2 * np.minimum(ranges.upper_tail, ranges.lower_tail)
        clear = holm(len(two_sided), lambda grade, share: two_sided[grade] <= CONCLUSIVE_P * share)
        clear &= set(np.flatnonzero(ranges.side).tolist())
        colours = {-1: Light.YELLOW, 0: Light.GREEN, 1: Light.RED}
        verdicts = [
            Verdict(colours[side], grade in clear) for grade, side in enumerate(ranges.side)
        ]
        verdict = Verdict.combine(verdicts)
        if self.thresholds != "auto":
            light, sure = self.policy.light(outside), self.policy.light(len(clear))
            verdict = Verdict(light, sure != Light.GREEN) if light else Verdict()
            verdicts = []

        table = pool_table(pools, "grade")
        table["value"] = table.pop("default_rate")
        table |= {"low": ranges.low, "high": ranges.high, "p_value": ranges.upper_tail}
        table |= verdict_columns(verdicts)
        band = f"{format_value(self.confidence, PERCENT)} range"
        statement = f"Every grade's defaults lie in the {band} for its PD"
        if outside:
            candidates = np.flatnonzero(ranges.side == ranges.side[ranges.side != 0].max())
            worst = int(candidates[two_sided[candidates].argmin()])
            statement = (
                f"Defaults lie outside the {band} in {outside} of "
                f"{count_of(len(pools.labels), 'grade')}: {gap_clause(pools, worst, 'grade')}"
                + noise_clause(worst in clear)
            )
        layers = (
            Layer("band", f"PD and its {band}", pools.labels, pools.pd, ranges.low, ranges.high),
            Layer("points", "Observed", pools.labels, pools.rate, lights=table.get("light")),
        )
        return Measurement(
            value=outside,
            p_value=float(Pools.of(sums.pooled()).upper_tail()[0]),
            n_rows=pools.rows,
            statement=statement,
            verdict=verdict,
            table=table,
            percent=("mean_pd", "value", "low", "high"),
            chart=Plot(category_axis("Grade"), Axis("Default rate", PERCENT), layers),
        )
