"""Do the features repeat each other?"""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skvalid.checks.features.binned import UsesTerms
from skvalid.checks.features.tails import inflation_tails, pair_tails
from skvalid.core import (
    FeatureCheck,
    FeatureMeasurement,
    JudgedTable,
    Measurement,
    Spec,
    Thresholds,
    UsesFeatures,
)
from skvalid.core.charts import category_axis
from skvalid.core.measurement import evidence_columns
from skvalid.core.spec import FAULT_SCALE, OF_FEATURES, in_presets
from skvalid.data import Sample
from skvalid.data.requests import Number
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis, Heatmap
from skvalid.results.formatting import PERCENT, count_of, list_some
from skvalid.stats.arrays import Floats, Ints, effective_size, ratio
from skvalid.stats.intervals import Estimate
from skvalid.stats.summaries.distribution import sorted_with_order
from skvalid.stats.summaries.moments import (
    Correlations,
    Tails,
    correlation_estimate,
    inflation_estimate,
    variance_inflation,
)

# Rows multiplied at once, few enough to stay in the processor's cache.
_BLOCK = 32_768
MAX_PAIRS = 100


@dataclass(frozen=True, eq=False)
class Ranked:
    """A column as places among its distinct values.

    Parameters
    ----------
    places : ndarray
        Each row's, from 1, and 0 where it is missing.
    held : ndarray
        The weight at each place. Without weights these are small integers, which saves memory.
    gaps : ndarray
        The rows where it is missing.
    """

    places: Ints
    held: NDArray[Any]
    gaps: Ints

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Ranked":
        """Sort a column."""
        (ordered, rows), places = sorted_with_order(values), np.zeros(len(values), dtype=np.int32)
        dense = np.cumsum(np.append(True, ordered[1:] != ordered[:-1])[: len(rows)])
        places[rows] = dense
        held = np.bincount(dense, None if weights is None else weights[rows], minlength=1)
        if weights is None:
            held = held.astype(np.min_scalar_type(held.max()))
        return cls(places, held, np.flatnonzero(places == 0).astype(np.int32))

    def without(self, rows: Ints, weights: Floats | None) -> tuple[NDArray[Any], float]:
        """Give twice the centred mid-rank of each place once ``rows`` are out, and their norm."""
        held = self.held.astype(np.int32 if weights is None else float)
        np.subtract.at(held, self.places[rows], np.int32(1) if weights is None else weights[rows])
        held[0] = 0
        middles = np.cumsum(held, dtype=held.dtype)
        total = float(middles[-1])
        middles -= middles[-1] - middles + held
        middles[0] = 0
        # The squares of mid-ranks sum to this, which is zero if one place holds everything.
        spread = (total**3 - float(np.einsum("i,i,i", held, held, held, dtype=float))) / 3
        return middles, spread**0.5 if spread > 1e-12 * total**3 and total > 0 else np.nan


def spearman(
    columns: Sequence[Ranked],
    weights: Floats | None,
    each: Callable[[Callable[[Any], None], list[Any]], object],
    *,
    sampling: bool,
) -> Correlations:
    """Correlate ranked columns. ``each`` maps a function over independent pieces of the work.

    Each pair has its own rows, and so its own ranks. They follow from one sort of each column, by
    taking out the weight of the rows that the other column lacks.
    """
    n_rows = len(columns[0].places)
    alike: dict[bytes, list[int]] = {}
    for number, column in enumerate(columns):
        alike.setdefault(np.packbits(column.places > 0).tobytes(), []).append(number)
    matrix, rows, size = np.zeros((3, len(columns), len(columns)))

    def correlate(sides: tuple[list[int], list[int]]) -> None:
        left, right = ([columns[number] for number in side] for side in sides)
        first = [column.without(right[0].gaps, weights) for column in left]
        same = sides[0] is sides[1]
        second = first if same else [column.without(left[0].gaps, weights) for column in right]
        products = np.zeros((len(left), len(right)))
        for start in range(0, n_rows, _BLOCK):
            part = slice(start, start + _BLOCK)
            one = _ranks_of(left, first, part)
            two = one if same else _ranks_of(right, second, part)
            one = one if weights is None else one * weights[part]
            # BLAS would start threads of its own for a single pair, and fight with ours.
            products += np.einsum("in,jn", one, two) if products.size == 1 else one @ two.T
        shared = (left[0].places > 0) & (right[0].places > 0)
        count = effective = float(np.count_nonzero(shared))
        if weights is not None:
            mass = weights[shared]
            squares = (mass**2 if sampling else mass).sum()
            count, effective = (
                float(np.count_nonzero(mass)),
                float(effective_size(mass.sum(), squares)),
            )
        norms = np.outer([norm for _, norm in first], [norm for _, norm in second])
        for whole, block in ((matrix, ratio(products, norms)), (rows, count), (size, effective)):
            whole[np.ix_(*sides)] = block
            whole[np.ix_(*sides[::-1])] = np.transpose(block)

    # Columns that are missing in the same rows share their ranks.
    each(correlate, list(itertools.combinations_with_replacement(alike.values(), 2)))
    return Correlations(matrix.clip(-1, 1), rows, size)


