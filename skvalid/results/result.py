"""The outcome of one check."""

import copy
import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from skvalid.caching import cached_property
from skvalid.results.charts import Chart, chart_from_plain, chart_to_plain
from skvalid.results.light import Direction, Light, worst_light
from skvalid.results.plain import is_rectangular, plain, plain_columns, plain_table, to_strict

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from plotly.graph_objects import Figure


USUAL_KEYS = (
    "feature",
    "period",
    "grade",
    "bin",
    "band",
    "class",
    "level",
    "segment",
    "group",
    "horizon",
)
_MAPPINGS = ("params", "units", "not_judged", "details", "detail_units")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """What a check found. It is immutable, and holds aggregates only.

    A check's ``evaluate`` returns it. Each parameter is also an attribute.

    Parameters
    ----------
    name, key : str
        Its name in a report, and the key of its check. They differ only if ``name=`` was given.
    title, topic, reading : str
        The check's heading, its section of the report, and a line on how to read it.
    registry_ids : tuple of str
        The check's ids in the test registry.
    params : dict
        The check's parameters.
    unit : str
        ``"%"`` if the value is shown as a percentage, ``"points"`` if it is a gap between two
        percentages, and ``"p"`` if it is a p-value. The value itself is always a fraction.
    direction : {"higher", "lower", "zero"} or None
        Whether a higher value, a lower value or a value near zero is better.
    value : float
        The measured value, or NaN if there is none.
    interval : tuple of float or None
        The 95% confidence interval.
    p_value : float or None
        The p-value of the check's test.
    p_side : str
        "one-sided" or "two-sided", for the p-values of the result and of its table.
    light : Light or None
        The traffic light. It is ``None`` without thresholds, and grey if the check could not be
        judged.
    conclusive : bool or None
        Whether sampling noise is ruled out as the cause of the light. ``None`` without a light.
    proven : Light or None
        The least severe light within the confidence interval, after a multiple-testing correction
        for the table's rows. If a red result's interval extends into the yellow range, the result
        is conclusive and ``proven`` is yellow.
    alarm : Light or None
        Yellow or red if the value is past a limit and also differs beyond chance from that of a
        faultless model, and else green. A preset's verdict starts from it.
    row_alarms : tuple of Light
        The same for each row of the table, if its rows are judged.
    failed : bool
        Whether it is grey because of bad input or an error, and not for lack of data.
    thresholds : tuple of float or None
        The yellow and the red limit.
    advisory : bool
        Whether the light is left out of a report's verdict.
    message : str
        One sentence on what was found.
    table : DataFrame
        A row per feature, period, grade or bin. It is empty if the result is a single number.
    keys : tuple of str
        The table's columns that name its rows.
    units : dict
        The unit of each of the table's columns that has one.
    not_judged : dict
        The parts, such as features, that could not be judged, each with its reason.
    details : dict
        Further values, as built-in Python types.
    detail_units : dict
        The unit of each of those that has one.
    chart : Plot, Heatmap, Panels or None
        What ``figure`` draws.
    positives : str
        What its words call the positive class.
    n_rows, n_dropped : int
        The rows used, and those left out because of a missing value.

    Examples
    --------
    >>> from skvalid import checks
    >>> loans = {"default": [0, 0, 1, 0, 1] * 100, "pd": [0.1, 0.2, 0.3, 0.4, 0.9] * 100}
    >>> check = checks.Gini(target="default", prediction="pd", thresholds=(0.5, 0.3))
    >>> result = check.evaluate(loans)
    >>> round(result.value, 2), result.n_rows
    (0.67, 500)
    >>> print(result.light)
    green
    """

    name: str
    key: str
    title: str = ""
    topic: str = "other"
    reading: str = ""
    registry_ids: tuple[str, ...] = ()
    params: dict[str, Any] = field(default_factory=dict)
    unit: str = ""
    direction: Direction | None = None
    value: float = math.nan
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    p_side: str = ""
    light: Light | None = None
    conclusive: bool | None = None
    proven: Light | None = None
    alarm: Light | None = None
    row_alarms: tuple[Light | None, ...] = ()
    failed: bool = False
    thresholds: tuple[float, float] | None = None
    advisory: bool = False
    message: str = ""
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    keys: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    not_judged: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    detail_units: dict[str, str] = field(default_factory=dict)
    chart: Chart | None = None
    positives: str = "defaults"
    n_rows: int = 0
    n_dropped: int = 0

    def __post_init__(self) -> None:
        state = vars(self)
        state.update(
            value=float(self.value),
            interval=self.interval and tuple(map(float, self.interval)),
            thresholds=self.thresholds and tuple(map(float, self.thresholds)),
            light=self.light and Light(self.light),
            registry_ids=tuple(self.registry_ids),
            proven=self.proven and Light(self.proven),
            alarm=self.alarm and Light(self.alarm),
            row_alarms=tuple(light and Light(light) for light in self.row_alarms),
            table={str(name): plain(cells) for name, cells in state["table"].items()},
        )
        if not is_rectangular(state["table"]):
            state["table"] = plain(plain_table(state["table"]).to_dict("list"))
        keys = [name for name in state["table"] if name in (self.keys or USUAL_KEYS)]
        state["keys"] = tuple(keys)
        for name in (*_MAPPINGS, "p_value", "conclusive", "n_rows", "n_dropped"):
            state[name] = plain(state[name])

    @cached_property
    def _frame(self) -> pd.DataFrame:
        # Built on first use, since most tables of a report with many segments are never read.
        return plain_table(held(self, "table"))

    @property
    def finding(self) -> Light | None:
        """The worst conclusive yellow or red, of the result or of any row of its table."""
        lights: list[str | None] = [self.light] if self.conclusive else []
        table = held(self, "table")
        if self.light and "light" in table and "conclusive" in table:
            rows = zip(table["light"], table["conclusive"], strict=True)
            lights += {light for light, conclusive in rows if conclusive is True}
        worst = worst_light(lights)
        return worst if worst and worst.is_alarm else None

    def figure(self) -> "Figure | None":
        """Draw the result with plotly, or return ``None`` if it is only a single number."""
        from skvalid.render.figures.drawing import draw

        return draw(self)

    def plot(
        self, ax: "Axes | None" = None, label: str | None = None, *, panel: int | str = 0
    ) -> "Axes":
        """Draw the result with matplotlib. Calls on the same axes overlay their curves.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure of pyplot.
        label : str, optional
            The name in the legend, such as the model's.
        panel : int or str, default 0
            Which chart to draw if the figure has several, by its position or its title.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from skvalid import checks, datasets
        >>> loans, ax = datasets.make_credit_portfolio(2_000), Figure().add_subplot()
        >>> for score in ("pd", "dti"):
        ...     result = checks.RocAuc(target="default", prediction=score).evaluate(loans)
        ...     ax = result.plot(ax=ax, label=score)
        """
        from skvalid.render.static.overlay import overlay

        return overlay(self, ax, label, panel)

    def to_dict(self) -> dict[str, Any]:
        """Give the result as nested dicts and lists of plain values."""
        state = vars(self)
        content = {field.name: state[field.name] for field in fields(self)}
        content.update(table=plain_columns(state["table"]), chart=chart_to_plain(self.chart))
        return dict(plain(content))

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Result":
        """Build a result from a dict.

        Parameters
        ----------
        content : dict
            What ``to_dict`` returned.

        Returns
        -------
        Result
        """
        return cls(**{**content, "chart": chart_from_plain(content["chart"])})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        return bool(to_strict(self.to_dict()) == to_strict(other.to_dict()))

    def __hash__(self) -> int:
        return hash((self.name, self.message))

    def __repr__(self) -> str:
        from skvalid.render.text import result_text

        return result_text(self)

    def _repr_html_(self) -> str:
        from skvalid.render.html.page import result_html

        return result_html(self)


def held(result: Result, name: str) -> dict[str, Any]:
    """Give a result's table as lists, or one of its dicts, to read only: it is no copy."""
    return cast("dict[str, Any]", vars(result)[name])


def changed(result: Result, **state: Any) -> Result:
    """Copy a result with some new values, which must be in the form that a result keeps."""
    # dataclasses.replace would build the data frame, and go through all the other values again.
    other = copy.copy(result)
    vars(other).update(state)
    vars(other).pop("_frame", None)
    return other


def _hand_out_copies(name: str) -> None:
    """Keep an edit in a notebook from changing what is later logged."""

    def read(result: Result) -> Any:
        return result._frame.copy() if name == "table" else plain(held(result, name))

    setattr(Result, name, property(read, lambda result, value: vars(result).update({name: value})))


for _name in ("table", *_MAPPINGS):
    _hand_out_copies(_name)
