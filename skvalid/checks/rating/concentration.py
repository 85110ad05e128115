"""Are the rows spread over the rating scale?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated

import numpy as np
from scipy import special

from skvalid.checks.by_exposure import BY_EXPOSURE, UsesExposure
from skvalid.checks.data.column_statistics import values_of
from skvalid.core import ColumnCheck, Measurement, Spec, Thresholds, UsesGrade, UsesModel
from skvalid.core.charts import SHARE_OF_ROWS, SIDES, charted
from skvalid.core.parameters import BinCount, lying
from skvalid.core.spec import FAULT_SCALE, P_VALUE_SCALE, in_presets
from skvalid.data import Sample
from skvalid.data.labels import require_one_spelling
from skvalid.data.requests import Distinct, Sums
from skvalid.exceptions import Undefined
from skvalid.measures.exposure import amount_sums, held_cells, shown_amounts
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, count_of, format_value, percent
from skvalid.stats.arrays import Floats, effective_size
from skvalid.stats.bins.edges import even_edges
from skvalid.stats.disclosure import TOO_FEW, amounts_shown, outwards
from skvalid.stats.intervals import Estimate, Interval, Significance, critical_value
from skvalid.stats.rates.design_effects import share_effect
from skvalid.stats.summaries.groups import GroupSums


def herfindahl_estimate(
    weight: Floats, squares: Floats, mean_effect: float = 1.0, own_effect: float = 1.0
) -> Estimate:
    """Estimate Σ share² from each grade's Σw and Σv, and the shares' and its own design effect."""
    total = weight.sum()
    shares, size = weight / total, float(effective_size(total, squares.sum() * mean_effect))
    index = float(shares @ shares)
    if size <= 1 + 1e-9:
        return Estimate(index)
    # The second-order term is all that is left where the grades are even.
    variance = 4 * own_effect * float(squares @ (shares - index) ** 2) / total**2
    variance += 2 * index * (1 - index) / size**2
    unbiased = index - (1 - index) / (size - 1)

    def limits(alpha: float) -> Interval:
        margin = critical_value(alpha) * math.sqrt(max(variance, 0.0))
        return max(unbiased - margin, 0.0), min(max(unbiased + margin, index), 1.0)

    return Estimate(index, limits)


def variation(shares: Floats) -> float:
    """Give the coefficient of variation of the grades' shares, empty grades included."""
    return math.sqrt(len(shares) * float(((shares - 1 / len(shares)) ** 2).sum()))


def normalised_herfindahl(shares: Floats) -> float:
    """Give the ECB's index: 0 for even grades, and 1 if one grade holds everything."""
    return 1 + math.log((variation(shares) ** 2 + 1) / len(shares)) / math.log(len(shares))


def concentration_p_value(before: Floats, now: Floats) -> float:
    """Give the ECB's p-value that the concentration has risen."""
    initial, current = round(variation(before), 14), round(variation(now), 14)
    if current == 0:
        return 1.0 if initial else 0.5
    z = math.sqrt(len(now) - 1) * (current - initial) / (current * math.sqrt(0.5 + current**2))
    return float(special.ndtr(-z))


def entropy_ratio(n: Floats, defaults: Floats) -> float:
    """Give the share of the outcome's entropy that knowing the grade removes."""
    rates = np.append(defaults / n, defaults.sum() / n.sum()).clip(0, 1)
    entropies = special.entr(rates) + special.entr(1 - rates)
    if entropies[-1] < 1e-14:
        raise Undefined("the rows are all of one class")
    return max(1 - float(n @ entropies[:-1]) / float(n.sum() * entropies[-1]), 0.0)


def _herfindahl(sums: GroupSums, grades: Sequence[Hashable]) -> Estimate:
    n, squares = (sums.spread(part, grades) for part in (sums.weight, sums.squares))
    effects = share_effect(sums)[0], sums.cell_effect(sums.weight / n.sum())
    return herfindahl_estimate(n, squares, *effects)


def _grade_exposures(sample: Sample) -> GroupSums:
    if not held_cells(sample, ()).shown.all():
        raise Undefined(f"it would show the exposure of {TOO_FEW}")
    return amount_sums(sample, of=(), by=[sample.grade]).weighted_by_first()


