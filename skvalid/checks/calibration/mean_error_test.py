"""The ECB's t-test of LGD, CCF and EAD estimates."""

import contextlib
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from skvalid.checks.by_exposure import UsesExposure, gaps_clause
from skvalid.checks.discrimination.generalized_auc import ECB_SEGMENT_EDGES, holds_fractions
from skvalid.core import Measurement, RegressionCheck, Spec, Thresholds, UsesGrade
from skvalid.core.charts import level_plot
from skvalid.core.measurement import JudgedTable, portfolio_and_pools
from skvalid.core.policy import P_VALUE_THRESHOLDS, Verdict
from skvalid.core.spec import P_VALUE_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.exceptions import Undefined
from skvalid.measures import errors
from skvalid.measures.exposure import amount_sums, rows_without_exposure, shown_amounts
from skvalid.measures.means import Influence
from skvalid.results import Axis, Plot
from skvalid.results.formatting import P_VALUE, format_value, noise_clause
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import TOO_FEW, amounts_shown
from skvalid.stats.intervals import Significance, critical_value
from skvalid.stats.summaries.groups import GroupSums

# A smaller pool cannot show how skewed its errors are, so its t-test is not conclusive.
MIN_POOL_SIZE = 20
_SEGMENTS = NumericBins.at(ECB_SEGMENT_EDGES, closed_right=False)


def mean_error_tests(sums: GroupSums) -> tuple[Floats, list[Significance]]:
    """Test in each group of ``error_powers`` that actual exceeds predicted."""
    mean, second, third = sums.means
    t = ratio(mean, np.sqrt(sums.mean_variance()))
    t = np.where((mean == 0) & (sums.size > 1), 0.0, t)
    with np.errstate(all="ignore"):
        skew = (third - 3 * mean * second + 2 * mean**3) / (second - mean**2) ** 1.5
        # Losses pile up at one end, which makes the plain test reject too often. Hall's
        # transformation of t removes that.
        bend = np.nan_to_num(skew, posinf=0, neginf=0) / np.sqrt(sums.size)
        corrected = np.where(np.isinf(t), t, t + bend * t**2 / 3 + bend**2 * t**3 / 27 + bend / 6)
    plain, careful = (special.stdtr(sums.size - 1, -z) for z in (t, np.fmin(t, corrected)))
    careful = np.where(sums.size < MIN_POOL_SIZE - 1e-6, 1.0, careful)
    return t, list(map(Significance, plain.tolist(), careful.tolist()))


def error_powers(sample: Sample, *by: ask.Key) -> GroupSums:
    """Sum what ``mean_error_tests`` needs."""
    powers = [Influence(((1.0, errors.error, 0, 2),), power) for power in (1, 2, 3)]
    sums = errors.MEAN_ERROR.sums(sample, powers, by)
    if sums.pooled().size[0] <= 1 + 1e-9:
        raise Undefined(
            f"a t-test needs two {'rows' if sample.client is None else 'clients'} or more"
        )
    return sums


def _gap(actual: float, predicted: float) -> str:
    if math.isnan(actual):
        return f"has {TOO_FEW}"
    return f"realised {format_value(actual)} against {format_value(predicted)} estimated"


def _on_average(sample: Sample) -> str:
    return f"on average it {_gap(*errors.means(sample))}"


def _groups(sample: Sample, *by: ask.Key) -> tuple[GroupSums, dict[str, Any]]:
    """Give the ``error_powers`` of each group in their order, and the columns that describe it."""
    powers = error_powers(sample, *by)
    means = sample.sums(terms.first, terms.second, of=(sample.actual, sample.forecast), by=by)
    if by:
        order = sample.scale.labels if isinstance(by[0], ask.Level) else range(len(_SEGMENTS))
        powers, means = powers.arranged(order), means.arranged(order)
    table = {"realised": means.means[0], "estimated": means.means[1]}
    if sample.roles.exposure is not None:
        table |= _by_exposure(sample, powers.levels, *by)
    table["t"] = mean_error_tests(powers)[0]
    shown = {name: np.where(powers.shown, cells, np.nan) for name, cells in table.items()}
    return powers, {"n": powers.weight, **shown}


def _plot(
    title: str,
    labels: Sequence[Hashable],
    powers: GroupSums,
    table: Mapping[str, Any] | pd.DataFrame,
) -> Plot:
    mean, margins = table["realised"], critical_value(0.05) * np.sqrt(powers.mean_variance())
    bounds = {"low": mean - margins, "high": mean + margins, "light": table.get("light")}
    points, line = {"Realised": {"value": mean, **bounds}}, {"Estimated": table["estimated"]}
    return level_plot({title: labels}, Axis("Mean"), title, points=points, connected=line)


def _by_exposure(
    sample: Sample, levels: Sequence[tuple[Hashable, ...]], *by: ask.Key
) -> dict[str, Floats]:
    """Give each group's exposure, and its means with each row counting by that."""
    values, totals = (sample.actual, sample.forecast), np.zeros((3, len(levels)))
    with contextlib.suppress(Undefined):
        sums = amount_sums(sample, terms.first, terms.second, of=values, by=by)
        totals[:, [levels.index(level) for level in sums.levels]] = sums.totals
    shown = np.ones(len(levels), dtype=bool)
    if by:
        shown = shown_amounts(sample, values, by[0], [level[0] for level in levels])
    realised, estimated = np.where(shown, ratio(totals[1:], totals[0]), np.nan)
    return {
        "exposure": amounts_shown(totals[0], shown),
        "realised_by_exposure": realised,
        "estimated_by_exposure": estimated,
    }


