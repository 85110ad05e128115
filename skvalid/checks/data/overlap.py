"""Does the current sample repeat its own rows, or those of the reference?"""

import contextlib
import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from skvalid.core import Measurement, Spec, Thresholds, UsesDate, Verdict
from skvalid.core.parameters import role
from skvalid.core.spec import FAULT_SCALE, OF_FEATURES, in_presets
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.engines.memory.source import MemorySource
from skvalid.data.limits import as_columns
from skvalid.data.roles import Attached, Features
from skvalid.exceptions import InputError
from skvalid.results import Light
from skvalid.results.formatting import percent
from skvalid.stats.intervals import ALPHA, Estimate, Interval, difference, proportion
from skvalid.stats.summaries.sketches import RowSketch
from skvalid.storable import storable

_KEPT_HASHES = 1_024
# These are not kept, so there can be more of them.
_READ_HASHES = 16_384
# A shorter table may well be one of totals, which repeats by design.
_FEWEST_ROWS = 50
# Rows cannot be told apart if more than this share is equal by coincidence.
_MOST_CHANCE = 0.2
# A row that occurs more often is a kind of account, such as a dormant one, and no copy.
_MOST_COPIES = 10
# Below this share, it does not matter whether equal rows are copies.
_NOTABLE = 0.02
# A comparison that could miss a larger share of copies says nothing.
_MOST_UNSEEN = 0.05


@storable("kept_rows")
@dataclass(frozen=True, eq=False)
class KeptRows:
    """Sketches of the reference by their columns, the widest first, and its first and last day.

    ``sketches`` are the engine's own. The ``portable`` ones rest on a share, ``drawn``, of it.
    They are too small to show one row with many copies, which ``repeated_share`` allows for.
    """

    sketches: dict[tuple[Hashable, ...], RowSketch]
    dates: tuple[str, str] | None
    portable: dict[tuple[Hashable, ...], RowSketch] = field(default_factory=dict)
    drawn: float = 1.0
    repeated_share: float | None = None

    def usual_repeats(self, sample: Sample) -> float:
        """Give the share of the reference's rows that repeat another, in a sample's columns."""
        if self.repeated_share is not None and sample.source.has(sample.roles.target):
            return self.repeated_share
        return max(self.repeated_share or 0, own.repeated_share if (own := _widest(self)) else 0.0)


@dataclass(frozen=True)
class _Part:
    """A share of equal rows, what is left of it beyond chance if that is known, and a clause."""

    share: float = math.nan
    excess: Estimate | None = None
    remark: str = ""