@in_presets("pd_model", "lgd_model", "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class HHI(UsesGrade, UsesModel, UsesExposure):
    """The Herfindahl-Hirschman index of the grades: the sum of their squared shares.

    The index is not normalised. A prediction is used only to order the grades. With ``exposure``,
    the table also has each grade's share of the exposure, and ``details`` has the index of those
    shares.

    References
    ----------
    R package PDtoolkit, documentation of ``hhi``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/hhi.html

    Examples
    --------
    Seven grades of equal size would give 1/7 = 0.14.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> result = checks.HHI(grade="grade").evaluate(loans)
    >>> print(result.light, round(result.value, 2))
    green 0.15
    """

    spec = Spec(
        title="Grade concentration (HHI)",
        formula="Σ share² over the grades",
        reading="A high index means that most rows are in a few grades, so the scale separates "
        "them poorly. K grades of equal size give 1/K.",
        registry_ids=("r_5_1_HHI",),
        needs=("grade",),
        percent_details=BY_EXPOSURE,
        **FAULT_SCALE,
    )
    thresholds: Thresholds = (0.2, 0.3)

    def by_exposure(self, sample: Sample) -> Estimate:
        return _herfindahl(_grade_exposures(sample), sample.scale.labels)

    def measure(self, sample: Sample) -> Measurement:
        sums, grades = sample.sums(by=[sample.grade]), sample.scale.labels
        if not len(sums):
            raise Undefined("no row has a grade")
        n = sums.spread(sums.weight, grades)
        shares = n / n.sum()
        largest = int(shares.round(12).argmax())
        by_count = Measurement(
            value=_herfindahl(sums, grades),
            n_rows=sums.n_rows,
            remarks=[f"grade {grades[largest]} holds {percent(shares[largest])}"],
            **charted({"grade": grades, "n": n, "share": shares}, Axis("Rows"), bars="n"),
        )
        both = self.beside_count(sample, by_count, by=[sample.grade])
        if "by_exposure" not in both.details:
            return both
        amounts = _grade_exposures(sample)
        exposure = amounts.spread(amounts.weight, grades)
        shown = shown_amounts(sample, (), sample.grade, grades)
        exposure, held = (
            amounts_shown(one, shown) for one in (exposure, exposure / exposure.sum())
        )
        table = {**both.table, "exposure": exposure, "exposure_share": held}
        bars = {"By count": shares, "By exposure": held}
        return replace(both, **charted(table, Axis("Share", PERCENT), bars=bars))


def grade_counts(sample: Sample) -> dict[Hashable, float]:
    """Sum the weight of every grade of the scale."""
    sums, grades = sample.sums(by=[sample.grade]), sample.scale.labels
    if not len(sums):
        raise Undefined("no row has a grade")
    return dict(zip(grades, sums.spread(sums.weight, grades).tolist(), strict=True))


@in_presets("pd_model", "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class ConcentrationChange(UsesGrade, UsesModel):
    """The ECB's test of whether the rows are more concentrated in grades than in the reference.

    ``details`` has the normalised Herfindahl index of both samples. A grade that is empty in both
    samples counts if ``grade_order`` lists it. The test ignores the sample size, and it can pass
    even when all rows are in one grade. For this reason it has no light by default.

    References
    ----------
    MathWorks, documentation of ``risk.validation.herfindahlIndexTest``.
    https://ww2.mathworks.cn/help/risk/risk.validation.herfindahlindextest.html

    Examples
    --------
    The current loans have moved to the riskiest grades.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, drift=1.5, random_state=1)
    >>> result = checks.ConcentrationChange(grade="grade").fit(reference).evaluate(current)
    >>> print(result.value < 0.05)
    True
    """

    spec = Spec(
        title="Concentration change",
        formula="The ECB's p-value that the grades' coefficient of variation has risen",
        reading="A small p-value means that the rows are now concentrated in fewer grades. The "
        "test has low power, so compare the two indices as well.",
        needs=("grade",),
        reference="required",
        p_side="one-sided",
        **P_VALUE_SCALE,
    )

    def learn(self, sample: Sample) -> dict[Hashable, float]:
        return grade_counts(sample)

    def measure(self, sample: Sample) -> Measurement:
        sides = {"reference": self.learned, "current": grade_counts(sample)}
        grades = list(dict.fromkeys(chain(*sorted(sides.values(), key=len, reverse=True))))
        sample.require_kind(
            sample.grade.column,
            "category" if isinstance(next(iter(self.learned)), str) else "number",
        )
        if sample.roles.grade_order is None:
            require_one_spelling(grades, "the two samples' grades")
        if len(grades) < 2:
            raise Undefined("it needs two grades or more")
        shares = {
            name: np.array([counts.get(grade, 0.0) for grade in grades]) / sum(counts.values())
            for name, counts in sides.items()
        }
        indices = {name: normalised_herfindahl(side) for name, side in shares.items()}
        was, has = map(format_value, indices.values())
        return Measurement(
            value=Significance(concentration_p_value(*shares.values())),
            n_rows=sample.sums(by=[sample.grade]).n_rows,
            subject="The p-value of the test for a rise in concentration",
            remarks=[f"the normalised Herfindahl index went from {was} to {has}"],
            percent=list(shares),
            details=indices,
            **charted({"grade": grades, **shares}, SHARE_OF_ROWS, bars=SIDES),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class UniqueByGrade(UsesGrade, UsesModel, ColumnCheck):
    """The number of rows and of distinct values of a column, such as a client id, in each grade.

    Examples
    --------
    Each client has a row in each of six months, or until default.

    >>> from skvalid import checks, datasets
    >>> panel = datasets.make_credit_panel(500, months=6)
    >>> result = checks.UniqueByGrade(grade="grade", column="client").evaluate(panel)
    >>> result.table["distinct"].astype(int).tolist()
    [107, 131, 182, 190, 169, 129, 82]
    """

    spec = Spec(
        title="Distinct values by grade",
        formula="Rows and distinct values of `column` per grade",
        reading="If there are many more rows than clients, the rows are not independent. The "
        "intervals of other checks are then valid only if you give the column of clients as "
        "client.",
        registry_ids=("r_5_2_Unique_clients",),
        needs=("grade", "column"),
        columns=("column",),
        weighted=False,
    )

    def measure(self, sample: Sample) -> Measurement:
        sums, grades = sample.summary(Sums((), (), None, (sample.grade,))), sample.scale.labels
        if not len(sums):
            raise Undefined("no row has a grade")
        found = sample.summary(Distinct(self.column, sample.grade))
        n, distinct = sums.spread(sums.rows, grades), [found.get(grade, 0) for grade in grades]
        bars = {"Rows": n, f"Distinct {self.column}": distinct}
        return Measurement(
            n_rows=sums.n_rows,
            statement=f"Counted grade by grade, {count_of(sums.n_rows, 'row')} hold "
            f"{count_of(sum(distinct), 'distinct value')} of {self.column}",
            **charted({"grade": grades, "n": n, "distinct": distinct}, Axis("Count"), bars=bars),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class ScoreDensity(UsesModel):
    """The density of the score: the slope of the cumulative share of rows against the score.

    Parameters
    ----------
    percentile : float, default 0
        Start at this percentile of the score, from 0 to 100.
    n_bins : int, default 50
        The number of bins of equal width between that percentile and the highest score.

    Examples
    --------
    The median score is 706.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.ScoreDensity(prediction="score", n_bins=20).evaluate(loans)
    >>> print(result.message)
    Scores are densest near 709.
    """

    spec = Spec(
        title="Score density",
        formula="The slope of the cumulative share of rows against the score",
        reading="A peak is a range of scores that contains many rows. A small change of a cut-off "
        "in that range changes many decisions.",
        registry_ids=("r_5_3_Derivative_Score_Distribution",),
        needs=("prediction",),
    )
    percentile: Annotated[float, lying(0, 100, "[)")] = 0
    n_bins: BinCount = 50

    def measure(self, sample: Sample) -> Measurement:
        values = values_of(sample, sample.prediction.column)
        low, high = values.quantiles([self.percentile / 100, 1.0]).tolist()
        if low == high:
            raise Undefined("the score is constant from that percentile on")
        is_whole = high - low < 1e6 and (values.values == values.values.round()).all()
        if not is_whole:
            # The lowest percentile and the top are single clients' scores.
            bottom, high = outwards(low, high)
            low = low if self.percentile else bottom
        # Whole scores get whole steps, or some steps would hold more of them than others.
        if is_whole:
            step = math.ceil((high - low + 1) / self.n_bins)
            edges = np.arange(low - 0.5, high + step, step)
        else:
            edges = even_edges(low, high, self.n_bins)
        shares = np.append(values.weight_up_to(edges[:1], "left"), values.weight_up_to(edges[1:]))
        shares /= values.total
        with np.errstate(over="ignore"):
            middles, slopes = edges[:-1] + np.diff(edges) / 2, np.diff(shares) / np.diff(edges)
        return Measurement(
            n_rows=values.rows,
            statement=f"Scores are densest near {format_value(middles[slopes.argmax()])}",
            table={"score": middles, "density": slopes, "cumulative_share": shares[1:]},
            chart=Plot(
                Axis("Prediction"), Axis("Density"), (Layer("line", "Density", middles, slopes),)
            ),
        )
