"""Do the features repeat each other?"""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from skvalid.checks.base import FeatureCheck, FeatureMeasurement, Measurement, Spec, Thresholds
from skvalid.data import Sample
from skvalid.exceptions import NotApplicable, Undefined
from skvalid.results.formatting import count_of
from skvalid.stats.moments import inflation_estimate, variance_inflation


def require_two_numbers(sample: Sample) -> None:
    """Let a preset skip a comparison of numeric features where there is no pair."""
    if len(sample.numeric_features) < 2:
        raise NotApplicable("It needs two or more numeric features.")


@dataclass(kw_only=True, eq=False, repr=False)
class VIF(FeatureCheck):
    """Each numeric feature's variance inflation factor, with an intercept, on complete rows.

    A feature that the others determine is infinite and red. A constant or empty one is grey.

    Parameters
    ----------
    thresholds : tuple of float or None, default (3, 5)
        The yellow and red limits. See ``Check`` and ``UsesFeatures`` for the roles.
    """

    spec = Spec(
        title="Variance inflation",
        topic="features",
        formula="Per numeric feature, 1 / (1 − R²) of its regression on the others",
        reading="1 means that a feature is unrelated to the others. A high factor means that "
        "they nearly repeat it, which makes coefficients unstable.",
        registry_ids=("cd_4_4_VIF", "r_3_2_VIF"),
        direction="lower",
        range=(1, math.inf),
        needs=("features",),
    )
    quantity = "VIF"
    thresholds: Thresholds = (3, 5)

    def screen(self, sample: Sample) -> None:
        require_two_numbers(sample)

    def measure(self, sample: Sample) -> Measurement:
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
        for column, factor in zip(columns, factors.tolist(), strict=True):
            note = "the other features determine it exactly" if math.isinf(factor) else ""
            rows[column] = FeatureMeasurement(
                value=inflation_estimate(factor, size, n_varying - 1),
                n_rows=n_rows,
                note="it is constant on the complete rows" if math.isnan(factor) else note,
            )
        measurement = self.combine(sample, rows)
        measurement.dropped_because = "as incomplete"
        others = [column for column in sample.features if column not in rows]
        measurement.details = {**measurement.details, "not_numeric": others}
        return measurement
