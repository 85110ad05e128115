"""A report as its readers see it: a colour only on what counts, and each figure once."""

import re
from dataclasses import replace
from typing import Any

from skvalid.render.shown import relit, row_places
from skvalid.results import Chart, Light, Panels, Plot, Report, Result, Rule, worst_light
from skvalid.results.formatting import format_value
from skvalid.results.result import changed, held
from skvalid.results.rewording import for_readers

COUNTS_AS = " It counts as "
_LIGHTS = tuple(Light)
_RULES = {
    Light.GREEN: "an alarm needs a gap that is both large and beyond chance",
    Light.YELLOW: "red needs clearer evidence that the gap is this large",
}


def for_pages(report: Report, *, keeps_hints: bool = False) -> Report:
    """Prepare a report for a page or a document."""
    report = one_light(report if keeps_hints else for_readers(report))
    drawn: set[object] = set()
    results = dict(report)
    # Of two results with the same figure, the one that counts keeps it, or else the plain one.
    for result in sorted(
        report.values(), key=lambda one: (not one.light, not one.light and bool(one.thresholds))
    ):
        marks, table = _marks(result.chart), held(result, "table")
        is_level = len(set(map(str, table.get("value", ())))) == 1 and "feature" in table
        is_sound = result.light == Light.GREEN or (result.light is None and is_level)
        is_of_data = result.topic == "data" or result.key == "fill_rate_change"
        if is_sound and is_of_data and not result.not_judged:
            results[result.name] = changed(result, chart=None, table={}, details={})
        elif marks and marks in drawn and not (result.light and result.light.is_alarm):
            results[result.name] = changed(result, chart=None)
        drawn.add(marks)
    return report.with_header(results=results.values())


def one_light(report: Report) -> Report:
    """Give each result the light that it counts as, and no light if it does not count."""
    return report.with_header(
        results=[_as_counted(result, report) for result in report.values()],
        segments={level: one_light(part) for level, part in report.segments.items()},
    )


def _as_counted(result: Result, report: Report) -> Result:
    counted, table = report.counts_as(result.name), dict(held(result, "table"))

    def capped(light: Any) -> Any:
        if counted is None or light not in _LIGHTS:
            return None
        return counted if Light(light).is_alarm and _exceeds(light, counted) else light

    changes = {}
    if "light" in table and all(light is None or light in _LIGHTS for light in table["light"]):
        own = table["light"]
        rows = list(map(capped, _row_lights(result, own, report)))
        changes = dict(zip(row_places(result, table), rows, strict=True))
        table["light"] = rows
        for name in ("conclusive",) if counted else ("conclusive", "light"):
            table.pop(name, None)
    message = _message(result, report)
    chart = result.chart and relit(result.chart, changes, capped)
    return changed(
        result,
        light=counted,
        conclusive=None,
        table=table,
        chart=chart if counted or not chart else _without_colour(chart, result),
        **({"message": message} | _deciding_row(result, table, message)),
    )


def _deciding_row(result: Result, table: dict[str, Any], message: str) -> dict[str, Any]:
    """Show the row that has the alarm, where the result's value is that of another."""
    lights, values = list(table.get("light", ())), table.get("value", ())
    if not (result.keys and result.interval and "low" in table and result.value in values):
        return {}
    worst = worst_light(light for light in lights if light in _LIGHTS)
    if not (worst and worst.is_alarm) or lights[values.index(result.value)] == worst:
        return {}
    row, key = lights.index(worst), result.keys[0]
    named = " and ".join(f"{key} {table[key][row]}" for key in result.keys)
    where = f"for the {table[key][row]}" if key == "measure" else f"for {named}"
    shown = format_value(values[row], result.unit)
    return {
        "message": f"The alarm is {where}, at {shown}. {message}",
        "title": f"{result.title}, {where}",
        "value": values[row],
        "interval": (table["low"][row], table["high"][row]),
        # Each measure has limits of its own.
        "thresholds": None if key == "measure" else result.thresholds,
    }


def _exceeds(light: str, other: Light) -> bool:
    return Light(light).severity > other.severity


def _row_lights(result: Result, own: list[Any], report: Report) -> list[Any]:
    """Give the rows' alarms where the verdict rests on them, and else the rows' own lights."""
    alarms, counted = result.row_alarms, report.counts_as(result.name) or Light.GREEN
    if result.name not in report.default_limits or len(alarms) != len(own):
        return own
    if counted.is_alarm and _exceeds(counted, worst_light(alarms) or Light.GREEN):
        return own
    return [
        a if light in ("yellow", "red") else light for light, a in zip(own, alarms, strict=True)
    ]


def _message(result: Result, report: Report) -> str:
    text, counted = result.message, report.counts_as(result.name)
    if counted is None:
        text = text.replace("the yellow limit", "the usual limit")
        text = text.replace("the red limit", "the usual outer limit")
        text = re.sub(r"which is (?:not green|yellow|red)\b", "which misses the usual limit", text)
        return text.replace("which is green", "which meets the usual limit")
    reasons = (ground.reason for ground in report.grounds if ground.check == result.name)
    reason = next(filter(None, reasons), "")
    if result.light and result.light.is_alarm and _exceeds(result.light, counted):
        real = worst_light([result.alarm, *result.row_alarms])
        rule = _RULES.get(counted) if real == counted else None
        otherwise = rule or "the verdict gives this measure less weight"
        clauses = (reason or otherwise).split(", and ")
        # A cap at yellow is no reason for a green light.
        apt = [one for one in clauses if counted.is_alarm or "yellow at most" not in one]
        text += f"{COUNTS_AS}{counted}, because {', and '.join(apt) or otherwise}."
    elif reason and counted.is_alarm and result.light == Light.GREEN:
        is_said = reason.lower() in text.lower()
        text += f"{COUNTS_AS}{counted}{'' if is_said else f', because {reason}'}."
    return text


def _without_colour(chart: Chart, result: Result) -> Any:
    if isinstance(chart, Panels):
        return replace(chart, charts=tuple(_without_colour(one, result) for one in chart.charts))
    if not isinstance(chart, Plot):
        return chart

    def plain(rule: Rule) -> Rule:
        label = "usual limit" if rule.light == Light.YELLOW else "usual outer limit"
        if rule.axis == "y" and result.direction != "zero":
            label += f" {format_value(rule.at, chart.y.unit)}"
        return replace(rule, light=None, label=label)

    return replace(chart, rules=tuple(plain(rule) if rule.light else rule for rule in chart.rules))


def _marks(chart: Chart | None) -> object:
    """Give what a plot draws, whatever it is called."""
    layers = chart.layers if isinstance(chart, Plot) else ()
    return tuple((one.mark, one.x, one.y) for one in layers if one.mark != "guide")
