"""What a check measured."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from skvalid.core.policy import Evidence, Verdict
from skvalid.results import Chart
from skvalid.results.formatting import PERCENT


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
    keys: Sequence[str] = ()
    not_judged: Mapping[Hashable, str] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    chart: Chart | None = None
    verdict: Verdict | None = None
    own_verdict: Verdict | None = None
    p_value: float | None = None


def value_shares(unit: str) -> tuple[str, ...]:
    """Name the columns that are percentages if the check's value is one."""
    return ("value", "low", "high") if unit == PERCENT else ()
