"""What a comparison says, and in which order. Its page and its text both read this."""

import datetime
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from skvalid.caching import cached_property
from skvalid.render import tables
from skvalid.render.one_light import one_light
from skvalid.render.outline import TOPICS, Outline, title_of, topic_title
from skvalid.render.shown import unit_of
from skvalid.render.tables import Badge, Column
from skvalid.render.wording import glossary_of
from skvalid.results import QUESTIONS, Axis, Comparison, Layer, Light, Plot, Report, Result, Rule
from skvalid.results.charts import Mark
from skvalid.results.comparison import OVERVIEW
from skvalid.results.formatting import (
    P_VALUE,
    PERCENT,
    count_of,
    format_interval,
    format_value,
    gap_unit,
    list_some,
)
from skvalid.results.rewording import for_readers
from skvalid.results.vocabulary import Vocabulary, without_hints

_MAIN = {"gini", "grade_gini", "ks", "brier", "observed_to_expected", "calibration_line", "hhi"}
_MAIN |= {"skill", "accuracy", "mae", "rmse", "r2", "relative_bias", "generalized_auc", "psi"}
_MAIN |= {"performance_change", "horizon_auc", "term_structure"}


class Row(NamedTuple):
    """One check across the reports, with ``None`` where a report lacks it."""

    results: list[Result | None]

    @property
    def present(self) -> list[Result]:
        """The results that exist."""
        return [result for result in self.results if result is not None]

    @property
    def title(self) -> str:
        """The check's heading."""
        return title_of(self.present[-1])

    @property
    def badges(self) -> list[Badge | None]:
        """Each report's light."""
        return [tables.result_badge(result) if result else None for result in self.results]

    @property
    def is_key(self) -> bool:
        """Whether a committee compares it: an alarm, or a main measure of the model."""
        return any(
            one.key in _MAIN or (one.light is not None and one.light != Light.GREEN)
            for one in self.present
        )

    @property
    def limits(self) -> str:
        """Say where yellow and red begin or, of a further measure, where it usually lies."""
        if not any(self.badges):
            usual = tables.usual_text(self.present[-1])
            return usual and f"usually {usual}"
        limits = {tables.limit_texts(result) for result in self.present}
        if len(limits) > 1:
            return "The limits differ."
        named = zip(("yellow", "red"), limits.pop(), strict=True)
        return ", ".join(f"{light} {limit}" for light, limit in named if limit)


