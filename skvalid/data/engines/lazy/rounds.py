"""Let many checks wait for their summaries together, so that they share queries."""

import itertools
from collections import ChainMap, Counter
from collections.abc import Callable, Generator, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

from skvalid.data.engines.lazy.groups import Groups
from skvalid.data.engines.lazy.keys import Cell, Cut, Hashed, Value
from skvalid.data.engines.lazy.passes import Table
from skvalid.data.engines.lazy.probes import Grouped, Probe
from skvalid.exceptions import InputError
from skvalid.progress import with_progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# A plan yields the probes that it needs next, is sent their answers, and returns its outcome.
Plan: TypeAlias = Generator[Sequence[Probe], list[Groups], Outcome]


_Key: TypeAlias = tuple[Hashable, Table]


class _Waiting(BaseException):
    """Unwinds work until some plans have finished. No ``except Exception`` may stop it."""

    def __init__(self, plans: set[Hashable]) -> None:
        self.plans = plans


class Rounds:
    """The plans on a table and on its filtered views. Each round takes all a step further."""

    def __init__(self, table: Table) -> None:
        self._unfinished: dict[_Key, tuple[Plan[Any], Sequence[Probe]]] = {}
        self._outcomes: dict[Hashable, Any] = {}
        self._bulky: set[Hashable] = set()
        self._answers: dict[tuple[Probe, Table], Groups] = {}
        self._depth = 0
        # Enough for work that reads the columns one after another, a few summaries of each.
        self._most_starts = 50 + 5 * len(table.names)
        self._given_up = False

    def start(
        self, name: Hashable, table: Table, plan: Callable[[], Plan[Any]], *, bulky: bool = False
    ) -> None:
        """Have a plan join the rounds. A ``bulky`` outcome is kept only while work is waiting."""
        key = name, table
        if key not in self._outcomes and key not in self._unfinished:
            if bulky:
                self._bulky.add(key)
            self._advance(key, plan(), None)

    def outcome(self, name: Hashable, table: Table) -> Any:
        """Give what a started plan returned, or raise what it raised."""
        key = name, table
        while key in self._unfinished:
            if self._depth and self._given_up:
                raise InputError(
                    f"It was started {self._most_starts:,} times and still asks for new summaries. "
                    "On a lazy table, learn and measure start again after each pass, so they must "
                    "ask for the same things each time: no unseeded random numbers, no clock and "
                    "no counters. To read many columns, use sample.each."
                )
            if self._depth:
                raise _Waiting({key})
            self._run_round()
        outcome = self._outcomes[key]
        self._release()
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        return outcome

    def map(
        self,
        function: Callable[[Item], Outcome],
        items: Sequence[Item],
        progress: str | None = None,
    ) -> list[Outcome]:
        """Run each item until it has to wait, and again from its start when its plans are done.

        Only the outermost call runs rounds. An inner one makes its own caller wait instead.
        """
        done: dict[int, Outcome] = {}
        waiting: dict[int, set[Hashable]] = {place: set() for place in range(len(items))}
        starts: Counter[int] = Counter()
        failure: Exception | None = None
        label = f"{progress}, rounds of scans" if progress and not self._depth else None
        ticks = iter(with_progress(itertools.count(), None, label))
        self._depth += 1
        try:
            while True:
                for place in [p for p in waiting if self._unfinished.keys().isdisjoint(waiting[p])]:
                    starts[place] += 1
                    if self._depth == 1:
                        self._given_up = starts[place] > self._most_starts
                    try:
                        done[place] = function(items[place])
                        del waiting[place]
                    except _Waiting as wait:
                        waiting[place] = wait.plans
                    except Exception as error:
                        # As in a plain loop, the error of an earlier item would come first.
                        failure, waiting = error, {p: waiting[p] for p in waiting if p < place}
                        break
                if not waiting:
                    break
                if self._depth > 1:
                    raise _Waiting(set().union(*waiting.values()))
                next(ticks)
                self._run_round()
        finally:
            self._depth -= 1
            self._release()
        if failure is not None:
            raise failure
        return [done[place] for place in range(len(items))]

    def _run_round(self) -> None:
        # Cheap probes go first. Their answers often lead to costly ones that can share a query.
        needs = {
            key: [probe for probe in probes if (probe, key[1]) not in self._answers]
            for key, (_, probes) in self._unfinished.items()
        }
        turns = {key: max(map(_turn, probes), default=0) for key, probes in needs.items()}
        first = min(turns.values())
        due = [key for key, turn in turns.items() if turn == first]
        asked: dict[Table, list[Probe]] = {}
        for key in due:
            asked.setdefault(key[1], []).extend(needs[key])
        fresh = {
            (probe, table): groups
            for table, probes in asked.items()
            for probe, groups in table.run(probes).items()
        }
        self._answers |= {key: groups for key, groups in fresh.items() if not _is_bulky(key[0])}
        known = ChainMap(fresh, self._answers)
        for key in due:
            plan, waited_for = self._unfinished.pop(key)
            self._advance(key, plan, [known[probe, key[1]] for probe in waited_for])

    def _advance(self, key: _Key, plan: Plan[Any], answers: Any) -> None:
        try:
            probes = plan.send(answers)
            while all((probe, key[1]) in self._answers for probe in probes):
                probes = plan.send([self._answers[probe, key[1]] for probe in probes])
            self._unfinished[key] = plan, probes
        except StopIteration as finished:
            self._outcomes[key] = finished.value
        except Exception as error:
            self._outcomes[key] = error

    def _release(self) -> None:
        if not self._depth:
            for key in self._bulky & self._outcomes.keys():
                del self._outcomes[key]


def _turn(probe: Probe) -> int:
    """Order the probes so that those which can share a query are waiting at the same time.

    Those without groups lead, and those with one plain key follow. Then come grids and counts by
    value or by several keys, then the bins that are fitted from those, and last the hashes of whole
    rows, on which no other work depends.
    """
    keys = getattr(probe, "keys", ())
    if probe.hashes_rows:
        return 3
    if not keys:
        return -1
    if any(isinstance(key, Cut) for key in keys):
        return 2
    return int(len(keys) > 1 or any(isinstance(key, Cell | Value) for key in keys))


def _is_bulky(probe: Probe) -> bool:
    return isinstance(probe, Grouped) and any(
        isinstance(key, Cell | Value | Hashed) for key in probe.keys
    )
