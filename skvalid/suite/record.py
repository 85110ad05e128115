"""What identifies a validated sample, and how its rows were read."""

import contextlib
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

from skvalid.data import Roles, Sample, terms
from skvalid.data import requests as ask
from skvalid.data.roles import describe
from skvalid.data.source import Source
from skvalid.exceptions import InputError
from skvalid.results import Report, SampleRecord
from skvalid.results.formatting import list_some
from skvalid.stats.summaries.censoring import DEFAULT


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
    positives, (first, last), fingerprint = source.map(lambda part: part(), parts)
    return SampleRecord(source.n_rows, positives, first, last, list(map(str, columns)), fingerprint)


def assumptions_of(
    report: Report,
    roles: Roles,
    *,
    found_client: bool,
    unused: Sequence[str] = (),
    owner: str = "preset",
    at_default: Collection[str] = (),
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