@dataclass(frozen=True)
class SideBySide:
    """The parts of a comparison. Only a terminal or a notebook ``keeps_hints`` for programmers."""

    comparison: Comparison
    keeps_hints: bool = False

    @cached_property
    def reports(self) -> dict[str, Report]:
        """Each report, with the lights that count."""
        return {
            name: one_light(report if self.keeps_hints else for_readers(report))
            for name, report in self.comparison.items()
        }

    @cached_property
    def outlines(self) -> dict[str, Outline]:
        """Each report's own outline."""
        return {name: Outline(report) for name, report in self.reports.items()}

    @property
    def is_inventory(self) -> bool:
        """Whether the reports neither follow each other nor compete with a champion."""
        return not self.comparison.series and self.comparison.champion is None

    @property
    def headline(self) -> list[str]:
        """Say how each challenger does against the champion, or else what the verdicts are."""
        if self.comparison.differences:
            return list(map(self._outcome, self.comparison.differences))
        lights = {name: report.light for name, report in self.comparison.items()}
        if self.comparison.series:
            name, light = lights.popitem()
            latest = f"The latest report, {name}, {f'is {light}' if light else 'has no verdict'}."
            return [latest, *self.comparison_notes]
        counts = [(list(lights.values()).count(light), light) for light in (*reversed(Light), None)]
        parts = [
            f"{count} {'is' if count == 1 else 'are'} {light or 'without a verdict'}"
            for count, light in counts
            if count
        ]
        return [f"Of {count_of(len(lights), 'report')}, {list_some(parts, 5)}."]

    def _outcome(self, name: str) -> str:
        gaps, champion = self.comparison.differences[name], self.comparison.champion
        check = next((one for one in ("gini", "rmse", *gaps) if one in gaps), None)
        lacking = (self.comparison[one].get("gini") for one in (name, champion or name))
        if check is None and (failed := next((r for r in lacking if r and r.failed), None)):
            return f"{name} was not compared with {champion}. {failed.message}"
        if check is None or not gaps[check].joint_interval:
            return f"This sample cannot compare {name} with {champion}."
        result = self.comparison[name][check]
        least, most = gaps[check].gains(result.direction)
        size = format_value(abs(gaps[check].value), gap_unit(result.unit), 2)
        size += f" {'of' if result.unit == PERCENT else 'in'} {title_of(result)}"
        if least > 0 or most < 0:
            how, opposite = ("better", "worse") if least > 0 else ("worse", "better")
            results = self.comparison[name]
            ends = {key: gap.gains(results[key].direction) for key, gap in gaps.items()}
            other_way = [
                title_of(results[key])
                for key, (low, high) in ends.items()
                if (high < 0 if least > 0 else low > 0)
            ]
            but = f" It is proven {opposite} in {list_some(other_way)}." if other_way else ""
            return f"{name} is proven {how} than {champion} by about {size}.{but}"
        return f"{name} is not proven better or worse than {champion}. They differ by {size}."

    def overview(self, as_of: datetime.date | str | None = None) -> list[Column]:
        """Tabulate the reports, worst first. What no report has is left out."""
        table = self.comparison.overview(as_of)
        columns = []
        for name, cells in table.items():
            kind = "light" if name in ("verdict", "validator") else "text"
            kind = "number" if name in ("open_actions", "overdue_actions") else kind
            show = tables.badge_of if kind == "light" else tables.plain_text
            heading = tables.heading_of(str(name)) if name in OVERVIEW else str(name)
            texts = [show(cell) for cell in cells.tolist()]
            if any(text not in (None, "") and (kind, text) != ("number", "0") for text in texts):
                columns.append(Column(heading, kind, texts))
        return columns

    @property
    def glossary(self) -> dict[str, str]:
        """The terms that the answers use, each with its meaning."""
        reports = self.reports.values()
        terms = glossary_of(str(one) for report in reports for one in report.answers.values())
        nouns = {report.positives for report in reports}
        words = Vocabulary(nouns.pop() if len(nouns) == 1 else "positives")
        return {term: words(meaning) for term, meaning in terms.items()}

    @property
    def lights(self) -> dict[str, list[Badge | None]]:
        """Each report's verdict, and its light on each question."""
        reports = list(self.comparison.values())
        asked = dict.fromkeys(key for report in reports for key in report.answers)
        lights = {"Verdict": [tables.badge_of(report.light) for report in reports]}
        for key in (key for key in {**QUESTIONS, **asked} if key in asked):
            answers = [report.answers.get(key) for report in reports]
            lights[key.capitalize()] = [tables.badge_of(one and one.light) for one in answers]
        return lights

    @property
    def comparison_notes(self) -> list[str]:
        """The comparison's own sentences on which rows were compared."""
        notes = self.comparison.notes
        return list(notes if self.keeps_hints else filter(None, map(without_hints, notes)))

    @property
    def basis(self) -> list[str]:
        """Sentences on how the rows were read, with the reports that they hold for if not all."""
        notes = (note for note in self.comparison_notes if note not in self.headline)
        said: dict[str, list[str]] = {note: list(self.comparison) for note in notes}
        for name, outline in self.outlines.items():
            for sentence in outline.basis:
                if name not in said.setdefault(sentence, []):
                    said[sentence].append(name)
        return [
            sentence if len(names) == len(self.comparison) else f"{list_some(names)}: {sentence}"
            for sentence, names in said.items()
        ]

    @cached_property
    def topics(self) -> dict[str, list[Row]]:
        """The checks that have a value or a light, under the topics of a report."""
        rows: dict[tuple[str, str, str], Row] = {}
        for place, report in enumerate(self.reports.values()):
            for result in report.values():
                # Two checks that only share their name must not share a line.
                key = result.name, result.key, unit_of(result)
                rows.setdefault(key, Row([None] * len(self.comparison))).results[place] = result
        topics: dict[str, list[Row]] = {title: [] for title in TOPICS.values()}
        for row in rows.values():
            if any(one.light or not math.isnan(one.value) for one in row.present):
                topics.setdefault(topic_title(row.present[-1].topic), []).append(row)
        return {title: members for title, members in topics.items() if members}

    @property
    def rows(self) -> list[Row]:
        """The checks of all the topics."""
        return [row for members in self.topics.values() for row in members]

    def values(self, rows: list[Row], *, with_answers: bool = False) -> list[Column]:
        """Give each report a column. A cell is a list of a light and of texts."""

        def cell(one: Result | None) -> list[Any]:
            if one is None:
                return ["–"]
            badge, interval = tables.result_badge(one), tables.interval_text(one)
            return [
                badge,
                " " if badge else "",
                tables.value_text(one),
                interval and f"\n{interval}",
            ]

        lines: list[tuple[str, list[Any]]] = []
        if with_answers:
            samples = [report.samples.get("current") for report in self.reports.values()]
            lines.append(("Rows", [[f"{one.n_rows:,}" if one else "–"] for one in samples]))
            lines += [(key, [[one or "–"] for one in lit]) for key, lit in self.lights.items()]
        lines += [(row.title, list(map(cell, row.results))) for row in rows]
        columns = [
            Column(name, "text", [cells[place] for _, cells in lines])
            for place, name in enumerate(self.comparison)
        ]
        return [Column("Measure", "text", [title for title, _ in lines]), *columns]

    @property
    def differences(self) -> list[Column]:
        """A table of each challenger's differences from the champion."""
        rows = []
        for name, own in self.comparison.differences.items():
            for check, gap in own.items():
                result = self.comparison[name][check]
                least, most = gap.gains(result.direction)
                outcome = "better" if least > 0 else "worse" if most < 0 else "not proven"
                rows.append(
                    (
                        name,
                        title_of(result),
                        format_value(result.value, result.unit),
                        format_value(
                            self.comparison[self.comparison.champion][check].value, result.unit
                        ),
                        "+" * (gap.value > 0) + format_value(gap.value, gap_unit(result.unit)),
                        format_interval(gap.interval, gap_unit(result.unit)),
                        outcome if gap.joint_interval else "too few rows",
                    )
                )
        headings = dict.fromkeys(("Challenger", "Measure"), "text")
        headings |= dict.fromkeys(("Value", "Champion", "Difference", "95% interval"), "number")
        return tables.columns_of(headings | {"Outcome": "text"}, rows)

    @property
    def gaps(self) -> list[Column]:
        """The same table for a page, whose headline already names a lone challenger."""
        return self.differences[len(self.comparison.differences) == 1 :]

    @property
    def differences_reading(self) -> str:
        """Say how to read the differences."""
        count = len(self.comparison.differences)
        text = (
            "Each difference is the challenger's value less the champion's, on the same rows. "
            "For a measure that is best at zero, it is that of their magnitudes. "
            "The outcome is better or worse only where sampling noise does not explain it."
        )
        if count == 1:
            return text
        return (
            f"{text} It allows for trying {count_of(count, 'challenger')}, so it asks for more "
            "than a 95% interval that excludes zero."
        )

    def line(self, row: Row) -> Plot | None:
        """Chart a check over a series. A p-value, or a constant without limits, gets no chart."""
        last = row.present[-1]
        if unit_of(last) == P_VALUE or all(math.isnan(one.value) for one in row.present):
            return None
        if len({(one.value, one.interval) for one in row.present}) == 1 and not last.thresholds:
            return None
        names, unknown = list(self.comparison), (math.nan, math.nan)
        values = [one.value if one else math.nan for one in row.results]
        lights = [badge and str(badge) for badge in row.badges]
        layers = [Layer("connected", row.title, names, values, lights=lights)]
        if any(one.interval for one in row.present):
            low, high = zip(
                *((one and one.interval) or unknown for one in row.results), strict=True
            )
            # A ribbon through a gap, or through one point, would show a range that is not known.
            is_whole = len(names) > 1 and all(one and one.interval for one in row.results)
            mark: Mark = "ribbon" if is_whole else "band"
            layers.insert(0, Layer(mark, "95% interval", names, values, low, high))
        axes = Axis("", scale="category"), Axis(row.title, unit_of(last))
        if not any(lights):
            return Plot(*axes, tuple(layers))
        limits = [(one and one.thresholds) or unknown for one in row.results]
        rules = []
        for place, light in enumerate((Light.YELLOW, Light.RED)):
            for sign in (1, -1) if last.direction == "zero" else (1,):
                label = f"{light} limit"
                if len({one.thresholds for one in row.present}) > 1:
                    steps = [sign * pair[place] for pair in limits]
                    layers.append(Layer("guide", label, names, steps))
                elif last.thresholds and math.isfinite(last.thresholds[place]):
                    rules.append(Rule("y", sign * last.thresholds[place], label, light.value))
        return Plot(*axes, tuple(layers), tuple(rules))
