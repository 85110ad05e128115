"""Several models on the same rows."""

import copy
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from skvalid import checks as built_in
from skvalid.core import Check
from skvalid.core.reporting import positives_of
from skvalid.data import Roles, Sample, estimators
from skvalid.data import requests as ask
from skvalid.data.adapters import named_inputs
from skvalid.data.engines.memory.source import without_blas_threads
from skvalid.data.ids import find_client, without_row_numbers
from skvalid.data.limits import as_columns, require_choice
from skvalid.data.opening import open_source
from skvalid.data.outcome_rows import default_grade
from skvalid.data.predictions import plainly_holds_amounts
from skvalid.data.roles import describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError, did_you_mean
from skvalid.results import Comparison, Report
from skvalid.results.answers import question_of
from skvalid.results.comparison import by_text
from skvalid.results.formatting import count_of, list_some
from skvalid.results.vocabulary import CREDIT
from skvalid.suite.differences import differences_of, drawing_notes, judges_a_model
from skvalid.suite.preset_checks import preset_parameters
from skvalid.suite.record import assumptions_of
from skvalid.suite.segments import columns_of
from skvalid.suite.suite import Suite

_PRESETS = ("pd_model", "regressor", "lgd_model")
# All other roles are shared, or the models would not be judged on the same terms.
_OWN_ROLES = (
    "prediction",
    "estimator",
    "estimator_features",
    "higher_is_safer",
    "features",
    "grade",
    "grade_order",
)


@dataclass(frozen=True)
class _Table:
    """A table, those of its rows that every model scores, its ``y``, and why rows are left out."""

    whole: Source
    common: Source
    y: Any
    cause: str = ""

    def notes(self, name: str) -> list[str]:
        """Say which rows are left out, if any are."""
        rows = f"{self.common.n_rows:,} of {count_of(self.whole.n_rows, 'row')}"
        note = f"The models are compared on the {rows} of {name} that all of them score."
        return [f"{note} {self.cause}"] if self.cause else []


