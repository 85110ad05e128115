"""Does each row's PD lie in the band of its grade?"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import cast

import numpy as np

from skvalid.core import Measurement, Spec, Thresholds, UsesGrade, UsesModel
from skvalid.core.charts import level_plot
from skvalid.core.parameters import role
from skvalid.core.spec import FAULT_SCALE, has_pds, in_presets
from skvalid.data import Sample
from skvalid.data.grades import FLOAT32_ERROR, Bands
from skvalid.data.requests import Binned, Key, Level
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, percent
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.summaries.groups import GroupSums

# PDs with fewer decimals are more likely a few round numbers than the result of rounding.
_DECIMALS = range(4, 9)


@in_presets(
    "pd_model", "monitoring", when=lambda settings: "grade" in settings and has_pds(settings)
)
@dataclass(kw_only=True, eq=False, repr=False)
class MasterScale(UsesGrade, UsesModel):
    """The share of rows whose PD is outside the band of their grade.

    A PD on the boundary between two grades is accepted in both. So is a PD that may have crossed
    the boundary because it was stored as float32, or rounded to four decimals or more. With
    ``model_grade``, an overridden row may have a PD in the band of either of its grades.
    ``details["outside"]`` is the number of rows that are outside their band.

    Examples
    --------
    The PDs were lowered by 20% after the grades had been assigned.

    >>> from skvalid import checks, datasets
    >>> scale = {"A": (0, 0.01, 0.02), "B": (0.02, 0.04, 0.08), "C": (0.08, 0.15, 1)}
    >>> loans = datasets.make_credit_portfolio(2_000)
    >>> loans["grade"] = ["A" if p < 0.02 else "B" if p < 0.08 else "C" for p in loans["pd"]]
    >>> check = checks.MasterScale(prediction="pd", grade="grade", master_scale=scale)
    >>> result = check.evaluate(loans.assign(pd=0.8 * loans["pd"]))
    >>> print(result.light)
    red
    """

    spec = Spec(
        title="Master scale",
        formula="The share of rows whose PD lies outside the band of their grade",
        reading="Each PD should lie in the band of its grade. A PD above the band means that the "
        "grade is better than the model's estimate allows.",
        needs=("prediction", "grade", "master_scale"),
        response="probability",
        **FAULT_SCALE,
    )
    model_grade: Hashable = role()
    thresholds: Thresholds = (0.01, 0.05)

    def measure(self, sample: Sample) -> Measurement:
        if sample.roles.from_scale is not None:
            raise NotApplicable(
                "It needs both grades and PDs in the data, and here the master scale gave one of "
                "them."
            )
        bands, grades = cast("Bands", sample.roles.bands), sample.scale.labels
        sums, sides = _cells(sample, bands)
        outside = (sides != 0).all(axis=0)
        n, below, above = (
            sums.spread(sums.weight * chosen, grades)
            for chosen in (True, outside & (sides[0] < 0), outside & (sides[0] > 0))
        )
        excused = float(sums.weight[(sides[0] != 0) & ~outside].sum())
        shares, total = ratio(below + above, n), n.sum()
        remarks = []
        if outside.any():
            remarks.append(
                f"the PD lies above the band in {percent(above.sum() / total)} of "
                f"the rows and below it in {percent(below.sum() / total)}, and grade "
                f"{grades[int((below + above).round(9).argmax())]} has the most such rows"
            )
            if sample.roles.model_grade is None:
                remarks.append("if grades were overridden, pass the model's own as model_grade=")
        if excused:
            remarks.append(
                f"overrides explain a further {percent(excused / total)}, whose PD "
                "fits the model's own grade"
            )
        _, lows, pds, highs = zip(*bands.rows, strict=True)
        scale = {"band_low": lows, "pd": pds, "band_high": highs}
        table = {"grade": grades, **scale, "n": n, "below": below, "above": above, "value": shares}
        bars = {"PD below the band": ratio(below, n), "PD above the band": ratio(above, n)}
        chart = level_plot(table, Axis("Share of the grade's rows", PERCENT), bars=bars)
        return Measurement(
            value=sums.share(outside),
            n_rows=sums.n_rows,
            subject="The share of rows whose PD lies outside their grade's band",
            remarks=remarks,
            table=table,
            percent=(*scale, "value"),
            details={"outside": float((below + above).sum()), "overridden": excused},
            chart=chart if outside.any() else None,
        )


def _cells(sample: Sample, bands: Bands) -> tuple[GroupSums, Floats]:
    """Count rows by grade and PD, and place each cell against the band of each of its grades.

    The places are -1 below the band, 0 inside it and 1 above it, with a row for each kind of grade.
    """
    probability = sample.probability
    slack = _rounding(sample, probability.column)
    limits = {
        band: (band.low * (1 - FLOAT32_ERROR) - slack, band.high * (1 + FLOAT32_ERROR) + slack)
        for band in bands.rows
    }
    cuts = sorted({end for ends in limits.values() for end in ends})
    keys: list[Key] = [sample.grade]
    if sample.roles.model_grade is not None:
        keys.append(Level(sample.column_of("model_grade"), keep_missing=True))
    bins = Binned(probability.column, NumericBins(tuple((cut, False) for cut in cuts)))
    sums = sample.sums(of=[probability], by=[*keys, bins])
    if not len(sums):
        raise Undefined("no row has both a grade and a PD")

    def side(grade: Hashable, place: Hashable) -> int:
        low, high = map(cuts.index, limits[bands.band_of(grade)])
        return int(cast("int", place) > high) - int(cast("int", place) <= low)

    sides = [
        [side(level[0] if grade is None else grade, level[-1]) for grade in level[:-1]]
        for level in sums.levels
    ]
    return sums, np.array(sides, dtype=float).T


def _rounding(sample: Sample, column: Hashable) -> float:
    """Give half a unit of the last decimal to which the PDs were rounded, if they were."""
    pds = np.array(sample.levels(column).labels, dtype=float)
    rounded = (d for d in _DECIMALS if np.allclose(pds, pds.round(d), rtol=FLOAT32_ERROR, atol=0))
    return 0.5 * 10.0 ** -next(rounded, _DECIMALS.stop)
