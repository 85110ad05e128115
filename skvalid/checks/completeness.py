"""How much of the data is there?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from skvalid.checks.base import (
    FeatureCheck,
    FeatureMeasurement,
    Measurement,
    ModelCheck,
    Spec,
    Thresholds,
)
from skvalid.checks.base.figures import category_axis
from skvalid.data import Sample, terms
from skvalid.data.requests import Filled
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT
from skvalid.stats.intervals import difference, proportion


@dataclass(kw_only=True, eq=False, repr=False)
class FillRate(FeatureCheck):
    """The share of rows in which each feature has a value. Null, NaN and blank text are missing.

    Parameters
    ----------
    thresholds : tuple of float or None, default None
        The yellow and red limits. See ``Check`` and ``UsesFeatures`` for the roles.
    """

    spec = Spec(
        title="Fill rate",
        topic="data",
        formula="Per feature, the share of rows with a value",
        reading="A short bar marks a feature that is often missing, so that the model leans on "
        "how the gaps are filled.",
        registry_ids=("cd_2_7_Fill_Pct",),
        direction="higher",
        range=(0, 1),
        unit=PERCENT,
        needs=("features",),
    )
    quantity = "fill rate"

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        sums = sample.totals(terms.first, of=[Filled(feature)])
        n, filled = float(sums.weight[0]), float(sums.totals[0, 0])
        return FeatureMeasurement(
            value=min(filled / n, 1.0), n_rows=sums.n_rows, columns={"n": n, "missing": n - filled}
        )


_EMPTY_ROWS = (
    "some lack both, as a spreadsheet's empty rows do, which also count as missing in PSI and the "
    "fill rates: drop such rows with dropna(how='all')"
)


def _lacks_first(xp: Any, first: Any, second: Any) -> Any:
    return 1 - first


def _lacks_second(xp: Any, first: Any, second: Any) -> Any:
    return 1 - second


def _lacks_either(xp: Any, first: Any, second: Any) -> Any:
    return 1 - first * second


@dataclass(kw_only=True, eq=False, repr=False)
class ExcludedRows(ModelCheck):
    """The share of rows that lack a target or a prediction, and that other checks leave out.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.01, 0.05)
        The yellow and red limits. See ``Check`` and ``ModelCheck`` for the roles.
    """

    spec = Spec(
        title="Excluded rows",
        topic="data",
        formula="The share of rows that lack a target or a prediction",
        reading="The other checks say nothing about these rows. If there are many, they may not "
        "describe the whole portfolio.",
        direction="lower",
        range=(0, 1),
        unit=PERCENT,
        response="predict",
    )
    target_kind = None
    thresholds: Thresholds = (0.01, 0.05)

    def measure(self, sample: Sample) -> Measurement:
        inputs = (Filled(sample.column_of("target")), Filled(sample.any_prediction))
        sums = sample.totals(_lacks_first, _lacks_second, _lacks_either, of=inputs)
        shares = sums.means[:, 0].clip(0, 1)
        table = {
            "lacking": ["target", "prediction", "either"],
            "n": sums.totals[:, 0],
            "value": shares,
        }
        # Rows without a weight are left out too. They count as of average weight.
        weighed = sums.n_rows / sample.n_rows
        excluded = float(shares[2] * weighed + (1 - weighed))
        bars = Layer("bars", "Share of rows", table["lacking"], shares)
        return Measurement(
            value=excluded,
            remarks=[_EMPTY_ROWS] * bool(shares[0] + shares[1] - shares[2] > 1e-12),
            n_rows=sums.n_rows,
            dropped_because="for lack of a weight",
            subject="The share of rows without a target or a prediction"
            + " or a weight" * (weighed < 1),
            table=table,
            percent=("value",),
            chart=Plot(category_axis("Lacking"), Axis("Share of rows", PERCENT), (bars,))
            if shares[2]
            else None,
        )


@dataclass(kw_only=True, eq=False, repr=False)
class FillRateChange(FeatureCheck):
    """The change in each feature's filled share since the reference, signed.

    PSI stays green when a feature goes from 10% to 20% missing. This check does not.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.05, 0.15)
        The yellow and red limits of its magnitude. See ``Check`` and ``UsesFeatures``.
    """

    spec = Spec(
        title="Fill rate change",
        topic="stability",
        formula="Per feature, current − reference share of rows with a value",
        reading="A bar away from zero often means that a data feed has changed.",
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
        return min(float(sums.means[0, 0]), 1.0), float(sums.size[0])

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        before, now = proportion(*learned), proportion(*self.learn_feature(sample, feature))
        return FeatureMeasurement(
            value=difference(now, before), columns={"reference": before.value, "current": now.value}
        )
