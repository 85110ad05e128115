"""Does the current population have the same distribution as the reference?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, Self

from skvalid.checks.features.binned import UsesEdges
from skvalid.core import (
    FeatureCheck,
    FeatureMeasurement,
    Guard,
    Measurement,
    Spec,
    Thresholds,
    UsesGrade,
    UsesModel,
)
from skvalid.core.charts import SHARE_OF_ROWS, SIDES, charted
from skvalid.core.parameters import BinCount
from skvalid.core.spec import (
    DISTANCE_SCALE,
    OF_FEATURES,
    OF_MODELS,
    Settings,
    given,
    in_presets,
    longest_horizon,
)
from skvalid.data import Sample, terms
from skvalid.data.requests import Filled
from skvalid.exceptions import Undefined
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.bins.binning import BinCounts, Bins, CategoryBins
from skvalid.stats.bins.divergence import Divergence
from skvalid.stats.bins.given_bins import GroupedBins
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.intervals import difference, proportion
from skvalid.stats.labels import spelling_key
from skvalid.storable import storable


@storable("bin_baseline")
@dataclass(frozen=True, eq=False)
class Baseline:
    """A column's bins, and how the reference filled them."""

    bins: Bins
    counts: BinCounts

    @classmethod
    def of(cls, sample: Sample, column: Hashable, bins: Bins) -> "Baseline":
        """Count the reference."""
        counts = sample.bin_counts(column, bins)
        if not counts.rows:
            raise Undefined("no row has a weight")
        return cls(bins, counts)


@dataclass(frozen=True, eq=False)
class Shift:
    """One column's PSI, with its table of bins and a clause on what moved."""

    divergence: Divergence
    table: dict[str, Any]
    note: str
    current: BinCounts

    @classmethod
    def of(cls, sample: Sample, column: Hashable, baseline: Baseline) -> "Shift":
        """Compare a sample with the baseline."""
        bins, before = baseline.bins, baseline.counts
        now = sample.bin_counts(column, bins)
        divergence = Divergence.between(before, now)
        held, labels = divergence.bins, bins.labels
        if held.tolist() == [len(bins) - 1]:
            raise Undefined("it has no value in either sample")
        table = {
            "bin": [labels[number] for number in held],
            "reference": before.shares[held],
            "current": now.shares[held],
            "contribution": divergence.contributions,
            "empty": divergence.empty,
        }
        note, top = "", int(held[divergence.contributions.round(12).argmax()])
        was, has = (percent(side.shares[top]) for side in (before, now))
        if divergence.value > 1e-12:
            note = f"the bin that adds most to it, {labels[top]}, went from {was} to {has}"
        if isinstance(bins, CategoryBins):
            note = _new_levels(sample, column, bins, before, now, top) or note
        return cls(divergence, table, note, now)


def _new_levels(
    sample: Sample,
    column: Hashable,
    bins: CategoryBins,
    before: BinCounts,
    now: BinCounts,
    top: int,
) -> str:
    """Say how many rows have a level that the reference did not name."""
    was, has = (percent(side.shares[-2]) for side in (before, now))
    if not now.weight[-2] or (isinstance(bins, GroupedBins) and bins.has_rare):
        return ""
    if not bins.has_rare:
        note = f"a category is new, with {has} of the rows"
    elif not bins.groups:
        return f"no level has the {MIN_CLIENTS} clients in the reference that it needs for a bin"
    elif top == len(bins) - 2 and now.shares[-2] > before.shares[-2]:
        note = f"categories that are new, or were rare, went from {was} to {has} of the rows"
    else:
        return ""
    known = {spelling_key(level): level for group in bins.groups for level in group}
    labels = sample.levels(column).labels
    for label, place in zip(labels, bins.assign(labels), strict=True):
        if place == len(bins) - 2 and (key := spelling_key(label)) in known:
            how = "letter case or spaces" if isinstance(key, str) else "how the number is written"
            return f"{note} ({label!r} differs from {known[key]!r} only in {how})"
    return note


def _watches_grades(settings: Settings) -> bool:
    return settings["preset"] == "monitoring" or not given("prediction", "estimator")(settings)