def compare(
    models: Mapping[Any, Any],
    current: Any,
    reference: Any = None,
    *,
    champion: Hashable = None,
    y: Any = None,
    reference_y: Any = None,
    preset: str | None = None,
    thresholds: Mapping[str, Any] | None = None,
    checks: Sequence[Check] = (),
    title: str = "Model comparison",
    **settings: Any,
) -> Comparison:
    """Validate several models on the rows that all of them score, and compare them in pairs.

    Each challenger gets its difference from the champion with a paired interval: in Gini, AUC,
    the Brier score and log loss, or for a regression in MAE, RMSE and R². The intervals honour
    ``weight`` and ``client``. The checks of the data read all rows, so a model's own gaps count in
    its verdict.

    Parameters
    ----------
    models : mapping
        Two or more, under their names. Each is the name of a column of predictions, an estimator,
        or a mapping of the roles that are its own, such as
        ``{"prediction": "points", "higher_is_safer": True}``. Those can also be ``estimator``,
        ``estimator_features``, ``features``, ``grade`` and ``grade_order``.
    current : frame
        The sample to judge them on. None of them should have been fitted or tuned on it.
    reference : frame, optional
        As for ``validate``. An unfitted estimator is fitted on it.
    champion : str, optional
        The model that the others are compared with, by default the first.
    y, reference_y : array-like, optional
        The outcomes of the two samples, in place of ``target``.
    preset : {"pd_model", "regressor", "lgd_model"}, optional
        By default "pd_model" for a target of two classes, and "regressor" for amounts.
    thresholds : mapping, optional
        As for ``validate``.
    checks : sequence of Check, optional
        Checks to add to each model's report.
    title : str, default "Model comparison"
        The heading of the page.
    **settings
        The roles that the models share, such as ``target``, ``weight`` and ``client``, and other
        parameters of ``Suite``.

    Returns
    -------
    Comparison
        With each model's full report under its name.

    Examples
    --------
    >>> from skvalid import compare
    >>> from skvalid.datasets import make_credit_portfolio
    >>> loans = make_credit_portfolio(3_000)
    >>> models = compare({"old": "dti", "new": "pd"}, loans, target="default")
    >>> models.raise_unless_better("new", check="gini", margin=0.02)
    """
    own = _own_roles(models, settings)
    champion = next(iter(own)) if champion is None else str(champion)
    require_choice("champion", champion, tuple(own))
    each = [Roles.among(roles) for roles in own.values()]
    source, shared = open_source(current, y, None, Roles.among(settings), each)
    if source.n_rows == 0:
        raise InputError("The current sample is empty: it has no rows.")
    is_chosen, preset = preset is None, preset or _choose_preset(Sample(source, shared))
    if is_chosen and preset == "pd_model":
        # As in validate, the preset is then no sign of credit risk. One word serves all models.
        words = {positives_of(replace(shared, **roles)) for roles in own.values()}
        settings["positives"] = CREDIT if CREDIT in words else words.pop()
    require_choice("preset", preset, _PRESETS)
    binary = preset == "pd_model"
    asked = {check.label for check in checks}
    extra = [built_in.LogLoss(), built_in.PrAuc()] if binary else []
    checks = [*checks, *(check for check in extra if check.label not in asked)]
    # One model's output is neither a feature of another, nor a client id.
    outputs = {roles.get(name) for roles in own.values() for name in ("prediction", "grade")}
    shared = replace(
        shared, reserved=shared.reserved | {*outputs, *columns_of(settings.get("by"))} - {None}
    )
    if shared.client is None:
        shared = replace(shared, client=_find_client(source, shared, own) or False)

    before = (
        None
        if reference is None
        else open_source(reference, reference_y, None, Roles.among(settings), each)
    )
    suites, samples, references = {}, {}, {}
    for name, given in own.items():
        with _naming(name):
            roles = replace(shared, **given, without_default_grade=binary)
            parameters = settings | given | {"checks": checks, "title": f"{title}: {name}"}
            parameters["client"] = shared.client
            if roles.takes_all:
                roles = without_row_numbers(source, roles)
            if parameters.get("features") is not None:
                parameters["features"] = Sample(source, roles).features
            suites[name] = Suite(**preset_parameters(preset, thresholds, parameters))
            suites[name].check_params()
            if before:
                if estimators.needs_fitting(roles.estimator):
                    # The table keeps this fit, so the suite finds the same model there later.
                    fitted = suites[name].fit(before[0], reference_y).estimator_
                    roles = replace(roles, estimator=fitted)
                references[name] = Sample(before[0], replace(roles, target=before[1].target))
            samples[name] = Sample(source, roles)

    now = _common_rows(source, samples, y, binary=binary)
    # Narrowing one sample alone would look like drift.
    then = before and _common_rows(before[0], references, reference_y, binary=binary)
    notes = now.notes("the sample") + (then.notes("the reference") if then else [])
    reports = {}
    for name, suite in suites.items():
        with _naming(name):
            report = _report(copy.copy(suite), now, then)
        fits = suite.fitted_.whole.fits.values() if suite.__sklearn_is_fitted__() else ()
        is_found = settings.get("client") is None
        said = assumptions_of(report, samples[name].roles, found_client=is_found, fits=fits)
        reports[name] = report.with_header(assumptions=[*notes, *said])
    judged = {
        name: Sample(now.common, replace(one.roles, without_default_grade=False))
        for name, one in samples.items()
    }
    paired = [c for c in suites[champion].checks if c.measured or c.label in asked]
    with without_blas_threads():
        differences = {
            name: differences_of(
                [check for check in paired if judges_a_model(check)],
                (judged[champion], judged[name]),
                (reports[champion], reports[name]),
                len(own) - 1,
            )
            for name in own
            if name != champion
        }
    notes += drawing_notes(now.common)
    return Comparison(reports, title=title, champion=champion, differences=differences, notes=notes)


