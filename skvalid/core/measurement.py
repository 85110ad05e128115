"""What a check measured: one value, or a table whose rows are judged together."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skvalid.caching import cached_property
from skvalid.core.policy import UNJUDGED, Evidence, Policy, Verdict, p_value_of, value_of
from skvalid.results import Chart, Light
from skvalid.results.formatting import (
    HUNDREDTHS,
    P_VALUE,
    format_value,
    list_some,
    noise_clause,
)
from skvalid.stats.arrays import Mask
from skvalid.stats.intervals import ALPHA, Estimate, Significance


@dataclass(kw_only=True)
class Measurement:
    """What a check's ``measure`` returns. The base class adds the light and writes the message.

    Parameters
    ----------
    value : float, Estimate or Significance
        A float is an exact fact about the data, so its light is always conclusive. Use an
        ``Estimate`` for anything with sampling error, and a ``Significance`` for a test. Omit the
        value if the check only describes the data.
    n_rows : int, optional
        The number of rows used, if not all. The other rows are reported as left out.
    subject : str, optional
        What the value is, in place of the check's title: "<subject> is 40.6%".
    statement : str, optional
        The opening of the message, in place of the value and its comparison with the thresholds.
    remarks : sequence of str
        Further clauses of the message.
    dropped_because : str
        Why rows were left out, completing "3 rows were left out ...".
    table : mapping or DataFrame, optional
        Columns by name.
    percent : sequence of str, optional
        The table's columns to show as percentages. By default those with a usual name, such as
        ``share`` or ``default_rate``, and ``value``, ``low`` and ``high`` if the check's unit is
        ``"%"``.
    points : sequence of str
        The table's columns that hold gaps between percentages, to show in percentage points.
    keys : sequence of str, optional
        The table's columns that name its rows. By default those with a usual name, such as
        ``feature``, ``grade`` or ``period``.
    not_judged : mapping
        The parts, such as features, that could not be judged, each with its reason.
    details : mapping
        Additional values, as plain data such as numbers and text.
    chart : Plot, Heatmap or Panels, optional
        The figure.
    verdict : Verdict, optional
        Replaces the verdict that the thresholds give the value, for example with that of the worst
        row of a table.
    own_verdict : Verdict, optional
        The verdict on the value alone. The message uses it if ``verdict`` also covers other rows.
    p_value : float, optional
        Replaces the p-value of ``value``.

    Examples
    --------
    See ``Check`` for a complete check.

    >>> from skvalid import checks
    >>> measurement = checks.Measurement(value=0.02, n_rows=1_000, details={"n_late": 20})
    >>> measurement.value, measurement.details
    (0.02, {'n_late': 20})
    """

    value: Evidence = math.nan
    n_rows: int | None = None
    subject: str | None = None
    statement: str | None = None
    remarks: Sequence[str] = ()
    dropped_because: str = "for lack of a value"
    table: Mapping[str, Any] | pd.DataFrame = field(default_factory=dict)
    percent: Sequence[str] | None = None
    points: Sequence[str] = ()
    keys: Sequence[str] = ()
    not_judged: Mapping[Hashable, str] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    chart: Chart | None = None
    verdict: Verdict | None = None
    own_verdict: Verdict | None = None
    p_value: float | None = None


def value_shares(unit: str) -> tuple[str, ...]:
    """Name the columns that are percentages if the check's value is one."""
    return ("value", "low", "high") if unit in HUNDREDTHS else ()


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


def portfolio_and_pools(
    policy: Policy,
    overall: Significance,
    overall_gap: str,
    pools: Mapping[Hashable, Significance],
    pool_gap: Callable[[int], str],
    shown: Mask | None,
) -> Measurement:
    """Report the portfolio's p-value under the worst light, and name the worst pool if it alarms.

    The table holds the pools' p-values and lights. ``pool_gap`` words the size of a pool's gap.
    """
    tests = list(pools.values())
    of_whole, *of_pools = policy.verdicts([overall, *tests])
    untested = [label for label, test in pools.items() if math.isnan(test.p_value)]
    reasons = dict.fromkeys(untested, "it has too few rows")
    judged = JudgedTable(policy, {"grade": list(pools)}, tests, of_pools, reasons).hiding(shown)
    of_pools, p_values = list(judged.verdicts), list(map(value_of, judged.evidence))
    verdict, remarks = Verdict.combine([of_whole, *of_pools]), [overall_gap]
    alarms = [place for place, part in enumerate(of_pools) if part.light and part.light.is_alarm]
    details: dict[str, Any] = {}
    if alarms:
        worst = min(alarms, key=lambda pool: (not of_pools[pool].conclusive, tests[pool].p_value))
        level = f" at a p-value of {format_value(p_values[worst], P_VALUE)}"
        remarks.append(
            f"{pool_gap(worst)}, which is {of_pools[worst].light}"
            + ("" if math.isnan(p_values[worst]) else level)
            + noise_clause(bool(of_pools[worst].conclusive))
        )
        if of_whole.light != verdict.light:
            # The portfolio's p-value does not explain the light, so readers get the one that does.
            cause = min(alarms, key=lambda pool: tests[pool].p_value)
            details = {"worst_grade": list(pools)[cause], "worst_p_value": p_values[cause]}
    if untested:
        remarks.append(f"there are too few rows to test {list_some(untested)}")
    return judged.measurement(
        value=overall,
        verdict=verdict,
        own_verdict=of_whole,
        remarks=remarks,
        table={"value": p_values, "p_value": p_values, **judged.light_columns} if tests else {},
        details=details,
    )
