"""Do the predictions cover the amounts that were lost, or that defaulted?"""

from dataclasses import dataclass

import numpy as np

from skvalid.checks.by_exposure import ONE_HOLDS_MOST, UsesExposure, gaps_clause
from skvalid.checks.calibration import pooling
from skvalid.core import Measurement, RegressionCheck, Spec, Thresholds
from skvalid.core.charts import level_plot
from skvalid.core.measurement import evidence_columns
from skvalid.core.spec import EXCESS_SCALE, OF_AMOUNTS, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.predictions import holds_counts
from skvalid.measures import Ratio, errors
from skvalid.measures.exposure import (
    amount_sums,
    exposure_of,
    held_cells,
    require_shown_classes,
    rows_without_exposure,
    shown_amounts,
)
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_value, percent
from skvalid.stats.arrays import ratio
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import amounts_shown

_BANDS = 5


def _by_size(sample: Sample, excess_of: Ratio, names: tuple[str, str]) -> Measurement:
    """Compare outcome with prediction in amounts: over all rows, and in bands of the exposure."""
    (estimate,), inputs = excess_of(sample), excess_of.inputs(sample)
    column = exposure_of(sample).column
    whole = amount_sums(sample, terms.first, terms.second, of=inputs)
    exposure, *amounts = whole.totals[:, 0].tolist()
    by_count = sample.totals(terms.first, terms.second, of=inputs).totals[:, 0].tolist()
    gaps = rows_without_exposure(sample, inputs)
    measurement = Measurement(
        value=estimate,
        n_rows=whole.n_rows,
        remarks=[
            f"the {names[0]} amount is {format_value(amounts[0])} against "
            f"{format_value(amounts[1])} {names[1]}"
        ],
        details={
            "exposure": exposure,
            **{f"{name}_amount": amount for name, amount in zip(names, amounts, strict=True)},
            "effective_rows": float(whole.weighted_by_first().size[0]),
            **gaps,
        },
    )
    if by_count[1] > 0:
        excess = by_count[0] / by_count[1] - 1
        measurement.details = {**measurement.details, "by_count": excess}
        measurement.remarks = [
            f"by count it is {percent(excess)}",
            *measurement.remarks,
        ]
    unsure = "" if estimate.interval() else ONE_HOLDS_MOST
    measurement.remarks = [unsure, *measurement.remarks, gaps_clause(gaps)]

    bins = sample.bins(column, _BANDS, labelled=True)
    if not held_cells(sample, inputs, ask.Binned(column, bins)).shown.all():
        bins = NumericBins((), ("(all)",))
    key = ask.Binned(column, bins)
    bands = amount_sums(sample, terms.first, terms.second, of=inputs, by=[key])
    labels, rates = bands.labels_from(bins.labels), ratio(bands.totals[1:], bands.totals[0])
    # A band with one default would show that loan's exposure.
    shown = shown_amounts(sample, inputs, key, bands.labels)
    rates[0] = amounts_shown(rates[0], shown)
    evidence = {
        name: amounts_shown(np.array(column), shown)
        for name, column in evidence_columns(list(excess_of(sample, [key]))).items()
    }
    measurement.table = {
        "exposure_band": labels,
        "n": bands.weight,
        "exposure": bands.totals[0],
        **dict(zip(names, rates, strict=True)),
        **evidence,
    }
    measurement.keys, measurement.percent = ["exposure_band"], [*names, *evidence]
    ends = {side: (1 + evidence[side]) * rates[1] for side in ("low", "high")}
    measurement.chart = level_plot(
        {"band": labels},
        Axis("Share of the exposure", PERCENT),
        "Size of the exposure",
        points={names[0].capitalize(): {"value": rates[0], **ends}},
        connected={names[1].capitalize(): rates[1]},
    )
    return measurement


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class LossShortfall(RegressionCheck, UsesExposure):
    """The ratio of the realised loss to the estimated loss, minus 1. A loss is LGD × exposure.

    The table gives the value for bands of the exposure. ``details`` has both amounts, and
    ``by_count``, which is the value if all exposures were equal. It also has ``effective_rows``,
    the number of loans of equal size that would give the same precision.

    Examples
    --------
    The realised LGDs are 20% higher than the estimates, on average.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(2_000, bias=0.2)
    >>> check = checks.LossShortfall(target="lgd", prediction="estimate", exposure="ead")
    >>> result = check.evaluate(loans)
    >>> print(result.light, round(result.value, 1))
    yellow 0.2
    """

    spec = Spec(
        title="Loss shortfall",
        formula="Σ realised × exposure / Σ estimated × exposure − 1",
        reading="A value of +20% means that the amount lost was 20% larger than the model "
        "estimated. Below zero, the model is conservative.",
        direction="zero",
        unit=PERCENT,
        needs=("target", "prediction", "exposure"),
        response="predict",
        measure=errors.SHORTFALL,
        percent_details=("by_count",),
    )
    thresholds: Thresholds = (0.1, 0.25)

    def measure(self, sample: Sample) -> Measurement:
        return _by_size(sample, errors.SHORTFALL, ("realised", "estimated"))

    def is_relevant(self, sample: Sample) -> bool:
        """Tell whether the target is a loss, and not a number of events."""
        return not holds_counts(sample)


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class ObservedToExpectedByExposure(pooling.CalibrationCheck, UsesExposure):
    """The ratio of the defaulted exposure to its expected amount, minus 1.

    The expected amount is the sum of PD × exposure. Use the exposure on the day of the prediction.
    The table and ``details`` have the same form as those of ``LossShortfall``.

    Examples
    --------
    The PDs of the large loans are half of what they should be.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000, default_rate=0.1)
    >>> loans["ead"] = loans["income"] / 2
    >>> loans.loc[loans["ead"] > 20_000, "pd"] /= 2
    >>> check = checks.ObservedToExpectedByExposure(
    ...     target="default", prediction="pd", exposure="ead"
    ... )
    >>> result = check.evaluate(loans)
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Observed to expected by exposure",
        formula="Exposure that defaulted / Σ PD × exposure − 1",
        reading="A value of +20% means that 20% more exposure defaulted than the model expected. "
        "If this is higher than the value by count, the PDs of large exposures are too low.",
        needs=("target", "prediction", "exposure"),
        response="probability",
        measure=errors.EXCESS.weighted(),
        percent_details=("by_count",),
        **EXCESS_SCALE,
    )
    thresholds: Thresholds = (0.1, 0.25)

    def measure(self, sample: Sample) -> Measurement:
        require_shown_classes(sample)
        measurement = _by_size(sample, errors.EXCESS.weighted(), ("defaulted", "expected"))
        measurement.subject = "The excess of defaulted over expected exposure"
        return measurement
