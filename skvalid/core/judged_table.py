"""A table whose rows are each judged: by feature, grade, period or pair."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from skvalid.caching import cached_property
from skvalid.core.measurement import Measurement
from skvalid.core.policy import UNJUDGED, Evidence, Policy, Verdict, p_value_of, value_of
from skvalid.results import Light
from skvalid.stats.arrays import Mask
from skvalid.stats.intervals import ALPHA, Estimate


def evidence_columns(rows: Sequence[Evidence]) -> dict[str, list[Any]]:
    """Give a table's ``value`` column, and ``low``, ``high`` and ``p_value`` where they apply."""
    columns = {"value": [value_of(row) for row in rows]}
    if any(isinstance(row, Estimate) for row in rows):
        ends = [row.bounds(ALPHA) if isinstance(row, Estimate) else (math.nan,) * 2 for row in rows]
        columns |= {"low": [low for low, _ in ends], "high": [high for _, high in ends]}
    p_values = list(map(p_value_of, rows))
    if any(p is not None for p in p_values):
        columns["p_value"] = [math.nan if p is None else p for p in p_values]
    return columns


class Worst(NamedTuple):
    """A table's worst row. Its interval is corrected for multiple comparisons."""

    place: int
    evidence: Evidence


@dataclass(frozen=True)
class JudgedTable:
    """A table in which each row has a value and a verdict. Together they give the table's verdict.

    Parameters
    ----------
    policy : Policy
        The thresholds.
    keys : mapping
        The columns that name the rows, such as ``{"grade": ["A", "B"]}``.
    evidence : sequence
        The value of each row: a float, an ``Estimate`` or a ``Significance``.
    verdicts : sequence of Verdict
        The verdict on each row.
    not_judged : mapping
        The parts that have no value, each with its reason. If there are any, the table cannot be
        green.

    Examples
    --------
    Inside a check's ``measure``, pass ``self.policy`` and return ``table.measurement()``.

    >>> from skvalid import checks
    >>> policy = checks.Gini(thresholds=(0.6, 0.4)).policy
    >>> table = checks.JudgedTable.of(policy, {"product": ["card", "loan"]}, [0.65, 0.5])
    >>> print(*table.lights)
    green yellow
    >>> print(table.measurement().value, table.verdict.light)
    0.5 yellow
    """

    policy: Policy
    keys: Mapping[str, Sequence[Any]]
    evidence: Sequence[Evidence]
    verdicts: Sequence[Verdict]
    not_judged: Mapping[Hashable, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        policy: Policy,
        keys: Mapping[str, Sequence[Any]],
        evidence: Sequence[Evidence],
        not_judged: Mapping[Hashable, str] | None = None,
    ) -> "JudgedTable":
        """Judge the rows together, and correct ``conclusive`` for multiple comparisons."""
        return cls(policy, keys, evidence, policy.verdicts(evidence), not_judged or {})

    @property
    def lights(self) -> list[Light | None] | None:
        """Each row's light, for a figure, or ``None`` if no row has one."""
        lights = [verdict.light for verdict in self.verdicts]
        return lights if any(lights) else None

    @property
    def light_columns(self) -> dict[str, list[Any]]:
        """The columns ``light``, ``conclusive`` and ``alarm``, if any row has a light."""
        conclusive = [bool(verdict.conclusive) for verdict in self.verdicts]
        alarms = [verdict.alarm for verdict in self.verdicts]
        return (
            {"light": self.lights, "conclusive": conclusive, "alarm": alarms} if self.lights else {}
        )

    @property
    def reported(self) -> list[Evidence]:
        """The evidence to show. The worst row has the same interval as in the message."""
        rows = list(self.evidence)
        if self.worst:
            rows[self.worst.place] = self.worst.evidence
        return rows

    @property
    def columns(self) -> dict[str, list[Any]]:
        """The columns of the evidence and of the lights."""
        return evidence_columns(self.reported) | self.light_columns

    @property
    def verdict(self) -> Verdict:
        """The verdict on the whole table."""
        gaps = [UNJUDGED] if self.not_judged and self.policy.thresholds else []
        return Verdict.combine([*self.verdicts, *gaps])

    @cached_property
    def worst(self) -> Worst | None:
        """The worst row, or ``None`` if no row has a value."""
        found = self.policy.worst(self.evidence)
        return Worst(*found) if found else None

    def take(self, rows: slice) -> "JudgedTable":
        """Keep some rows, with the verdicts that they have in the whole table."""
        keys = {name: labels[rows] for name, labels in self.keys.items()}
        return replace(self, keys=keys, evidence=self.evidence[rows], verdicts=self.verdicts[rows])

    def hiding(self, shown: Mask | None) -> "JudgedTable":
        """Blank the rows of too few clients. An alarm that noise cannot explain keeps its light.

        Parameters
        ----------
        shown : ndarray of bool
            Whether each row may be shown, as ``GroupSums.shown`` gives it.

        Returns
        -------
        JudgedTable
        """
        if shown is None or shown.all():
            return self
        evidence, verdicts = list(self.evidence), list(self.verdicts)
        for row in np.flatnonzero(~shown).tolist():
            evidence[row] = math.nan
            if not (verdicts[row].alarm or Light.GREEN).is_alarm:
                verdicts[row] = Verdict()
        return replace(self, evidence=evidence, verdicts=verdicts)

    def measurement(self, **fields: Any) -> Measurement:
        """Report the value of the worst row, with the verdict on the whole table.

        ``fields`` are those of ``Measurement``, and replace what the table would give.
        """
        derived: dict[str, Any] = {
            "table": {**self.keys, **self.columns},
            "keys": list(self.keys),
            "verdict": self.verdict,
            "not_judged": self.not_judged,
        }
        if self.worst:
            own = self.verdicts[self.worst.place]
            # A green table is only as certain as its least certain row.
            all_green = own.light == self.verdict.light == Light.GREEN
            derived |= {"value": self.worst.evidence, "own_verdict": None if all_green else own}
        return Measurement(**derived | fields)
