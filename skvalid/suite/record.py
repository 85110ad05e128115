"""What a report records about its samples: facts, assumptions, unused roles and warnings."""

import contextlib
import math
import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

from sklearn.exceptions import NotFittedError

from skvalid.checks import Check, PredictionShift
from skvalid.core.counting import Terms
from skvalid.core.fitted import Fitted
from skvalid.core.spec import Settings
from skvalid.data import Roles, Sample, terms
from skvalid.data import requests as ask
from skvalid.data.adapters import named_inputs
from skvalid.data.estimators import needs_fitting
from skvalid.data.limits import as_columns
from skvalid.data.outcome_rows import with_known_outcomes
from skvalid.data.outliers import outlier_in
from skvalid.data.predictions import has_scores_to_cut, holds_counts, predicts_numbers
from skvalid.data.roles import SUITE_ROLES, describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.results import Ground, Light, Report, SampleRecord
from skvalid.results.formatting import count_of, format_value, list_some, percent
from skvalid.stats.disclosure import roughly
from skvalid.stats.summaries.censoring import DEFAULT

# A client is too large if it holds this share of the rows, and this many times the usual number.
_LARGE_SHARE, _TIMES_USUAL = 0.1, 50


def expected_digest(source: Source, roles: Roles, read: Iterable[Hashable]) -> ask.Digest:
    """Choose the columns that identify a sample, and let the engine hash them with other work."""
    given = roles.target, roles.weight, roles.duration, roles.event
    columns = sorted({*read, *(name for name in given if source.has(name))}, key=str)
    source.expect_request(request := ask.Digest(tuple(columns)))
    return request


def record_of(source: Source, roles: Roles, digest: ask.Digest) -> SampleRecord:
    """Describe a sample. A role that cannot be read is for its checks to report."""
    sample, columns = Sample(source, roles), digest.columns

    def defaults() -> int | None:
        with contextlib.suppress(InputError):
            has_events = roles.event is not None and roles.duration is not None
            outcome = (
                ask.Outcome(sample.column_of("event"), DEFAULT) if has_events else sample.outcome
            )
            return int(sample.summary(ask.Sums((terms.first,), (outcome,))).totals.sum())
        return None

    def dates() -> Sequence[str | None]:
        with contextlib.suppress(InputError):
            if days := sample.summary(ask.DateRange(sample.column_of("date"), roles.date_format)):
                return days
        return None, None

    parts: list[Callable[[], Any]] = [defaults, dates, lambda: sample.summary(digest)]
    positives, (first, last), fingerprint = source.map(operator.call, parts)
    return SampleRecord(source.n_rows, positives, first, last, list(map(str, columns)), fingerprint)


def assumptions_of(
    report: Report,
    roles: Roles,
    *,
    found_client: bool,
    unused: Sequence[str] = (),
    owner: str = "preset",
    at_default: Collection[str] = (),
    segments: Sequence[Report] = (),
    fits: Iterable[Fitted] = (),
) -> list[str]:
    """Say which rows were taken to belong together, and which rows and roles did not count."""
    said = (
        [f"No check of this {owner} uses {list_some(list(unused), len(unused))}."] if unused else []
    )
    ours = [
        name for name in ("feature_psi", "psi_by_period") if name in report and name in at_default
    ]
    if ours and "psi" in report and "psi" not in at_default:
        said.append(f"The custom limits of psi do not apply to {list_some(ours)}.")
    read = report.samples["current"].columns
    said += [
        f"The {describe(name)} only numbers the rows, so it is not taken for a feature."
        for name in roles.row_numbers
        if str(name) not in read
    ]
    if blank := sum(all(math.isnan(r.value) for r in part.values()) for part in segments if part):
        said.append(f"Of {count_of(len(segments), 'segment')}, {blank} could not be judged.")
    if roles.weight is not None and any(fit.model and fit.model.ignored_weights for fit in fits):
        said.append("The model takes no weights, so it was fitted on the reference without them.")
    if "client" not in roles.named:
        if any(result.interval or result.p_value is not None for result in report.values()):
            remedy = " If a client has several rows, pass client=." if found_client else ""
            said.append(f"Each row was taken for a different client.{remedy}")
    elif found_client:
        said.append(
            f"The {describe(roles.client)} looks like a client id, so intervals and tests allow "
            "for several rows of one client. Pass client=False if rows are independent."
        )
    else:
        said.append(f"Intervals and tests allow for several rows of one client ({roles.client}).")
    if any("untested_horizons" in result.details for result in report.values()):
        alike, remedy = " of the same vintage", ""
        if roles.date is None:
            alike, remedy = "", " If the vintages differ in other ways, pass date=."
        said.append(
            f"Horizons are in the unit of {describe(roles.duration)}. A loan that is still open is "
            f"taken to go on like other loans{alike} with a similar PD.{remedy}"
        )
    details = [result.details for result in report.values()]
    for prefix, rows in (("", "rows"), ("reference_", "rows of the reference")):
        day = next((one[f"{prefix}as_of"] for one in details if f"{prefix}as_of" in one), None)
        for note, which in (
            ("undated", "have no date, so that their outcome window is unknown"),
            (
                "open_windows",
                f"have an outcome window of {roles.horizon} months that is still open on {day}",
            ),
            ("default_grade", "are already in default, with a PD of 1"),
        ):
            if count := max((one.get(prefix + note, 0) for one in details), default=0):
                said.append(f"The checks on outcomes leave out the {count:,} {rows} that {which}.")
    return said


