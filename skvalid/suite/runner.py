"""Run a list of checks on one table, so that they share its summaries and fail one by one."""

import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from sklearn.exceptions import NotFittedError

from skvalid.caching import cached_property
from skvalid.checks import ExcludedRows
from skvalid.core import Check, UsesFeatures
from skvalid.core.fitted import Fitted, Model, Setback
from skvalid.data import Roles, Sample, estimators
from skvalid.data.adapters import named_inputs
from skvalid.data.engines.memory.arrays import keeping_columns
from skvalid.data.engines.memory.source import MemorySource, without_blas_threads
from skvalid.data.labels import without_cells
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.data.models.adapter import ModelError
from skvalid.data.predictions import HARD_LABELS
from skvalid.data.requests import Level, Number
from skvalid.data.source import Source
from skvalid.exceptions import InputError, NeedsRows, NotApplicable
from skvalid.results import Report, Result, SampleRecord
from skvalid.results.formatting import as_clause, titled
from skvalid.storable import storable
from skvalid.suite.record import expected_digest, record_of

Task: TypeAlias = tuple[Check, Sample]
# A table of fewer cells keeps all its sorted and binned columns while the checks run.
_KEPT_CELLS = 2_000_000
Outcome = TypeVar("Outcome")
_IRRELEVANT = Setback("It is not relevant to this sample.", skips=True)


@without_blas_threads()
def run_checks(
    run: Callable[[Check, Sample], Outcome],
    source: Source,
    tasks: Sequence[Task],
    n_jobs: int | None,
    *,
    fitting: bool,
) -> list[Outcome]:
    """Fit or evaluate each check, as is quickest on the table's engine and at its size."""
    progress = "Reference" if fitting else "Checks"

    def run_task(task: Task) -> Outcome:
        return run(*task)

    if not _is_large_in_memory(source):
        is_small = (
            isinstance(source, MemorySource) and source.n_rows * len(source.columns) < _KEPT_CELLS
        )
        with keeping_columns() if is_small else contextlib.nullcontext():
            return source.map(run_task, tasks, progress=progress)
    _visit_features(source, tasks, n_jobs, fitting=fitting)
    # Neither a user's own check nor a user's model is known to be safe in a thread.
    # The slowest of these checks stand last in a preset, and should start first.
    last = [
        (check, sample)
        for check, sample in tasks[::-1]
        if _requests(check) == "own rows" and sample.roles.estimator is None
    ]
    first = [task for task in tasks if task not in last]
    done = source.map(run_task, first, progress=progress)
    if last:
        done += source.map(run_task, last, n_jobs, progress)
    outcomes = dict(zip([*first, *last], done, strict=True))
    return [outcomes[task] for task in tasks]


def run_segments(
    run: Callable[[Hashable], Outcome], source: Source, levels: Sequence[Hashable]
) -> dict[Hashable, Outcome]:
    """Fit or judge each segment of a table."""
    is_long = levels and _is_large_in_memory(source)
    with without_blas_threads() if is_long else contextlib.nullcontext():
        return dict(zip(levels, source.map(run, levels), strict=True))


def _requests(check: Check) -> str | None:
    return check.requests if "requests" in vars(type(check)) else None


def _is_large_in_memory(source: Source) -> bool:
    return isinstance(source, MemorySource) and source.is_large


def _visit_features(
    source: Source, tasks: Sequence[Task], n_jobs: int | None, *, fitting: bool
) -> None:
    """Work through the features one by one, so that each is sorted only once.

    The checks' answers and faults are dropped. The table remembers the small summaries behind them,
    so that the checks themselves then find their work done.
    """
    visitors: dict[Hashable, list[tuple[Any, Sample]]] = {}

    # Binned features are read in the current sample only once a fall has been found.
    kinds = ("sorted features", "binned features") if fitting else ("sorted features",)
    # Those that sort the whole feature come first, because its classes then follow without a sort.
    for check, sample in sorted(tasks, key=lambda task: "target" in task[0].needs):
        if _requests(check) in kinds and (check.reference or not fitting):
            with contextlib.suppress(Exception):
                # A sample of its own, so that no note of this visit reaches a result.
                own = Sample(source, sample.roles)
                own = check.in_scope(check.as_reference(own) if fitting else own)
                for feature in cast("UsesFeatures", check).features_of(own):
                    visitors.setdefault(feature, []).append((check, own))

    def visit(feature: Hashable) -> None:
        with keeping_columns():
            for check, sample in visitors[feature]:
                with contextlib.suppress(Exception):
                    if fitting:
                        check.learn_feature(sample, feature)
                    else:
                        learned = check.learned and check.learned[feature]
                        check.measure_feature(sample, feature, learned)

    source.map(
        visit, [name for name, some in visitors.items() if len(some) > 1], n_jobs, "Features"
    )


