"""Does the model rank as well as it did on the reference?"""

from dataclasses import dataclass
from typing import Any

from skvalid.checks.base import Measurement, ModelCheck, Spec, Thresholds
from skvalid.checks.base.figures import sample_bars
from skvalid.checks.base.policy import evidence_columns
from skvalid.data import Sample
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, format_value
from skvalid.stats.intervals import Estimate
from skvalid.stats.ranking_intervals import COMPARABLE_SIZE, Auc


def gini_comparison(value: Estimate, before: Auc, now: Auc) -> Measurement:
    """Report a measure of the change between two samples' Ginis."""
    ginis = [before.gini(), now.gini()]
    table: dict[str, Any] = {
        "sample": ["reference", "current"],
        "n": [before.total, now.total],
        "defaults": [before.positives, now.positives],
        **evidence_columns(ginis),
    }
    was, has = (format_value(gini.value, PERCENT) for gini in ginis)
    few = f"a comparison needs {COMPARABLE_SIZE} rows of each class in each sample to be conclusive"
    return Measurement(
        value=value,
        n_rows=now.rows,
        remarks=[f"Gini went from {was} to {has}", "" if value.decisive else few],
        table=table,
        percent=("value", "low", "high"),
        details={
            "reference": ginis[0].value,
            "current": ginis[1].value,
            "change": ginis[1].value - ginis[0].value,
        },
        chart=sample_bars(table, Axis("Gini", PERCENT)),
    )


@dataclass(kw_only=True, eq=False, repr=False)
class GiniDifference(ModelCheck):
    """The gap between the current Gini and the reference's, whichever way it goes.

    With an unfitted ``estimator`` under cross-validation, it measures overfitting in each fold.

    Parameters
    ----------
    thresholds : tuple of float or None, default (0.05, 0.1)
        The yellow and red limits. See ``Check`` and ``ModelCheck`` for the roles.
    """

    spec = Spec(
        title="Gini difference",
        topic="stability",
        formula="Magnitude of current Gini − reference Gini",
        reading="A large gap either way means that the model does not perform as it did on the "
        "reference.",
        registry_ids=("r_4_1_Gini_diff_model",),
        direction="lower",
        range=(0, 2),
        unit=PERCENT,
        reference="required",
    )
    thresholds: Thresholds = (0.05, 0.1)

    def learn(self, sample: Sample) -> Auc:
        return sample.auc()

    def measure(self, sample: Sample) -> Measurement:
        now = sample.auc()
        return gini_comparison(now.gini_change_from(self.learned).magnitude(), self.learned, now)