@in_presets("lgd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class MeanErrorTest(RegressionCheck, UsesGrade, UsesExposure):
    """The paired t-test of whether the realised LGD, CCF or EAD is higher than the estimate.

    The value is the p-value of the whole sample. Each pool is also tested, and the light is the
    worst light of the sample and the pools. A t statistic that is corrected for skewness decides
    whether the result is ``conclusive``. That needs at least 20 rows.

    Without pools, estimates that are fractions are divided into the ECB's 12 segments. A segment
    changes the light only if its result is conclusive. A segment with fewer than five rows shows
    only its number of rows. With ``exposure``, the table also has the exposure-weighted means, but
    the test is still not weighted by exposure.

    Parameters
    ----------
    grade : hashable, optional
        The column of pools.

    References
    ----------
    R package scorecraft, documentation of ``scr_lgd_validate``.
    https://rdrr.io/cran/scorecraft/man/scr_lgd_validate.html

    Examples
    --------
    The realised LGDs are 10% higher than the estimates, on average.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000, bias=0.1)
    >>> check = checks.MeanErrorTest(target="lgd", prediction="estimate", grade="pool")
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Mean error test",
        formula="One-sided p-value of the paired t-test that realised exceeds estimated",
        reading="A small p-value means that the estimates are too low on average.",
        response="predict",
        metric="mean_error_p_value",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )
    thresholds: Thresholds = P_VALUE_THRESHOLDS

    def measure(self, sample: Sample) -> Measurement:
        whole = error_powers(sample)
        (t,), (overall,) = mean_error_tests(whole)
        if sample.roles.grade is not None:
            measurement = self._by_pool(sample, overall)
        elif holds_fractions(sample):
            measurement = self._by_segment(sample, overall)
        else:
            measurement = self._whole(sample, overall)
            measurement.chart = _plot("Pool", ["(all)"], *_groups(sample))
        measurement.subject = "The t-test's p-value over all rows"
        measurement.details = {
            **measurement.details,
            "statistic": t,
            "mean_error": whole.means[0, 0],
            "degrees_of_freedom": whole.size[0] - 1,
        }
        if sample.roles.exposure is not None:
            (exposure,), (realised,), (estimated,) = _by_exposure(sample, [()]).values()
            gaps = rows_without_exposure(sample, (sample.actual, sample.forecast))
            first, *rest = measurement.remarks
            by_exposure = f"by exposure it {_gap(realised, estimated)}" if exposure else ""
            measurement.remarks = [first, by_exposure, *rest, gaps_clause(gaps)]
        return measurement

    def _whole(self, sample: Sample, overall: Significance) -> Measurement:
        return Measurement(
            value=overall, n_rows=error_powers(sample).n_rows, remarks=[_on_average(sample)]
        )

    def _by_pool(self, sample: Sample, overall: Significance) -> Measurement:
        pools, table = _groups(sample, sample.grade)
        labels, tests = pools.labels, mean_error_tests(pools)[1]
        measurement = portfolio_and_pools(
            self.policy,
            overall,
            _on_average(sample),
            dict(zip(labels, tests, strict=True)),
            lambda at: f"pool {labels[at]} {_gap(table['realised'][at], table['estimated'][at])}",
            pools.shown,
        )
        measurement.table = {"grade": labels, **table, **measurement.table}
        measurement.n_rows = pools.n_rows
        measurement.chart = _plot("Pool", labels, pools, measurement.table)
        return measurement

    def _by_segment(self, sample: Sample, overall: Significance) -> Measurement:
        """Add the ECB's segments. Among twelve, one is often yellow by chance."""
        segments, table = _groups(sample, ask.Binned(sample.forecast.column, _SEGMENTS))
        labels, tests = segments.labels_from(_SEGMENTS.labels), mean_error_tests(segments)[1]
        shown = segments.shown
        tests = [
            test if ok else Significance(math.nan) for test, ok in zip(tests, shown, strict=True)
        ]
        verdicts = self.policy.verdicts([overall, *tests])[1:]
        judged = JudgedTable(self.policy, {"segment": labels}, tests, verdicts)
        measurement = self._whole(sample, overall)
        measurement.table = {"segment": labels, **table, **judged.columns}
        measurement.chart = _plot("Segment of the estimate", labels, segments, measurement.table)
        proven = [place for place, verdict in enumerate(verdicts) if verdict.conclusive]
        if not proven or len(labels) == 1:
            return measurement
        worst, (own,) = (
            min(proven, key=lambda at: tests[at].p_value),
            self.policy.verdicts([overall]),
        )
        measurement.own_verdict = own
        measurement.verdict = Verdict.combine([own, *(verdicts[place] for place in proven)])
        measurement.remarks = [
            *measurement.remarks,
            f"segment {labels[worst]} {_gap(table['realised'][worst], table['estimated'][worst])}, "
            f"which is {verdicts[worst].light} at a p-value of "
            f"{format_value(tests[worst].p_value, P_VALUE)}{noise_clause(True)}",
        ]
        if own.light != measurement.verdict.light:
            # Named as for pools, so that readers get the p-value that explains the light.
            measurement.details = {
                "worst_grade": labels[worst],
                "worst_p_value": tests[worst].p_value,
            }
        return measurement