@storable("reference")
@dataclass(frozen=True)
class Reference:
    """What a suite's checks keep of one reference, or of one segment of it.

    Parameters
    ----------
    fits : mapping
        Each check's ``Fitted``, under its name.
    record : SampleRecord, optional
        What identifies the sample.
    size : float
        Its rows, or the sum of its frequency weights.
    """

    fits: Mapping[str, Fitted]
    record: SampleRecord | None = None
    size: float = 0


@dataclass(frozen=True)
class Runner:
    """A suite's checks, which it never changes.

    Parameters
    ----------
    checks : sequence of Check
        Whether they are fitted themselves does not matter.
    strict : bool
        Whether a check that lacks a role or a reference is an error, or is skipped.
    unasked : frozenset of str
        The checks that a preset chose, and the user did not. One that is not relevant is left out.
    """

    checks: Sequence[Check]
    strict: bool
    unasked: frozenset[str] = frozenset()

    def fit(self, source: Source, roles: Roles) -> Reference:
        """Fit every check. One that fails is grey or skipped when it is evaluated."""
        fits: dict[str, Fitted] = {}
        ready, columns = [], []
        for check in self.checks:
            fits[check.label] = fitted = Fitted()
            try:
                sample = self._sample(check, source, roles)
                if sample.roles.estimator is not None:
                    fits[check.label] = fitted = Fitted(model=Model.of(check.as_reference(sample)))
                if check.reference:
                    reference = check.as_reference(sample)
                    columns += check.with_fit(fitted).columns_read(reference, fitting=True)
                ready.append((check, sample))
            except NotApplicable as reason:
                if self.strict:
                    raise InputError(f"{check.label} cannot be fitted. {reason}") from None
                if check.reference == "required":
                    skip = Setback(f"In the reference, {as_clause(reason)}.", skips=True)
                    fits[check.label] = replace(fitted, setback=skip)

        def fit_one(check: Check, sample: Sample) -> Fitted:
            try:
                return check.fit_sample(sample)
            except Exception as error:
                setback = self._setback(error)
                if not setback.skips:
                    setback = replace(setback, reason=f"in the reference, {setback.reason}")
                return replace(fits[check.label], setback=setback)

        digest = expected_digest(source, roles, columns)
        blank = [(check.with_fit(Fitted()), sample) for check, sample in ready]
        done = run_checks(fit_one, source, blank, roles.n_jobs, fitting=True)
        fits |= {check.label: fitted for (check, _), fitted in zip(ready, done, strict=True)}
        size = 0.0
        with contextlib.suppress(InputError):
            size = Sample(source, roles).n_counted
        return Reference(fits, record_of(source, roles, digest), size)

    def for_segments(self, *, full: bool) -> "Runner":
        """Keep the checks that run in each segment. The user's own choices always run in full."""
        own = (c.for_segments(full=full or c.label not in self.unasked) for c in self.checks)
        return self if self.strict else replace(self, checks=[c for c in own if c is not None])

    def without_reference(self, whole: Reference, reason: str) -> Reference:
        """Stand in for the reference of a segment that has none, with the models of ``whole``."""
        setbacks = {c.label: Setback(reason) for c in self.checks if c.reference == "required"}
        return Reference(
            {
                name: Fitted(model=fit.model, setback=setbacks.get(name))
                for name, fit in whole.fits.items()
            }
        )

    def evaluate(
        self, source: Source, roles: Roles, reference: Reference | None, *, grey: str | None = None
    ) -> Report:
        """Evaluate every check, or with ``grey`` give that reason for judging none."""
        outcomes: dict[str, Result | Setback] = {}
        ready, columns = [], []
        for unbound in self.checks:
            fitted = reference.fits[unbound.label] if reference else Fitted()
            check = unbound.with_fit(fitted)
            try:
                sample = fitted.with_model(self._sample(check, source, roles))
                check = unbound.with_fit(fitted.as_known_in(sample))
                columns += check.columns_read(sample)
                if reference is None:
                    self._require_no_fit(check, sample)
                ready.append((check, sample))
            except NotApplicable as reason:
                if self.strict:
                    raise InputError(f"{check.label} cannot run. {reason}") from None
                outcomes[check.label] = Setback(str(reason), skips=True)

        digest = expected_digest(source, roles, columns)
        judge = partial(self._evaluate_one, grey=grey)
        done = run_checks(judge, source, ready, roles.n_jobs, fitting=False)
        outcomes |= {check.label: outcome for (check, _), outcome in zip(ready, done, strict=True)}
        ordered = {check.label: outcomes[check.label] for check in self.checks}
        ordered = {name: outcome for name, outcome in ordered.items() if outcome is not _IRRELEVANT}
        samples = {"current": record_of(source, roles, digest)}
        if reference and reference.record:
            samples["reference"] = reference.record
        return Report(
            [outcome for outcome in ordered.values() if isinstance(outcome, Result)],
            skipped={name: o.reason for name, o in ordered.items() if isinstance(o, Setback)},
            skipped_titles={
                c.label: titled(c.spec.title, c.label, c.key)
                for c in self.checks
                if isinstance(ordered.get(c.label), Setback)
            },
            samples=samples,
        )

    def _evaluate_one(self, check: Check, sample: Sample, grey: str | None) -> Result | Setback:
        setback = check.fitted_.setback
        if grey and not (setback and setback.skips):
            setback = Setback(grey)
        try:
            # Decided on the whole table, so that all segments have the same checks.
            whole = Sample(sample.source.whole, sample.roles)
            if check.label in self.unasked and not check.is_relevant(whole):
                return _IRRELEVANT
            if sample.source.n_rows and not self.strict:
                self._screen_target(check, sample)
                check.screen(check.in_scope(sample))
            if setback is None and sample.source.n_rows and check.needs_scores(sample):
                setback = Setback(HARD_LABELS, failed=True)
            if setback is None and not self.strict and _would_show_clients(check, sample):
                setback = Setback(f"it would show the values of {sample.too_few}")
            if setback is None:
                return check.evaluate_sample(sample, check.fitted_)
        except Exception as error:
            setback = self._setback(error)
        return (
            setback
            if setback.skips
            else check.unjudged(setback.reason, sample, failed=setback.failed)
        )

    def _sample(self, check: Check, source: Source, inherited: Roles) -> Sample:
        own = check.own_roles()
        if named_inputs(own.estimator) is not None:
            # The suite's list is that of another model.
            inherited = replace(inherited, estimator_features=None)
        roles = own.over(inherited)
        if not self.strict and roles.features is None and "features" in check.role_names:
            # Taking every column would let a stray id turn the report red.
            listed = set(map(str, roles.edges)) if isinstance(roles.edges, Mapping) else set()
            binned = [column for column in source.columns if str(column) in listed]
            inputs = binned if roles.estimator is None else estimators.input_columns(source, roles)
            # A variable of the model stays one if it is also the exposure, the group or a segment.
            others = roles.outputs
            free = [c for c in inputs or () if c not in others and not source.holds_dates(c)]
            roles = replace(roles, features="all" if inputs is None else free)
        return Sample(source, roles)

    def _require_no_fit(self, check: Check, sample: Sample) -> None:
        if estimators.needs_fitting(sample.roles.estimator):
            raise NotFittedError("The estimator is not fitted. Fit it, or give a reference.")
        if check.reference == "required":
            lack = NotApplicable("It needs a reference sample: pass reference=, or fit the suite.")
            raise check.not_fitted() if self.strict else lack

    @cached_property
    def _has_both_kinds(self) -> bool:
        return {check.target_kind for check in self.checks} >= {"classes", "amounts"}

    def _screen_target(self, check: Check, sample: Sample) -> None:
        if "target" not in check.needs or not (check.advisory or self._has_both_kinds):
            return
        target = sample.column_of("target")
        numeric = sample.source.kind(target) == "number"
        amounts = numeric and sample.levels(target).n_levels > MAX_NUMBERED_CLASSES
        if check.target_kind == "classes" and amounts:
            raise NotApplicable("It needs a target of classes, and this one holds amounts.")
        if check.target_kind == "amounts" and (not numeric or sample.higher_is_safer):
            raise NotApplicable("It needs actual and predicted amounts, not classes or points.")

    def _setback(self, error: Exception) -> Setback:
        if isinstance(error, ModelError):
            raise error
        # A check that the user listed must not drop out of the verdict unseen.
        if isinstance(error, NeedsRows if self.strict else NotApplicable):
            return Setback(str(error), skips=True)
        if isinstance(error, InputError):
            return Setback(as_clause(error), failed=True)
        # These errors quote names from the code. Any other may quote a cell.
        is_bug = isinstance(error, AttributeError | NameError | TypeError | ImportError)
        text = str(error) if is_bug else without_cells(str(error))
        return Setback(f"it failed with {type(error).__name__}: {text}", failed=True)


def _would_show_clients(check: Check, sample: Sample) -> bool:
    """Tell whether so few clients have an outcome and a prediction that a mean is their own."""
    if "prediction" not in check.needs or isinstance(check, ExcludedRows):
        return False
    known = check.in_scope(sample)
    if known.source.kind(column := known.any_prediction) != "number":
        return False
    inputs, target = [Number(column)], known.roles.target if "target" in check.needs else None
    is_amount = target is not None and known.source.kind(target) == "number"
    by = [Level(target)] if target is not None and not is_amount else []
    inputs += [Number(target)] if is_amount else []

    def is_few() -> bool:
        sums = known.sums(of=inputs, by=by)
        return not sums.shows(np.ones(len(sums), dtype=bool))

    return known.remember((_would_show_clients, *inputs, *by, known.weight, known.client), is_few)