def unused_roles(ran: Sequence[Check], sample: Sample, defaults: Settings) -> list[str]:
    """Name the roles that were given, and that none of the checks which ran makes use of."""
    used, roles = {"n_jobs", "positives", "reference_is_training"}, sample.roles
    for check in ran:
        own = check.own_roles()
        shadowed = {name for name in own.named if own.named[name] != roles.named.get(name)}
        used |= check.roles_used(own.over(roles)) - shadowed
    if any("prediction" in c.needs for c in ran) and all(c.target_kind != "amounts" for c in ran):
        used.add("higher_is_safer")
    used.add("edges")
    if roles.cutoff is not None and roles.group is None:
        # The share of rows past a cut-off is watched for amounts too.
        is_watched = any(isinstance(check, PredictionShift) for check in ran)
        applies = predicts_numbers if is_watched else has_scores_to_cut
        with contextlib.suppress(InputError, NotFittedError):
            used -= set() if applies(sample) else {"cutoff"}
    given = {name: getattr(roles, name) for name in SUITE_ROLES if name not in used}
    return _unused_edges(ran, sample) + [
        name
        for name, value in given.items()
        if value is not None
        and value is not False
        and not (name in defaults and value == defaults[name])
    ]


def _unused_edges(ran: Sequence[Check], sample: Sample) -> list[str]:
    roles = sample.roles
    read = {roles.prediction, *roles.reserved}
    takes = (
        {"features", "edges"}
        if roles.features is not None or roles.estimator is not None
        else {"features"}
    )
    if any(takes <= check.role_names for check in ran if "features" in check.needs):
        given = named_inputs(roles.estimator) if roles.features is None else roles.features
        read |= set(
            sample.source.columns if given is None or str(given) == "all" else as_columns(given)
        )
    unread = [name for name in map(str, roles.edges or ()) if name not in map(str, read)]
    if len(unread) == len(roles.edges or ()):
        return ["edges"] if unread else []
    return [f"the edges of {name}" for name in unread]


def data_warnings(sample: Sample, preset: str | None) -> list[tuple[str, Ground]]:
    """Give each warning with the answer that it belongs to."""
    found: list[tuple[str, Ground]] = []
    # The checks themselves report a column that cannot be read.
    with contextlib.suppress(InputError):
        found += _large_client(sample)
        if preset in ("regressor", "lgd_model"):
            known = with_known_outcomes(sample)
            found += _outlier(known, known.actual)
            found += [] if needs_fitting(known.roles.estimator) else _outlier(known, known.forecast)
    return found


def _large_client(sample: Sample) -> Iterator[tuple[str, Ground]]:
    if sample.client is None:
        return
    parts = sample.summary(ask.ByClient(ask.Sums((), ()), sample.client))
    share = float(parts.weight.max(initial=0) / max(parts.weight.sum(), 1))
    if share >= max(_LARGE_SHARE, _TIMES_USUAL / max(len(parts.weight), 1)):
        reason = (
            f"one client holds {percent(share, 2)} of the rows, which widens every "
            f"interval, so if that value of {sample.client} stands for an unknown client, set it "
            "to missing"
        )
        yield "data", Ground(None, Light.YELLOW, Light.YELLOW, reason)


def _outlier(sample: Sample, number: ask.Number) -> Iterator[tuple[str, Ground]]:
    if found := outlier_in(sample, column := number.column):
        others = Sample(sample.source.where(found.others), sample.roles)
        usual = " and ".join(map(format_value, others.inner_range(others.distribution(column))))
        reason = (
            f"the column {column} has an outlier, {roughly(found.value)}, where nearly all "
            f"values lie between {usual}"
        )
        if not found.is_far:
            yield "data", Ground(None, Light.GREEN, Light.GREEN, reason)
            return
        yield "data", Ground(None, Light.YELLOW, Light.YELLOW, reason)
        undecided = Ground.unjudged(None, f"an outlier in {column} decides these figures")
        yield from ((question, undecided) for question in ("calibration", "accuracy"))


def hints_on(report: Report, terms: Terms, sample: Sample) -> Iterator[str]:
    """Tell the programmer which role would settle a doubt."""
    change = report.get("performance_change")
    if terms.training == "suspected" and change and change.alarm and change.alarm.is_alarm:
        yield (
            "The model does worse than on the reference, which looks like its training rows. Pass "
            "reference_is_training=True if it is, or False if those rows were held out."
        )
    if sample.roles.exposure is not None and holds_counts(sample):
        yield (
            "exposure= is an amount at risk, and the target holds counts. For the time that each "
            "row was observed, pass the count per unit of time as the target and the time as "
            "weight=."
        )