def _ranks_of(
    columns: list[Ranked], tables: list[tuple[NDArray[Any], float]], part: slice
) -> Floats:
    pairs = zip(columns, tables, strict=True)
    return np.array([table.take(column.places[part]) for column, (table, _) in pairs], dtype=float)


def _not_numeric(sample: Sample, numeric: Sequence[Hashable]) -> str:
    others = [str(column) for column in sample.features if column not in numeric]
    verb = "is" if len(others) == 1 else "are"
    return f"{list_some(others)} {verb} not numeric, and not included" if others else ""


def _hide_unmeasured(measurement: Measurement, hidden: Sequence[bool], noun: str) -> None:
    """Blank the table's intervals that only served to settle a light."""
    if not any(hidden):
        return
    table: dict[str, Any] = dict(measurement.table)
    measurement.table = table | {
        end: np.where(hidden, np.nan, table[end]) for end in ("low", "high") if end in table
    }
    remark = f"to save time, the table gives no interval for the {count_of(sum(hidden), noun)}"
    measurement.remarks = [*measurement.remarks, remark]


def require_two_numbers(sample: Sample) -> None:
    """Let a preset skip a comparison of numeric features where there is no pair."""
    edges = sample.roles.edges
    has_terms = isinstance(edges, Mapping) and sample.roles.target is not None
    if len(sample.features if has_terms else sample.numeric_features) < 2:
        raise NotApplicable("It needs two or more numeric features.")


