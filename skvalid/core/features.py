"""The base of checks that judge each feature, and report the worst."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from skvalid.core.bases import UsesFeatures
from skvalid.core.charts import judged_bars
from skvalid.core.fitted import Setback
from skvalid.core.measurement import JudgedTable, Measurement, value_shares
from skvalid.core.policy import UNJUDGED, Evidence, Verdict, value_of
from skvalid.data import Sample
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results import Axis
from skvalid.results.formatting import PERCENT, POINTS, as_clause, list_some


@dataclass(kw_only=True)
class FeatureMeasurement:
    """The measurement of one feature, which ``FeatureCheck.measure_feature`` returns.

    Parameters
    ----------
    value : float, Estimate or Significance
        As for ``Measurement``.
    n_rows : int, optional
        The number of rows used, if some were left out.
    columns : mapping
        Additional cells for the feature's row of the table, by column name.
    details : mapping
        Each entry goes to ``result.details[key][feature]``.
    note : str
        A remark for the feature's row. The message repeats it if the feature is the worst.
    failed : bool
        Whether it has no value because of bad input, and not for lack of data.

    Examples
    --------
    See ``FeatureCheck`` for a complete check.

    >>> from skvalid import checks
    >>> row = checks.FeatureMeasurement(value=0.12, columns={"n_levels": 4})
    >>> row.value, row.columns
    (0.12, {'n_levels': 4})
    """

    value: Evidence = math.nan
    n_rows: int | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    failed: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureCheck(UsesFeatures):
    """A base for checks that judge each feature. The value is that of the worst feature.

    A subclass implements ``measure_feature`` and, if it uses a reference, ``learn_feature``. If
    either method raises ``Undefined`` or ``InputError`` for a feature, that feature is grey and the
    other features are still judged.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from skvalid import checks, datasets
    >>> @dataclass(kw_only=True, eq=False, repr=False)
    ... class ExampleMedians(checks.FeatureCheck):
    ...     spec = checks.Spec(title="Median", direction="lower", needs=("features",))
    ...
    ...     def measure_feature(self, sample, feature, learned):
    ...         (median,) = sample.distribution(feature).quantiles([0.5])
    ...         return checks.FeatureMeasurement(value=median)
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = ExampleMedians(features=["dti", "utilisation"]).evaluate(loans)
    >>> print(result.details["worst_feature"], round(result.value, 2))
    utilisation 0.45
    """

    # What one feature's value is called, as in "The highest PSI, that of income, is 0.3".
    quantity: ClassVar[str] = "value"
    percent_columns: ClassVar[tuple[str, ...]] = ()

    def learn_feature(self, sample: Sample, feature: Hashable) -> Any:
        """Return what ``measure_feature`` needs of one feature of the reference."""
        raise NotImplementedError(f"{type(self).__name__} needs a learn_feature() method.")

    def measure_feature(
        self, sample: Sample, feature: Hashable, learned: Any
    ) -> FeatureMeasurement:
        """Measure one feature. ``learned`` is ``None`` if the check is not fitted."""
        raise NotImplementedError(f"{type(self).__name__} needs a measure_feature() method.")

    def features_of(self, sample: Sample) -> list[Hashable]:
        """List the features to work on: once fitted, those of the reference."""
        return sample.features if self.learned is None else sample.reference_features(self.learned)

    def learn(self, sample: Sample) -> dict[Hashable, Any]:
        """Learn each feature."""
        self._check_shared_roles(sample, self.spec.reference_needs or self.needs)
        found = attempted(sample, self.features_of(sample), partial(self.learn_feature, sample))
        return {
            name: Setback(f"in the reference, {one.reason}") if isinstance(one, Setback) else one
            for name, one in found.items()
        }

    def measure(self, sample: Sample) -> Measurement:
        """Measure each feature."""

        def measure(feature: Hashable) -> FeatureMeasurement:
            if isinstance(learned := self.learned and self.learned[feature], Setback):
                return FeatureMeasurement(note=learned.reason)
            return self.measure_feature(sample, feature, learned)

        self._check_shared_roles(sample, self.needs)
        rows = attempted(sample, self.features_of(sample), measure, self.spec.title)
        for feature, row in rows.items():
            if isinstance(row, Setback):
                rows[feature] = FeatureMeasurement(note=row.reason, failed=row.failed)
        return self.combine(sample, rows)

    def combine(self, sample: Sample, rows: Mapping[Hashable, FeatureMeasurement]) -> Measurement:
        """Judge the features together, and build the table, the figure and the message."""
        features, parts = list(rows), list(rows.values())
        unjudged = {
            feature: part.note or "it has no value"
            for feature, part in rows.items()
            if math.isnan(value_of(part.value))
        }
        judged = JudgedTable.of(
            self.policy, {"feature": features}, [p.value for p in parts], unjudged
        )
        used = [sample.n_rows if part.n_rows is None else part.n_rows for part in parts]
        table: dict[str, Any] = {**judged.keys, **judged.columns}
        for name in dict.fromkeys(name for part in parts for name in part.columns):
            table[name] = [part.columns.get(name, math.nan) for part in parts]
        if min(used) < sample.n_rows:
            table["n_dropped"] = [sample.n_rows - count for count in used]
        if any(part.note for part in parts):
            table["note"] = [part.note for part in parts]

        failed = [feature for feature, part in rows.items() if part.failed]
        details: dict[str, Any] = {"failed_features": failed} if failed else {}
        for feature, part in rows.items():
            for name, detail in part.details.items():
                details.setdefault(name, {})[feature] = detail
        measurement = judged.measurement(
            n_rows=min(used),
            dropped_because="for lack of a value"
            + (" (the most for any feature)" if len(set(used)) > 1 else ""),
            table=table,
            percent=(*self.percent_columns, *value_shares(self.spec.unit)),
            points=value_shares(POINTS) if self.spec.unit == POINTS else (),
            details=details,
        )
        if judged.worst is None:
            reason = next(iter(unjudged.values()))
            alike = len(features) > 1 and len(set(unjudged.values())) == 1
            measurement.statement = f"{self.spec.title} could not be judged"
            measurement.statement += f": {reason}" if alike else f" {_unjudged_clause(unjudged)}"
            measurement.verdict = UNJUDGED
            return measurement

        place = judged.worst.place
        details["worst_feature"] = feature = features[place]
        extreme = {"higher": "lowest", "lower": "highest"}.get(str(self.direction), "largest")
        measurement.subject = (
            f"The {extreme} {self.quantity}, that of {feature},"
            if len(features) > 1
            else f"The {self.quantity} of {feature}"
        )
        measurement.remarks = [
            parts[place].note,
            *self._other_alarms(features, table["value"], judged.verdicts, place),
            f"there is no value {_unjudged_clause(unjudged)}" if unjudged else "",
        ]
        quantity = self.quantity[0].upper() + self.quantity[1:]
        axis = Axis(quantity, self.spec.unit)
        if axis.unit == POINTS:
            axis = Axis(f"{quantity}, in percentage points", PERCENT)
        measurement.chart = judged_bars(table, "feature", axis, self.policy)
        return measurement

    def _other_alarms(
        self, features: list[Hashable], values: list[float], verdicts: Sequence[Verdict], worst: int
    ) -> list[str]:
        others = [
            place
            for place, verdict in enumerate(verdicts)
            if verdict.light and verdict.light.is_alarm and place != worst
        ]
        others.sort(key=lambda place: -float(f"{self.policy.badness(values[place]):.12g}"))
        clauses = []
        is_real = [verdict.conclusive or verdict.alarm != "green" for verdict in verdicts]
        for real, how in ((True, "also"), (False, "within noise but also")):
            names = [str(features[p]) for p in others if is_real[p] == real]
            if names:
                verb = "is" if len(names) == 1 else "are"
                clauses.append(f"{list_some(names)} {verb} {how} past a limit")
        return clauses

    def _check_shared_roles(self, sample: Sample, needs: tuple[str, ...]) -> None:
        # A fault in these is the whole check's, not each feature's.
        sample.require("weight")
        if "target" in needs:
            sample.require("outcome")


def _unjudged_clause(unjudged: Mapping[Hashable, str]) -> str:
    (first, reason), *rest = unjudged.items()
    others = f", nor for {list_some([str(name) for name, _ in rest])}" if rest else ""
    return f"for {first} ({reason}){others}"


def attempted(
    sample: Sample, features: Sequence[Hashable], work: Callable[[Hashable], Any], title: str = ""
) -> dict[Hashable, Any]:
    """Work on each feature. One that cannot be used gives a ``Setback``, and stops no other."""

    def attempt(feature: Hashable) -> Any:
        try:
            return work(feature)
        except NotApplicable:
            raise
        except (Undefined, InputError) as reason:
            return Setback(as_clause(reason), failed=isinstance(reason, InputError))

    found = sample.source.map(attempt, features, sample.roles.n_jobs, title or None)
    return dict(zip(features, found, strict=True))
