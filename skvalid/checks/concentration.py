"""Are the rows spread over the rating scale?"""

from dataclasses import dataclass

from skvalid.checks.base import Measurement, Spec, Thresholds, UsesGrade, UsesModel
from skvalid.checks.base.figures import category_axis
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Layer, Plot
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.concentration import herfindahl_estimate


@dataclass(kw_only=True, eq=False, repr=False)
class HHI(UsesGrade, UsesModel):
    """The Herfindahl-Hirschman index of the grades: Σ share², not normalised.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.2, 0.3)
        The yellow and red limits. See ``Check`` and ``UsesGrade`` for the roles. A prediction
        serves only to order the grades.
    """

    spec = Spec(
        title="Grade concentration (HHI)",
        topic="rating",
        formula="Σ share² over the grades",
        reading="A high index means that a few grades hold most rows, so the scale tells them "
        "apart poorly. K even grades give 1/K.",
        registry_ids=("r_5_1_HHI",),
        direction="lower",
        range=(0, 1),
        unit=PERCENT,
        needs=("grade",),
    )
    thresholds: Thresholds = (0.2, 0.3)

    def measure(self, sample: Sample) -> Measurement:
        sums, grades = sample.sums(by=[sample.grade]), sample.scale.labels
        if not len(sums):
            raise Undefined("no row has a grade")
        n = sums.spread(sums.weight, grades)
        shares = n / n.sum()
        largest = int(shares.round(12).argmax())
        return Measurement(
            value=herfindahl_estimate(n, sums.spread(sums.squares, grades)),
            n_rows=sums.n_rows,
            remarks=[f"grade {grades[largest]} holds {format_value(shares[largest], PERCENT)}"],
            table={"grade": grades, "n": n, "share": shares},
            percent=("share",),
            chart=Plot(category_axis("Grade"), Axis("Rows"), (Layer("bars", "Rows", grades, n),)),
        )