@in_presets(*OF_MODELS, "monitoring")
@in_presets("lifetime_pd", when=given("predictions"), prediction=longest_horizon)
@in_presets("pd_model", "monitoring", when=_watches_grades, on="grade", name="grade_psi")
@dataclass(kw_only=True, eq=False, repr=False)
class PSI(UsesEdges, UsesModel, UsesGrade):
    """The population stability index of the prediction, or of the grades.

    Parameters
    ----------
    on : {"prediction", "grade"}, default "prediction"
        What to compare.
    n_bins : int, default 30
        The number of quantile bins, which are computed on the reference. Tied values can give
        fewer. Missing values have an additional bin.

    References
    ----------
    R package PDtoolkit, documentation of ``psi``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/psi.html

    Examples
    --------
    The current borrowers have more debt, so their PDs are higher.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, drift=1.0, random_state=1)
    >>> result = checks.PSI(prediction="pd", n_bins=10).fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="PSI",
        formula="Σ (current − reference) ln(current / reference) over the bins' shares",
        reading="How much the distribution of the model's output has changed since the reference. "
        "If the two bars in each bin are equally high, it has not changed.",
        registry_ids=("r_4_5_PSI_model",),
        needs=("prediction",),
        reference="required",
        p_side="two-sided",
        **DISTANCE_SCALE,
    )
    on: Literal["prediction", "grade"] = "prediction"
    n_bins: BinCount = 30
    thresholds: Thresholds = (0.1, 0.25)

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.on,)

    @property
    def optional_roles(self) -> tuple[str, ...]:
        return ("client", "weight")

    def learn(self, sample: Sample) -> Baseline:
        column = self._column(sample)
        bins = (
            CategoryBins(sample.scale.labels)
            if self.on == "grade"
            else self.bins_of(sample, column, self.n_bins, from_top=sample.higher_is_safer)
        )
        return Baseline.of(sample, column, bins)

    def measure(self, sample: Sample) -> Measurement:
        shift = Shift.of(sample, self._column(sample), self.learned)
        label = "grade" if self.on == "grade" else "bin"
        table = {label if name == "bin" else name: cells for name, cells in shift.table.items()}
        return Measurement(
            value=shift.divergence.estimate(),
            n_rows=shift.current.rows,
            subject=f"PSI of the {self.on}",
            remarks=[shift.note],
            percent=("reference", "current"),
            details={"corrected": shift.divergence.corrected, "noise": shift.divergence.noise},
            **charted(table, SHARE_OF_ROWS, self.on.capitalize(), bars=SIDES),
        )

    def _column(self, sample: Sample) -> Hashable:
        return sample.grade.column if self.on == "grade" else sample.output


@in_presets(*OF_FEATURES, "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class FeaturePSI(Guard, UsesEdges, FeatureCheck):
    """The population stability index of each feature.

    The check can also be a step of a ``Pipeline``, where it tests the data that pass through.
    ``details["bins"]`` has the shares of each bin and its contribution to the index.

    Parameters
    ----------
    n_bins : int, default 10
        The number of quantile bins, which are computed on the reference. Tied values can give
        fewer. Missing values have an additional bin.

    References
    ----------
    R package PDtoolkit, documentation of ``psi``.
    https://search.r-project.org/CRAN/refmans/PDtoolkit/html/psi.html

    Examples
    --------
    In the current sample, ``dti`` and ``utilisation`` are higher.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, drift=0.8, random_state=1)
    >>> result = checks.FeaturePSI(features=datasets.FEATURES).fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    requests = "sorted features"
    spec = Spec(
        title="Feature PSI",
        formula="Per feature, Σ (current − reference) ln(current / reference)",
        reading="How much the distribution of each feature has changed since the reference. The "
        "corrected value excludes the part that sampling noise alone would cause.",
        registry_ids=("r_1_1_PSI_field",),
        needs=("features",),
        reference="required",
        p_side="two-sided",
        **DISTANCE_SCALE,
    )
    quantity = "PSI"
    n_bins: BinCount = 10
    thresholds: Thresholds = (0.1, 0.25)

    def for_segments(self, *, full: bool) -> Self | None:
        """Leave the features to the whole sample, since none of them can make a segment count."""
        return self if full else None

    def learn_feature(self, sample: Sample, feature: Hashable) -> Baseline:
        return Baseline.of(sample, feature, self.bins_of(sample, feature, self.n_bins))

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        shift = Shift.of(sample, feature, learned)
        return FeatureMeasurement(
            value=shift.divergence.estimate(),
            n_rows=shift.current.rows,
            columns={"corrected": shift.divergence.corrected, "n": shift.current.total},
            details={"bins": shift.table},
            note=shift.note,
        )


@in_presets(*OF_FEATURES, "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class FillRateChange(FeatureCheck):
    """The change in each feature's share of non-missing values since the reference, with its sign.

    PSI stays green when the missing values of a feature rise from 10% to 20%. This check does not.

    Examples
    --------
    Every fifth current loan has no income.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_credit_portfolio(2_000)
    >>> current = datasets.make_credit_portfolio(2_000, random_state=1)
    >>> current.loc[::5, "income"] = None
    >>> check = checks.FillRateChange(features=datasets.FEATURES)
    >>> result = check.fit(reference).evaluate(current)
    >>> print(result.light, round(result.value, 2))
    red -0.2
    """

    spec = Spec(
        title="Fill rate change",
        formula="Per feature, current − reference share of rows with a value",
        reading="A bar far from zero often means that a data source has changed.",
        direction="zero",
        range=(-1, 1),
        unit=PERCENT,
        needs=("features",),
        reference="required",
    )
    quantity = "change in fill rate"
    percent_columns = ("reference", "current")
    thresholds: Thresholds = (0.05, 0.15)

    def learn_feature(self, sample: Sample, feature: Hashable) -> tuple[float, float]:
        sums = sample.totals(terms.first, of=[Filled(feature)])
        return min(float(sums.means[0, 0]), 1.0), float(sums.row_size[0] / sums.design_effect()[0])

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        before, now = proportion(*learned), proportion(*self.learn_feature(sample, feature))
        return FeatureMeasurement(
            value=difference(now, before), columns={"reference": before.value, "current": now.value}
        )