@in_presets(*OF_FEATURES, advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class VIF(UsesTerms, FeatureCheck):
    """The variance inflation factor (VIF) of each numeric feature.

    The regressions have an intercept, and use the rows without missing values. A feature that is a
    linear combination of the others has an infinite VIF and is red. A constant or empty feature is
    grey. The intervals take skewed features into account. In a large table, only the highest
    factors get an interval.

    With ``edges`` and a target, a feature is read as the weights of evidence of its bins, so that
    categorical features are included. A fitted check takes the weights from the reference.

    References
    ----------
    statsmodels, documentation of ``variance_inflation_factor``.
    https://www.statsmodels.org/stable/generated/statsmodels.stats.outliers_influence.variance_inflation_factor.html

    Examples
    --------
    Debt is computed from two other features, so it is strongly correlated with them.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans["debt"] = loans["income"] * loans["dti"]
    >>> check = checks.VIF(features=["age", "income", "dti", "utilisation", "debt"])
    >>> result = check.evaluate(loans)
    >>> print(result.details["worst_feature"], result.light)
    debt red
    """

    requests = "own rows"
    spec = Spec(
        title="Variance inflation",
        formula="Per numeric feature, 1 / (1 − R²) of its regression on the others",
        reading="1 means that a feature is uncorrelated with the others. A high factor means that "
        "the others predict it almost exactly, which makes coefficients unstable.",
        registry_ids=("cd_4_4_VIF", "r_3_2_VIF"),
        direction="lower",
        range=(1, math.inf),
        needs=("features",),
        reference="optional",
    )
    quantity = "VIF"
    thresholds: Thresholds = (3, 5)

    def screen(self, sample: Sample) -> None:
        require_two_numbers(sample)

    def measure(self, sample: Sample) -> Measurement:
        given, (sample, remark) = sample, self.in_terms(sample)
        numeric = sample.numeric_features
        # One empty column would leave no complete row for the others.
        filled = sample.each(sample.has_numbers, numeric)
        columns = [column for column, has_values in zip(numeric, filled, strict=True) if has_values]
        if not columns:
            raise Undefined("no feature holds numbers")
        correlations = sample.correlations(columns, pairwise=False)
        n_rows, size = int(correlations.rows[0, 0]), float(correlations.size[0, 0])
        factors = variance_inflation(correlations.matrix)
        n_varying = int(np.count_nonzero(~np.isnan(factors)))
        if max(n_rows, size) <= max(n_varying, 1):
            raise Undefined(
                f"it needs more complete rows than features, and has {count_of(n_rows, 'row')}"
            )
        rows: dict[Hashable, FeatureMeasurement] = {
            column: FeatureMeasurement(note="it has no values") for column in numeric
        }
        tails = dict(
            zip(columns, inflation_tails(sample, columns, correlations, factors), strict=True)
        )
        for column, factor in zip(columns, factors.tolist(), strict=True):
            note = "the other features determine it exactly" if math.isinf(factor) else ""
            rows[column] = FeatureMeasurement(
                value=inflation_estimate(factor, size, n_varying - 1, tails[column]),
                n_rows=n_rows,
                note="it is constant on the complete rows" if math.isnan(factor) else note,
            )
        measurement = self.combine(sample, rows)
        measurement.dropped_because = "as incomplete"
        measurement.remarks = [*measurement.remarks, remark, _not_numeric(given, numeric)]
        unmeasured = {column for column in columns if not tails[column].measured}
        hidden = [feature in unmeasured for feature in measurement.table["feature"]]
        _hide_unmeasured(measurement, hidden, "lowest factor")
        return measurement


@in_presets(*OF_FEATURES, advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class PearsonCorrelation(UsesTerms, UsesFeatures):
    """The largest absolute Pearson correlation between two numeric features.

    Each pair uses the rows in which both features have a value. The table lists the 100 strongest
    pairs, and the figure shows the whole matrix. The intervals take skewed features into account.
    In a large table, only the strongest pairs get an interval. With ``edges`` and a target, the
    features are read as weights of evidence, as in ``VIF``.

    Examples
    --------
    Debt is computed from two other features, so it is strongly correlated with them.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans["debt"] = loans["income"] * loans["dti"]
    >>> check = checks.PearsonCorrelation(features=["age", "income", "dti", "utilisation", "debt"])
    >>> result = check.evaluate(loans)
    >>> print(round(result.value, 2), result.light)
    0.76 red
    """

    requests = "own rows"
    spec = Spec(
        title="Pearson correlation",
        formula="Largest magnitude of a correlation between two numeric features",
        reading="A dark cell off the diagonal marks two features that are strongly correlated.",
        registry_ids=("cd_4_1_Pearson_Correlations",),
        needs=("features",),
        reference="optional",
        percent_details=("correlation",),
        **FAULT_SCALE,
    )
    thresholds: Thresholds = (0.6, 0.75)

    def screen(self, sample: Sample) -> None:
        require_two_numbers(sample)

    def correlate(self, sample: Sample, columns: list[Hashable]) -> Correlations:
        """Compute the matrix."""
        return sample.correlations(columns, pairwise=True)

    def tails(
        self, sample: Sample, columns: list[Hashable], pairs: dict[tuple[int, int], float]
    ) -> list[Tails]:
        """Find how far the variance of each pair's correlation lies from normal theory."""
        return pair_tails(sample, columns, sample.correlations(columns, pairwise=True), list(pairs))

    def measure(self, sample: Sample) -> Measurement:
        given, (sample, remark) = sample, self.in_terms(sample)
        columns = sample.numeric_features
        if len(columns) < 2:
            raise Undefined("it needs two or more numeric features")
        found = self.correlate(sample, columns)
        first, second = np.nonzero(np.triu(~np.isnan(found.matrix), 1))
        if not len(first):
            raise Undefined("no two features vary on the same rows")
        order = np.argsort(-np.abs(found.matrix[first, second]).round(12), kind="stable")
        pairs = first[order[:MAX_PAIRS]], second[order[:MAX_PAIRS]]
        names = [[columns[place] for place in side] for side in pairs]
        correlations = found.matrix[pairs].tolist()
        places = zip(pairs[0].tolist(), pairs[1].tolist(), strict=True)
        tails = self.tails(sample, columns, dict(zip(places, correlations, strict=True)))
        estimates = map(correlation_estimate, correlations, found.size[pairs].tolist(), tails)
        sizes = [estimate.magnitude() for estimate in estimates]
        # The listed pairs were picked from all of them, and must be corrected for all.
        picked = [_at_share_of_level(size, len(sizes) / len(order)) for size in sizes]
        constant = [c for c, r in zip(columns, np.diag(found.matrix), strict=True) if np.isnan(r)]
        axis, scale = category_axis("Feature"), Axis("Correlation", PERCENT)
        keys = {"feature": names[0], "other": names[1]}
        judged = JudgedTable.of(
            self.policy, keys, picked, dict.fromkeys(constant, "it is constant or empty")
        )
        measurement = judged.measurement(
            n_rows=int(found.rows[pairs][0]),
            dropped_because="of that pair for lack of a value",
            subject=f"The strongest {self.spec.title}, of {names[0][0]} and {names[1][0]},",
            remarks=(
                [f"there is none for {list_some(constant)} (constant or empty)"] if constant else []
            )
            + (
                [f"the table lists the strongest {MAX_PAIRS} of {len(order):,} pairs"]
                if len(order) > MAX_PAIRS
                else []
            )
            + [remark, _not_numeric(given, columns)],
            table={
                **keys,
                "correlation": found.matrix[pairs],
                **evidence_columns(sizes),
                **judged.light_columns,
                "n_rows": found.rows[pairs].astype(int),
            },
            percent=("correlation", "value", "low", "high"),
            details={"pair": [names[0][0], names[1][0]], "correlation": found.matrix[pairs][0]},
            chart=Heatmap(axis, axis, scale, columns, columns, found.matrix.round(4), "diverging"),
        )
        _hide_unmeasured(measurement, [not part.measured for part in tails], "weakest pair")
        return measurement


def _at_share_of_level(estimate: Estimate, share: float) -> Estimate:
    return Estimate(estimate.value, lambda alpha: estimate.bounds(alpha * share))


@in_presets("data_profile", advisory=True)
@dataclass(kw_only=True, eq=False, repr=False)
class SpearmanCorrelation(PearsonCorrelation):
    """The largest absolute Spearman rank correlation between two numeric features.

    Each pair is ranked on the rows in which both features have a value. In other respects, it works
    like ``PearsonCorrelation``.

    References
    ----------
    SciPy, documentation of ``scipy.stats.spearmanr``.
    https://docs.scipy.org/doc/scipy-1.5.0/reference/generated/scipy.stats.spearmanr.html

    Examples
    --------
    Debt is computed from two other features, so it is strongly correlated with them.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> loans["debt"] = loans["income"] * loans["dti"]
    >>> check = checks.SpearmanCorrelation(features=["age", "income", "dti", "utilisation", "debt"])
    >>> result = check.evaluate(loans)
    >>> print(round(result.value, 2), result.light)
    0.74 red
    """

    spec = replace(
        PearsonCorrelation.spec,
        title="Spearman correlation",
        formula="Largest magnitude of a rank correlation between two numeric features",
        registry_ids=("r_3_3_Spearman_Correlation",),
        percent_details=("correlation",),
    )
    thresholds: Thresholds = (0.4, 0.5)

    def tails(
        self, sample: Sample, columns: list[Hashable], pairs: dict[tuple[int, int], float]
    ) -> list[Tails]:
        # Bonett and Wright's variance. Ranks have the same tails whatever the features' are.
        return [Tails(1 + r * r / 2) for r in pairs.values()]

    def correlate(self, sample: Sample, columns: list[Hashable]) -> Correlations:
        weight, weights = sample.weight, sample.row_weights()
        ranked = sample.each(lambda name: Ranked.of(sample.rows(Number(name))[0], weights), columns)
        return spearman(ranked, weights, sample.each, sampling=bool(weight and weight.sampling))
