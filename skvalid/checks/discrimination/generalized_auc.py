"""The ECB's back-tests of LGD, CCF and EAD estimates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from skvalid.core import Measurement, RegressionCheck, Spec, UsesGrade
from skvalid.core.charts import category_axis
from skvalid.core.parameters import Fraction
from skvalid.core.spec import AUC_SCALE, ReferenceUse, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.limits import checked_edges
from skvalid.exceptions import InputError, Undefined
from skvalid.results import Axis, Heatmap
from skvalid.results.formatting import P_VALUE, format_value
from skvalid.stats.arrays import Floats, effective_size
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.ranks.ranking_intervals import concordance
from skvalid.storable import storable

# The ECB's twelve segments of LGD or CCF start at 0 and at each of these.
ECB_SEGMENT_EDGES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
# Up to this many pools, the ECB cuts the realised values at the pools' own estimates.
ECB_MAX_POOLS = 20


@storable("generalized_auc")
@dataclass(frozen=True)
class GeneralizedAucValue:
    """The ECB's generalised AUC, its variance, and the effective rows behind it."""

    value: float
    variance: float
    size: float

    @classmethod
    def of(
        cls, weight: Floats, squares: Floats, design_effect: Callable[[Floats], float] | None = None
    ) -> "GeneralizedAucValue":
        """Read a table of estimated (rows) by realised class, as Σw and Σv.

        ``design_effect`` is a function of each cell's influence.
        """
        total = weight.sum()
        cells, rows = weight / total, weight.sum(axis=1, keepdims=True) / total
        untied = 1 - float((rows**2).sum())
        if untied < 1e-14:
            raise Undefined("all estimates fall in one class")
        row_signs, column_signs = (
            np.sign(np.subtract.outer(np.arange(count), np.arange(count))) for count in weight.shape
        )
        concordance = row_signs @ cells @ column_signs.T
        surplus = float((cells * concordance).sum())
        influence = (untied * concordance - surplus * (1 - rows)) / untied**2
        if design_effect:
            squares = squares * design_effect(influence)
        variance = float((squares * influence**2).sum()) / total**2
        size = float(effective_size(total, squares.sum()))
        return cls(min(max((surplus / untied + 1) / 2, 0.0), 1.0), variance, size)


def holds_fractions(sample: Sample) -> bool:
    """Tell whether the predictions can be an LGD or a CCF, and are no amounts or percentages."""
    # Five times the exposure is beyond any LGD or CCF that a model would estimate.
    return not sample.summary(ask.Extent(sample.forecast.column))[1] > 5


@dataclass(frozen=True, eq=False)
class SegmentTable:
    """Estimated by realised class, and its generalised AUC."""

    estimated: list[str]
    realised: list[str]
    weight: Floats
    auc: GeneralizedAucValue
    rows: int
    cut_at_pools: bool


def _pool_bins(sample: Sample) -> NumericBins | None:
    """Cut at the pools' mean estimates, closed on the right, if the ECB's annex 2 does so."""
    if not sample.roles.has_model:
        return None
    sums = sample.sums(terms.first, of=[sample.forecast], by=[sample.grade])
    if not 0 < len(sums) <= ECB_MAX_POOLS:
        return None
    # A realised value that equals an estimate belongs below it, whatever averaging did to the last
    # digits.
    return NumericBins.at(sorted({float(f"{mean:.9g}") for mean in sums.means[0]}))


def segment_table(sample: Sample, edges: list[float], *, by_grade: bool) -> SegmentTable:
    """Class the realised values, and the estimates or else the grades."""
    of_pools = _pool_bins(sample) if by_grade and not edges else None
    bins = of_pools or NumericBins.at(edges or ECB_SEGMENT_EDGES, closed_right=False)
    classes, names = range(len(bins) - 1), bins.labels[:-1]
    if not (edges or by_grade or holds_fractions(sample)):
        raise InputError(
            "The ECB's segments need fractions, but the predictions exceed 5. Divide percentages "
            "by 100, or pass edges=."
        )
    estimates = sample.grade if by_grade else ask.Binned(sample.forecast.column, bins)
    inputs = [sample.actual] if by_grade else [sample.actual, sample.forecast]
    sums = sample.sums(of=inputs, by=[estimates, ask.Binned(sample.actual.column, bins)])
    if not len(sums):
        raise Undefined("no row has all the values that it needs")
    order = sample.scale.require_order().labels if by_grade else classes
    weight, squares = (sums.spread(cells, order, classes) for cells in (sums.weight, sums.squares))
    cells = sums.cells(order, classes)
    auc = GeneralizedAucValue.of(weight, squares, lambda grid: sums.cell_effect(grid[cells]))
    estimated = list(map(str, order)) if by_grade else names
    return SegmentTable(estimated, names, weight, auc, sums.n_rows, of_pools is not None)