@in_presets(*OF_FEATURES, "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class SampleOverlap(UsesDate):
    """The share of rows that duplicate another row of the sample, or a row of the reference.

    The value is the larger of the two shares, minus the share that could be equal by chance or that
    the reference repeats too. There
    is no light if the columns are too few, or have too few distinct values, to distinguish rows.
    ``details`` has the unadjusted ``duplicate_share`` and ``shared_share``. It also has
    ``dates_overlap``, which never raises an alarm.

    Rows are compared with the reference on all of its columns except the target. If the current
    sample lacks any of those columns, rows are compared on the features, the prediction, the date
    and the client. The check stores about 1,024 row hashes, which do not depend on the engine, the
    width of the floats or the type of the dates. If the rows cannot be compared, the light is not
    green, and ``details["not_compared"]`` says why.

    Examples
    --------
    Of the 2,500 current rows, 1,000 are also in the reference.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> reference, current = loans.iloc[:3_500], loans.iloc[2_500:]
    >>> result = checks.SampleOverlap(target="default").fit(reference).evaluate(current)
    >>> print(result.light)
    red
    """

    requests = "own rows"
    spec = Spec(
        title="Sample overlap",
        formula="The share of rows that copy another row or one of the reference, beyond chance",
        reading="Duplicate rows make a sample look larger than it is. Rows shared with the "
        "reference make the model look better and more stable than it is.",
        needs=(),
        reference="optional",
        weighted=False,
        percent_details=("duplicate_share", "shared_share", "reference_duplicate_share"),
        **FAULT_SCALE,
    )
    thresholds: Thresholds = (0.05, 0.2)
    target: Hashable = role()
    features: Features | None = role()

    def learn(self, sample: Sample) -> KeptRows:
        roles = sample.roles
        every = tuple(column for column in _columns(sample) if column != roles.target)
        listed = [] if roles.features is None else as_columns(roles.features)
        used = {*listed, roles.prediction, roles.date, roles.client}
        narrow = tuple(column for column in every if column in used)
        choices = [columns for columns in dict.fromkeys([every, narrow]) if columns]
        source = sample.source

        def sketches(*, portable: bool) -> dict[tuple[Hashable, ...], RowSketch]:
            found = sample.each(lambda c: _sketch(sample, c, _KEPT_HASHES, portable), choices)
            return {columns: one.compact() for columns, one in zip(choices, found, strict=True)}

        in_memory, portable = isinstance(source, MemorySource), {}
        # Each segment of a lazy table would take a pass of its own.
        if in_memory or source.whole is source:
            with contextlib.suppress(InputError):
                portable = sketches(portable=True)
        # Asked for together, so that a lazy table is hashed in one scan.
        parts: list[Callable[[], Any]] = [
            lambda: {} if in_memory else sketches(portable=False),
            partial(_whole_rows, sample),
        ]
        own, whole = sample.each(operator.call, parts)
        repeats = whole.repeated_share if whole.rows else 0.0
        return KeptRows(own, _dates(sample), portable, source.drawn_share, repeats)

    def measure(self, sample: Sample) -> Measurement:
        kept: KeptRows | None = self.learned
        parts = [partial(_duplicates, sample, kept), partial(_shared, sample, kept)]
        duplicates, shared = sample.each(operator.call, parts)
        dates_overlap, remark, usual = None, "", kept and kept.usual_repeats(sample)
        if kept and (before := kept.dates) and (now := _dates(sample)):
            first, last = max(before[0], now[0]), min(before[1], now[1])
            dates_overlap = first <= last
            remark = f"both samples cover {first} to {last}" if dates_overlap else ""
        measurement = Measurement(
            subject="The share of copied rows",
            remarks=[shared.remark, duplicates.remark, remark],
            details={
                "duplicate_share": duplicates.share,
                "shared_share": shared.share,
                "dates_overlap": dates_overlap,
                **({"reference_duplicate_share": usual} if usual else {}),
                **({"not_compared": shared.remark} if kept and shared.excess is None else {}),
            },
        )
        judged = [part.excess for part in (duplicates, shared) if part.excess is not None]
        worst = max(judged, key=lambda excess: excess.value, default=Estimate(0.0))
        is_counts = sample.weight is not None and not sample.weight.sampling
        is_open = duplicates.excess is None and worst.value < _NOTABLE
        if is_counts or is_open or sample.source.n_rows < _FEWEST_ROWS:
            measurement.value, measurement.verdict = 0.0, Verdict()
            measurement.statement = "Copied rows cannot be told from rows that are equal by chance"
        elif kept and shared.excess is None and self.policy.light(worst.value) == Light.GREEN:
            measurement.value, measurement.verdict = worst.value, Verdict()
            measurement.statement = shared.remark[0].upper() + shared.remark[1:]
            measurement.remarks = [duplicates.remark, remark]
        else:
            measurement.value = worst
        return measurement


def _columns(sample: Sample) -> list[Hashable]:
    counts = Counter(sample.source.columns)
    return [name for name, count in counts.items() if count == 1 and not isinstance(name, Attached)]


def _sketch(
    sample: Sample,
    columns: tuple[Hashable, ...],
    hashes: float,
    portable: bool = False,
    most: float = 1.0,
) -> RowSketch:
    if portable and any(map(sample.source.session_zone, columns)):
        raise InputError("The engine reads these dates in its own time zone.")
    # The share is that of the whole table, so that segments are hashed in one pass.
    whole, date = sample.source.whole, (sample.roles.date, sample.roles.date_format)
    share = min(hashes / whole.n_rows / (whole.drawn_share if portable else 1.0), most)
    return sample.summary(ask.Sketch(columns, share, portable, date if portable else (None, None)))


def _dates(sample: Sample) -> tuple[str, str] | None:
    if sample.roles.date is None:
        return None
    return sample.summary(ask.DateRange(sample.column_of("date"), sample.roles.date_format))


def _comparable(
    sample: Sample, kept: KeptRows, columns: tuple[Hashable, ...]
) -> tuple[RowSketch, RowSketch] | None:
    """Hash the sample as the reference was: portably, unless only the engine sees all rows."""
    ways = (False, kept.sketches), (True, kept.portable)
    for portable, sketches in ways[:: -1 if kept.drawn == sample.source.drawn_share == 1 else 1]:
        if before := sketches.get(columns):
            with contextlib.suppress(InputError):
                now = _sketch(sample, columns, _READ_HASHES, portable, before.share)
                # A suite of format version 1 does not say which types it hashed.
                if before.method in (now.method, now.method.partition(" of ")[0]):
                    return before, now
    return None


def _shared(sample: Sample, kept: KeptRows | None) -> _Part:
    if kept is None:
        return _Part()
    present, unknown = set(_columns(sample)), "rows were not compared with the reference"
    columns = next((one for one in kept.sketches or kept.portable if present.issuperset(one)), None)
    if columns is None:
        return _Part(remark=f"{unknown}, which has other columns")
    if (pair := _comparable(sample, kept, columns)) is None:
        return _Part(remark=f"{unknown}, which was read by another engine or has other types")
    before, now = pair
    drawn = kept.drawn if before.method == "portable" else 1.0
    if not (now.rows and before.rows):
        return _Part(remark=f"{unknown}, which has too few distinct rows")
    anywhere, once = (count / now.rows for count in now.matches(before))
    anywhere = min(anywhere / drawn, 1.0)
    remark = f"{percent(anywhere)} of the rows are also in the reference"
    # Good and Turing's estimate of how often a new row equals one that the reference has once.
    chance = 2 * before.occurring(2) / before.rows
    # A sketch of few distinct rows may miss the common ones, which the reference's own count saw.
    repeats = max(1 - before.occurring(1) / before.rows, kept.repeated_share or 0)
    if chance > _MOST_CHANCE or repeats > 0.5:
        return _Part(remark=f"{unknown}, in which many are equal by chance")
    # Twice that, since a population that has moved can meet the reference's rows more often.
    excess = proportion(once, len(now.counts)).map(
        lambda share: min(max(share / drawn - 2 * chance, 0.0), 1.0)
    )
    low, high = excess.bounds(ALPHA)
    if drawn < 1 and low < _NOTABLE and high > _MOST_UNSEEN:
        return _Part(remark=f"{unknown}, of which too few rows were kept for another engine")
    return _Part(anywhere, excess, remark if anywhere else "")


def _widest(kept: KeptRows) -> RowSketch | None:
    sketches = (kept.sketches or kept.portable).values()
    return next((sketch for sketch in sketches if sketch.rows), None)


def _with_target(sample: Sample) -> tuple[Hashable, ...]:
    target = sample.roles.target
    return (*_columns(sample), *([target] if isinstance(target, Attached) else []))


def _whole_rows(sample: Sample) -> RowSketch:
    # In the order of the sample's digest, so that a lazy table often hashes once for both.
    return _sketch(sample, tuple(sorted(_with_target(sample), key=str)), _READ_HASHES)


def _duplicates(sample: Sample, kept: KeptRows | None) -> _Part:
    rows, columns = _whole_rows(sample), _with_target(sample)
    if not rows.rows:
        return _Part()
    share, size = rows.repeated_share, len(rows.counts)
    remark = f"{percent(share)} of the rows repeat another" if share else ""
    if share < _NOTABLE:
        return _Part(share, proportion(share, size), remark)
    is_dated = sample.roles.date is not None or any(sample.each(sample.source.holds_dates, columns))
    if (
        kept
        and (before := _widest(kept))
        and before.rows >= _FEWEST_ROWS
        and (is_dated or not sample.client)
    ):
        # Rows that are equal by chance grow with the size of a sample, at most in proportion.
        growth = max(rows.rows / rows.share / (before.rows / before.share), 1.0)
        usual = proportion(kept.usual_repeats(sample), len(before.counts))
        excess = difference(proportion(share, size), usual.map(lambda own: min(own * growth, 1.0)))
        if usual.value * growth <= _MOST_CHANCE:
            remark += f", against {percent(usual.value)} in the reference"
            return _Part(share, excess.map(lambda gap: max(gap, 0.0)), remark)
    if is_dated and _are_detailed(sample, columns, size):
        copies = (rows.counts[rows.counts <= _MOST_COPIES] - 1).sum()
        return _Part(share, proportion(float(copies / rows.rows), size), remark)
    pairs = rows.occurring(2)
    value = (pairs - rows.pairs_by_chance(ALPHA)) / rows.rows
    # Without dates, the snapshots of a client whose features are fixed are equal too.
    if (sample.client is not None and not is_dated) or value < _NOTABLE:
        return _Part(share, None, remark)

    def limits(alpha: float) -> Interval:
        low, _ = proportion(pairs / rows.rows, size).bounds(alpha)
        low -= rows.pairs_by_chance(min(alpha, ALPHA)) / rows.rows
        return max(low, 0.0), proportion(share, size).bounds(alpha)[1]

    return _Part(share, Estimate(value, limits), remark)


def _are_detailed(sample: Sample, columns: tuple[Hashable, ...], distinct: int) -> bool:
    """Tell whether each third of the columns alone tells the rows apart, as all of them do.

    Rows that agree in all three then do not agree by coincidence. Halves would not do: a score
    tells rows apart just as well as the few coarse features that it is made from.
    """
    thirds = [columns[start::3] for start in range(3)]
    if not all(thirds):
        return False
    sketches = sample.each(lambda third: _sketch(sample, third, _READ_HASHES), thirds)
    return all(len(sketch.counts) >= 0.9 * distinct for sketch in sketches)
