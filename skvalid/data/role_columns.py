"""A table with its roles checked: what a ``Sample`` knows before it computes anything."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, cast

import numpy as np

from skvalid.caching import cached_property
from skvalid.data import estimators, terms
from skvalid.data import requests as ask
from skvalid.data.adapters import n_classes, named_inputs
from skvalid.data.columns import not_numbers, spoilt_numbers
from skvalid.data.count_tables import require_weight_kind
from skvalid.data.estimators import Response
from skvalid.data.grades import GradeScale, declared_scale, numeric_scale, require_on_scale
from skvalid.data.labels import positive_class, require_one_spelling
from skvalid.data.limits import (
    EXACT_INTEGERS,
    MAX_CLASSES,
    MAX_GRADES,
    MAX_LEVELS,
    MAX_NUMBERED_CLASSES,
    MAX_PERIODS,
    as_columns,
)
from skvalid.data.roles import Attached, PeriodName, Roles, describe, lacking
from skvalid.data.scale_columns import ScaleColumn, completed
from skvalid.data.source import GRID_TOLERANCE, Source
from skvalid.exceptions import InputError, NotApplicable
from skvalid.stats.disclosure import roughly
from skvalid.stats.labels import natural_key, spelling_key

# How far a probability may lie outside [0, 1], as one computed in float32 can.
_ROUNDING = 1e-6
_EXTREME_WEIGHT = 1e30
_GRADE_ROLES = ("grade", "previous_grade", "model_grade")


class RoleColumns:
    """The columns behind the roles. Each is checked when it is first asked for.

    Attributes
    ----------
    source : Source
        The table. Checks of one suite share it, and with it all cached summaries.
    roles : Roles
        This check's roles, with the grade or the prediction that a master scale gives.
    notes : dict
        What an engine has to disclose about its answers, such as an error bound. It is added to
        the result's ``details``.
    remarks : list of str
        Clauses to add to the result's message.
    """

    def __init__(self, source: Source, roles: Roles) -> None:
        self.source = source
        self.roles = completed(source, roles)
        self.notes: dict[str, Any] = {}
        self.remarks: list[str] = []
        self._read_single_rows = self._read_clients = False
        # Each column that was read on a grid, with the bounds, once for every time it was read.
        self._gridded: list[tuple[Hashable, Mapping[str, float]]] = []

    def summary(self, request: ask.Request[ask.Answer]) -> ask.Answer:
        """Get a summary from the engine."""
        answer = self.source.summary(request)
        self._read_single_rows |= isinstance(request, ask.Rows | ask.Moments)
        if isinstance(request, ask.Tally) and (bounds := self.source.error_bounds(request)):
            self._disclose(request.column, bounds)
        if isinstance(request, ask.Rows):
            for spec in request.inputs:
                if isinstance(spec, ask.Instant):
                    self._disclose_dates(spec.column)
        return answer

    @property
    def client(self) -> Hashable:
        """The column whose rows belong together, or ``None`` if rows are independent."""
        return self.column_of("client") if "client" in self.roles.named else None

    @property
    def ignored_clients(self) -> bool:
        """Whether a check read single rows, and did not also ask which client each belongs to."""
        return self.client is not None and self._read_single_rows and not self._read_clients

    def _disclose_dates(self, column: Hashable) -> None:
        remarks = []
        if count := self.summary(ask.Placeholders(column, self.roles.date_format)):
            self.notes["placeholder_dates"] = count
            remarks.append(
                f"placeholder dates, far from the other dates, count as missing ({count:,} "
                f"{'row' if count == 1 else 'rows'})"
            )
        if zone := self.source.session_zone(column):
            self.notes["time_zone"] = zone
            remarks.append(f"periods are cut in the engine's time zone, {zone}")
        self.remarks += [remark for remark in remarks if remark not in self.remarks]

    def _disclose(self, column: Hashable, bounds: Mapping[str, float]) -> None:
        self._gridded.append((column, bounds))
        worst = self.notes.setdefault("grid", {}).setdefault(str(column), {})
        worst |= {name: max(bound, worst.get(name, 0.0)) for name, bound in bounds.items()}
        remarks = ["it is approximate, with the bounds of its grid in the details"]
        if max(bounds.get("auc_error", 0), bounds.get("ks_error", 0)) > GRID_TOLERANCE:
            remarks.append(f"AUC or KS may be off by more than {GRID_TOLERANCE}")
        self.remarks += [remark for remark in remarks if remark not in self.remarks]

    def require(self, *roles: Literal["weight", "outcome", "probability"]) -> None:
        """Refuse now the input that some of these columns would refuse when they are first read."""
        for role in roles:
            getattr(self, role)

    def column_of(self, role: str) -> Hashable:
        """Name the column that has a role."""
        column: Hashable = getattr(self.roles, role)
        if column is None:
            raise lacking(role)
        if self.roles.is_from_scale(role):
            return self._scale_column()
        self.source.require(column, role)
        if self.roles.bands and role in _GRADE_ROLES:
            whole = RoleColumns(self.source.whole, self.roles)
            found = whole.summary(ask.Frequent(whole.level(column, role, MAX_GRADES).column))
            require_on_scale(self.roles.bands, found.labels, describe(column))
        return column

    def _scale_column(self) -> Hashable:
        """Name the column that the master scale gives, after checking the one it follows from."""
        column, name = cast("ScaleColumn", ScaleColumn.of(self.roles)), self.roles.from_scale
        if column.holds == "PD":
            self.column_of("grade")
        else:
            origin = self.probability.column
            column.bands.require_range(*self.summary(ask.Extent(origin)), describe(origin))
            if isinstance(name, Attached):
                column.attach(self.source, name, origin)
        if not self.source.has(name):
            raise InputError(
                f"On a lazy table, the master scale cannot give the {column.holds}s of "
                f"{describe(column.origin)} here. Put them in a column of the table."
            )
        return name

    @cached_property
    def n_rows(self) -> int:
        """The number of rows, less those whose weight is zero."""
        if self.weight is None:
            return self.source.n_rows
        zeros = self.summary(ask.Sums((terms.is_zero,), (ask.Number(self.weight.column),)))
        return self.source.n_rows - int(zeros.totals.sum())

    @cached_property
    def weight(self) -> ask.Weight | None:
        """The weights, if there are any."""
        if self.roles.weight is None:
            return None
        column = self.finite(self.column_of("weight"), "weight").column
        low, high = self.summary(ask.Extent(column))
        if low < 0:
            raise InputError(
                f"Weights cannot be negative, but {describe(column)} holds {roughly(low)}."
            )
        sampling = self.roles.weight_kind != "frequency"
        if not sampling and low < 1:
            parts = self.summary(ask.Sums((terms.is_fraction,), (ask.Number(column),)))
            if parts.totals.sum():
                raise InputError(
                    f"Frequency weights count rows, but {describe(column)} holds values between "
                    "0 and 1. For shares or normalised weights, use weight_kind='sampling'."
                )
        if not sampling and high > EXACT_INTEGERS:
            raise InputError(
                f"Frequency weights count rows, but {describe(column)} holds {roughly(high)}. "
                "For weights of any other kind, use weight_kind='sampling'."
            )
        require_weight_kind(self.source.whole, self.roles.as_given())
        # Squares and cubes of weights must stay within the range of a float.
        extreme = high > 0 and not 1 / _EXTREME_WEIGHT < high < _EXTREME_WEIGHT
        return ask.Weight(column, sampling, high if extreme else 1.0)

    @cached_property
    def outcome(self) -> ask.Outcome:
        """The binary target, as 1 for the positive class and 0 for the other."""
        column = self.column_of("target")
        found = self.summary(ask.Frequent(column))
        what = describe(column)
        if any(isinstance(label, float) and math.isinf(label) for label in found.labels):
            raise InputError(f"The target, {what}, holds infinity. Set such values to missing.")
        positive = positive_class(found.labels, self.roles.pos_label, what, found.n_levels)
        return ask.Outcome(column, positive)

    @cached_property
    def actual(self) -> ask.Number:
        """The numeric target of a regression."""
        return self.finite(self.column_of("target"), "target")

    def predicted(self, response: Response) -> Hashable:
        """Name the column of predictions, running the estimator if there is one."""
        if self.roles.estimator is None:
            return self.column_of("prediction")
        return estimators.predicted_column(self.source, self.roles, response)

    @property
    def any_prediction(self) -> Hashable:
        """The column of predictions, for a check that takes scores, labels and values alike."""
        model = self.roles.estimator
        scores = n_classes(model) == 2 or not hasattr(model, "predict")
        return self.predicted("score" if scores else "predict")

    @property
    def predicts_classes(self) -> bool:
        """Whether the model's output is a class, and not a number."""
        if self.roles.estimator is not None:
            return estimators.predicts_many_classes(self.source, self.roles)
        column = self.column_of("prediction")
        if self.source.kind(column) != "category":
            return False
        found = self.summary(ask.Frequent(column))
        # Numbers that came as text are a fault of the data, and not a long list of classes.
        keys: list[Any] = list(map(spelling_key, found.labels))
        if all(isinstance(key, str) for key in keys):
            return found.n_levels <= MAX_CLASSES
        is_whole = all(isinstance(key, str) or key == int(key) for key in keys)
        return is_whole and found.n_levels <= MAX_NUMBERED_CLASSES

    @property
    def output(self) -> Hashable:
        """The column of the model's output, to be binned: its classes, or else its score."""
        return self.any_prediction if self.predicts_classes else self.prediction.column

    @cached_property
    def prediction(self) -> ask.Number:
        """The model's score, as given: see ``higher_is_safer`` for its direction."""
        return self._without_codes(self.finite(self.predicted("score"), "prediction"))

    def _without_codes(self, number: ask.Number) -> ask.Number:
        """Refuse probabilities among which a code, such as -999, stands for a missing one."""
        low, high = self.summary(ask.Extent(number.column))
        codes = [end for end in (low, high) if end.is_integer() and not 0 <= end <= 1]
        if not codes or low >= 1 or high <= 0:
            return number
        values = self.source.summary(ask.Tally(number.column))[()]
        first, last = np.searchsorted(values.values, [-_ROUNDING, 1 + _ROUNDING]).tolist()
        inside = values.slice(first, last)
        outside = np.unique(np.delete(values.values, np.s_[first:last]))
        mostly_inside = inside.total >= values.total / 2 and inside.distinct(4) is None
        if mostly_inside and len(outside) <= 3 and (outside == outside.round()).all():
            raise InputError(
                f"The prediction, {describe(number.column)}, holds "
                f"{' or '.join(map(roughly, outside.tolist()))} in "
                f"{100 * (1 - inside.total / values.total):.3g}% of its rows, and probabilities "
                "in the others. That looks like a code for a missing value. Set it to missing."
            )
        return number

    @cached_property
    def forecast(self) -> ask.Number:
        """The predicted value of a regression."""
        return self.finite(self.predicted("predict"), "prediction")

    @property
    def higher_is_safer(self) -> bool:
        """Whether the prediction is in points, on which higher means less risk."""
        return bool(self.roles.higher_is_safer)

    @cached_property
    def probability(self) -> ask.Number:
        """The predicted probability of the positive class."""
        if self.higher_is_safer and self.roles.from_scale is not None:
            self.note_scale_pds()
            return ask.Number(self._scale_column())
        if self.higher_is_safer:
            raise NotApplicable(
                "It needs probabilities of default, but higher_is_safer=True says that the "
                "prediction is a score in points."
            )
        number = self._without_codes(self.finite(self.predicted("probability"), "prediction"))
        low, high = self.summary(ask.Extent(number.column))
        if low < -_ROUNDING or high > 1 + _ROUNDING:
            top = f"{high:.7g}" if 1 < high < 1.01 else roughly(high)
            raise InputError(
                f"Probabilities from 0 to 1 are needed, but {describe(number.column)} runs from "
                f"{roughly(low)} to {top}. It may hold percentages (divide by 100) or "
                "scorecard points (pass higher_is_safer=True, or the probability of default)."
            )
        return number

    def note_scale_pds(self) -> None:
        """Have the result say that it judges the master scale's PDs."""
        self.notes["pd_source"] = "master scale"
        self.remarks.append("the PDs are those of the master scale")

    def finite(self, column: Hashable, role: str) -> ask.Number:
        """Check that a role's column holds numbers, none of them infinite."""
        if any(map(math.isinf, self.summary(ask.Extent(column)))):
            raise InputError(
                f"The {role}, {describe(column)}, holds infinity. Set such values to missing."
            )
        return ask.Number(column)

    def has_numbers(self, column: Hashable) -> bool:
        """Tell whether a column is numeric and has a value."""
        numeric = self.source.kind(column) == "number"
        return numeric and not math.isnan(self.summary(ask.Extent(column))[0])

    def level(
        self, column: Hashable, role: str, limit: int = MAX_LEVELS, *, keep_missing: bool = False
    ) -> ask.Level:
        """Make a key of a column's values, refusing more than ``limit`` of them."""
        self.source.require(column, role)
        found = self.summary(ask.Frequent(column))
        if (count := found.n_levels) > limit:
            if spoilt_numbers(found.labels):
                raise not_numbers(column, "category", found.labels)
            raise InputError(
                f"{role}={str(column)!r} has {count:,} distinct values, and the limit is "
                f"{limit:,}. Is it an identifier or a continuous number? Group it first."
            )
        return ask.Level(column, keep_missing)

    @cached_property
    def grade(self) -> ask.Level:
        """The rating grade."""
        key = self.level(self.column_of("grade"), "grade", MAX_GRADES)
        # An explicit order settles whether "a" and "A" are two grades.
        if self.roles.grade_order is None and self.roles.bands is None:
            require_one_spelling(
                self.summary(ask.Frequent(key.column)).labels, describe(key.column)
            )
        return key

    @cached_property
    def scale(self) -> GradeScale:
        """The grades from safest to riskiest."""
        # A segment's few rows could order the grades differently.
        if self.source.whole is not self.source:
            return RoleColumns(self.source.whole, self.roles).scale
        column = self.grade.column
        found = self.summary(ask.Frequent(column)).labels
        if self.roles.bands:
            return GradeScale(tuple(self.roles.bands.spelt_as(found)), True)
        order = self.roles.grade_order
        if order is not None or (order := self.source.declared_order(column)) is not None:
            return declared_scale(list(order), found, describe(column))
        numbered, natural = numeric_scale(found), sorted(found, key=natural_key)
        if numbered and not (self.higher_is_safer and self.roles.has_model):
            return numbered
        if self.roles.has_model:
            sums = self.summary(
                ask.Sums((terms.first,), (self.prediction,), self.weight, (self.grade,))
            )
            # Rounded, so that grades with one PD do not swap places with the order of the rows.
            means = [float(f"{mean:.12g}") for mean in sums.means[0]]
            risk = dict(zip(sums.labels, means, strict=True))
            sign = -1 if self.higher_is_safer else 1
            if numbered:
                # Bands of a score in points are often numbered from its lowest, the riskiest.
                rising = np.diff([risk[grade] for grade in natural if grade in risk]) > 0
                return GradeScale(
                    numbered.labels[:: -1 if rising.any() and rising.all() else 1], True
                )
            if risk:
                ranked = sorted(natural, key=lambda g: sign * risk[g] if g in risk else math.inf)
                unplaced = set(self.summary(ask.Frequent(column, self.weight)).labels) - set(risk)
                return GradeScale(tuple(ranked), not unplaced)
        return GradeScale(tuple(natural), False)

    def period(self, default: PeriodName) -> ask.Period:
        """Make a key of the date's periods, of the length given as a role or else ``default``.

        A default of years gives way to quarters where all the dates lie in one year. Dates that
        are only years have no shorter periods.
        """
        chosen = "year" if self.roles.date_format in ("%Y", "%y") else self.roles.period
        column, length = self.column_of("date"), chosen or default
        key = ask.Period(column, self.roles.date_format, length)
        count = len(self.summary(ask.Sums((), (), None, (key,))))
        if count == 1 and length == "year" and not chosen:
            return self.period("quarter")
        if count > MAX_PERIODS:
            raise InputError(
                f"The dates in {describe(column)} fall in {count:,} {length}s, and the limit is "
                f"{MAX_PERIODS}. Choose a longer period, or check date_format."
            )
        self._disclose_dates(column)
        return key

    @cached_property
    def features(self) -> list[Hashable]:
        """The feature columns. With "all", those that have no other role and are not dates."""
        given = self.roles.features
        if given is None or self.roles.takes_all:
            edges, roles = self.roles.edges, self.roles
            binned = set(map(str, edges)) if isinstance(edges, Mapping) else set()
            inputs = set(named_inputs(roles.estimator) or ())
            inputs |= {column for column in self.source.columns if str(column) in binned}
            taken = roles.columns - (inputs - roles.outputs) | set(roles.row_numbers)
            free = [column for column in self.source.columns if column not in taken]
            dated = self.source.map(self.source.holds_dates, free)
            columns = [column for column, is_date in zip(free, dated, strict=True) if not is_date]
        else:
            columns = as_columns(given)
        if not columns:
            raise lacking("features")
        for column in columns:
            self.source.require(column, "a feature")
        return columns

    def reference_features(self, features: Iterable[Hashable]) -> list[Hashable]:
        """List the features that a check was fitted on, refusing any that this table lacks."""
        columns = list(features)
        for column in columns:
            self.source.require(column, "a feature of the reference")
        return columns

    @property
    def numeric_features(self) -> list[Hashable]:
        """The features that hold numbers."""
        return [column for column in self.features if self.source.kind(column) == "number"]