@in_presets("lgd_model", thresholds=(0.55, 0.5))
@dataclass(kw_only=True, eq=False, repr=False)
class GeneralizedAuc(RegressionCheck, UsesGrade):
    """The ECB's generalised AUC: how well LGD or CCF estimates rank the realised values.

    ``p_value`` is from a test that the generalised AUC has fallen below ``initial``. Without
    ``initial``, a fitted check compares it with that of the reference. On a binary outcome, it is
    not equal to the ordinary AUC.

    Parameters
    ----------
    edges : sequence of float, optional
        The lower bounds of the segments, in place of the ECB's 5%, 10%, 20%, …, 100%. Each segment
        includes its lower bound.
    on : {"prediction", "grade"}, default "prediction"
        "grade" uses your pools, in their order, as the estimated classes. With up to 20 pools and
        no ``edges``, the realised values are cut at each pool's mean prediction. Each class then
        includes its upper bound, and there is one more class above the last cut.
    initial : float, optional
        The generalised AUC at development, which is treated as a constant, as in the ECB's test.
        The value of a reference is an estimate instead, so the test adds its variance.

    References
    ----------
    European Central Bank, "Instructions for reporting the validation results of internal models:
    IRB Pillar I models for credit risk", February 2019, Annex 2.

    Examples
    --------
    The realised LGD is the estimate plus random noise.

    >>> import numpy as np
    >>> from skvalid import checks
    >>> rng = np.random.default_rng(0)
    >>> estimated = rng.uniform(size=2_000)
    >>> realised = np.clip(estimated + rng.normal(0, 0.2, 2_000), 0, 1)
    >>> result = checks.GeneralizedAuc().evaluate(estimated, realised)
    >>> round(result.value, 2)
    0.84
    """

    spec = Spec(
        title="Generalised AUC",
        formula="(Somers' D + 1) / 2 on the table of estimated by realised class",
        reading="0.5 means that the estimates do not rank the losses, and 1 that they rank them "
        "perfectly. Most rows should lie near the diagonal.",
        response="predict",
        reference="optional",
        metric="generalized_auc_score",
        p_side="one-sided",
        **AUC_SCALE,
    )
    edges: Sequence[float] | None = None
    on: Literal["prediction", "grade"] = "prediction"
    initial: Fraction | None = None

    @property
    def reference(self) -> ReferenceUse:
        return "optional" if self.initial is None else None

    @property
    def needs(self) -> tuple[str, ...]:
        return ("target", self.on)

    @property
    def optional_roles(self) -> tuple[str, ...]:
        return ("prediction", "client", "weight") if self.on == "grade" else ("client", "weight")

    def validate_params(self) -> None:
        checked_edges(self.edges)

    def learn(self, sample: Sample) -> GeneralizedAucValue:
        return self._table(sample).auc

    def measure(self, sample: Sample) -> Measurement:
        table = self._table(sample)
        auc = table.auc
        held = np.nonzero(table.weight)
        measurement = Measurement(
            value=concordance(auc.value, auc.variance, auc.size),
            n_rows=table.rows,
            table={
                "estimated": [table.estimated[row] for row in held[0]],
                "realised": [table.realised[column] for column in held[1]],
                "n": table.weight[held],
            },
            details={"standard_error": math.sqrt(auc.variance), "somers_d": 2 * auc.value - 1},
            chart=Heatmap(
                category_axis("Realised"),
                category_axis("Estimated"),
                Axis("Rows"),
                table.realised,
                table.estimated,
                np.where(table.weight > 0, table.weight, np.nan),
            ),
        )
        if self.on == "grade" and self.edges is None and not table.cut_at_pools:
            why = (
                f"there are more than {ECB_MAX_POOLS} pools"
                if sample.roles.has_model
                else "the pools' estimates are unknown without prediction="
            )
            measurement.remarks = [f"realised values are cut at the 12 segments, because {why}"]
        if self.initial is not None:
            self._test_fall(measurement, auc, self.initial, 0.0)
        elif self.learned is not None:
            self._test_fall(measurement, auc, self.learned.value, self.learned.variance)
        return measurement

    def _test_fall(
        self, measurement: Measurement, now: GeneralizedAucValue, before: float, variance: float
    ) -> None:
        key, when = (
            ("reference", "on the reference") if self.initial is None else ("initial", "initially")
        )
        measurement.details = {**measurement.details, key: before}
        test = "a fall cannot be tested, because the standard error is zero"
        if (spread := math.sqrt(now.variance + variance)) > 1e-12:
            measurement.p_value = float(special.ndtr((now.value - before) / spread))
            test = (
                f"the one-sided p-value of a fall is {format_value(measurement.p_value, P_VALUE)}"
            )
        remark = f"it was {format_value(before)} {when}, and {test}"
        measurement.remarks = [*measurement.remarks, remark]

    def _table(self, sample: Sample) -> SegmentTable:
        return segment_table(sample, checked_edges(self.edges), by_grade=self.on == "grade")
