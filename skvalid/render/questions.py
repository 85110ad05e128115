"""Each answer of a report, with the figures that illustrate it."""

from itertools import islice
from typing import NamedTuple

from skvalid.render.figures.layout import count_rows, is_matrix, worst_rows
from skvalid.results import QUESTIONS, Answer, Heatmap, Light, Panels, Report, Result
from skvalid.results.result import changed

MOST_FIGURE_ROWS = 8
MOST_FIGURES = 2
# These figures need the least explanation.
_PLAINEST = {
    "ranking": ("gini", "gini_by_period"),
    "accuracy": ("residuals", "confusion_matrix"),
    "calibration": (
        "calibration_by_grade",
        "mean_error_test",
        "calibration_line",
        "term_structure",
    ),
    "stability": ("psi", "feature_psi"),
}


class Figure(NamedTuple):
    """A result whose chart is cut to one panel and its worst few rows, and what that shows."""

    result: Result
    caption: str


class Question(NamedTuple):
    """A question and its answer.

    Attributes
    ----------
    key, text : str
        Its key in ``Report.answers``, and the question in words.
    light : Light
        The answer's light.
    answer : Answer
        What it says.
    results : list of Result
        Those that count in it, worst first.
    figures : list of Figure
        Those of its alarms, and then the plainest ones.
    """

    key: str
    text: str
    light: Light
    answer: Answer
    results: list[Result]
    figures: list[Figure]

    @property
    def message(self) -> str:
        """All that the answer says, as one text."""
        return str(self.answer)


def question_for(report: Report, key: str) -> Question:
    """Gather what is shown for one of a report's answers."""
    answer = report.answers[key]
    grounds = sorted(answer.grounds, key=lambda ground: -ground.light.severity)
    names = dict.fromkeys(ground.check for ground in grounds if ground.check)
    alarms = [ground.check for ground in grounds if ground.check and ground.light.is_alarm]
    plainest = [name for name in _PLAINEST.get(key, ()) if name in report]
    # A grid by period repeats the figure of the whole sample, so it comes last.
    alarms.sort(key=lambda name: isinstance(report[name].chart, Heatmap))
    drawn = [name for name in alarms if report[name].chart][:1] + plainest + alarms
    if not any(report[name].chart for name in drawn) and key != "data":
        drawn = [name for name in names if report[name].chart][:1]
    figures = filter(None, (_figure(report[name]) for name in dict.fromkeys(drawn)))
    results, text = [report[name] for name in names], QUESTIONS.get(key, key)
    return Question(key, text, answer.light, answer, results, list(islice(figures, MOST_FIGURES)))


def _figure(result: Result) -> Figure | None:
    chart, caption = result.chart, result.title or result.name
    if isinstance(chart, Panels):
        caption += "".join(f": {title}" for title in chart.titles[:1] if title != caption)
        chart = next(iter(chart.charts), None)
    if chart is None:
        return None
    # A matrix of grades has no worst rows, and means nothing in part.
    small = chart if is_matrix(chart) else worst_rows(chart, MOST_FIGURE_ROWS)
    if small is not chart:
        caption += f": the worst {MOST_FIGURE_ROWS} of {count_rows(chart):,}"
    return Figure(result if small is result.chart else changed(result, chart=small), caption)