def _own_roles(models: Mapping[Any, Any], settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Check the arguments, and give each model's own roles."""
    known = Suite([]).get_params(deep=False).keys() - {"checks", "prediction", "estimator"}
    for name in settings.keys() - known:
        raise InputError(f"compare has no parameter {name!r}.{did_you_mean(name, known)}")
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError(
            "compare takes two or more models under their names, such as "
            "{'old': 'pd', 'new': estimator}."
        )
    own, allowed = {}, list(_OWN_ROLES)
    for name, model in by_text(models).items():
        if isinstance(model, list | tuple) or hasattr(model, "__array__"):
            raise InputError(
                f"The model {name!r} is given as values. Put them in the frame and pass the "
                "column's name."
            )
        role = "prediction" if isinstance(model, str | int) else "estimator"
        own[name] = roles = dict(model) if isinstance(model, Mapping) else {role: model}
        for role in roles.keys() - set(allowed):
            raise InputError(
                f"The model {name!r} cannot have a {role!r} of its own. It can have "
                f"{list_some(allowed, len(allowed))}."
            )
        if roles.get("prediction") is None and roles.get("estimator") is None:
            raise InputError(f"The model {name!r} needs a prediction or an estimator.")
    return own


def _choose_preset(sample: Sample) -> str:
    if sample.roles.target is None:
        raise InputError("compare needs outcomes: pass target= or y.")
    target = sample.column_of("target")
    found = sample.summary(ask.Frequent(target))
    if found.n_levels <= 2 and not found.has_fractions:
        return "pd_model"
    if plainly_holds_amounts(sample.source, target):
        return "regressor"
    raise InputError(
        f"The target, {describe(target)}, has {found.n_levels:,} distinct values, and compare "
        "takes two classes or amounts. Reduce it to two classes, or pass preset='regressor'."
    )


def _find_client(source: Source, shared: Roles, own: Mapping[str, Mapping[str, Any]]) -> Hashable:
    """Look for the client once, so that every interval rests on the same column."""
    inputs: set[Hashable] = set()
    for roles in own.values():
        inputs.update(named_inputs(roles.get("estimator")) or ())
        for role in ("features", "estimator_features"):
            inputs.update(() if roles.get(role) is None else as_columns(roles[role]))
    return find_client(source, replace(shared, reserved=shared.reserved | inputs))


def _common_rows(source: Source, samples: Mapping[str, Sample], y: Any, *, binary: bool) -> _Table:
    """Narrow a table to the rows that every model scores."""
    common, counts = source, []
    for name, sample in samples.items():
        with _naming(name):
            column = (sample.prediction if binary else sample.forecast).column
            own = source
            for kept in filter(None, [ask.Filled(column), default_grade(sample)]):
                own, common = own.where(kept), common.where(kept)
        if own.n_rows < source.n_rows:
            counts.append(f"{source.n_rows - own.n_rows:,} for {name!r}")
    if not counts:
        return _Table(source, source, y)
    lacking = "without a prediction" + (" or already in default" if binary else "")
    cause = f"Rows {lacking}: {list_some(counts, len(counts))}."
    if not common.n_rows:
        raise InputError(f"No row is scored by every model. {cause}")
    return _Table(source, common, y, cause)


def _report(suite: Suite, now: _Table, then: _Table | None) -> Report:
    """Judge a model on the common rows, and its data on all rows, so that its own gaps count."""
    if then:
        suite.fit(then.common, then.y)
    report = suite.evaluate(now.common, now.y)
    if now.common is now.whole:
        return report
    suite.set_params(checks=[c for c in suite.checks if question_of(c.spec.topic) == "data"])
    if then:
        suite.fit(then.whole, then.y)
    data = suite.evaluate(now.whole, now.y)
    answers = {key: one for key, one in data.answers.items() if key == "data"}
    answers |= {key: one for key, one in report.answers.items() if key != "data"}
    kept = ("default_limits", "samples", "segments", "by", "title", "fields", "versions")
    return Report(
        {**report, **data}.values(),
        answers=answers,
        skipped={name: why for name, why in report.skipped.items() if name not in data},
        skipped_titles=report.skipped_titles,
        **{name: getattr(report, name) for name in kept},
    )


@contextmanager
def _naming(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This happened with the model {model!r}.")
        raise
