"""Each answer of a report, with the one small figure that illustrates it."""

from dataclasses import replace
from typing import NamedTuple

from skvalid.render.figures.trimming import count_rows, is_matrix, worst_rows
from skvalid.results import QUESTIONS, Answer, Heatmap, Light, Panels, Plot, Report, Result

MOST_FIGURE_ROWS = 6
# Where nothing is wrong, these figures need the least explanation.
_PLAINEST = {
    "data": ("fill_rate",),
    "ranking": ("gini_by_period", "gini"),
    "calibration": ("calibration_by_grade", "calibration_line"),
    "stability": ("psi",),
}


class Question(NamedTuple):
    """A question and its answer.

    Attributes
    ----------
    key, text : str
        Its key in ``Report.answers``, and the question in words.
    light : Light
        The answer's light.
    message : str
        The answer's sentence.
    results : list of Result
        Those that count in it, worst first.
    figure : Result or None
        The result that illustrates it, with its chart cut to one panel and its worst few rows.
    caption : str
        What that figure shows.
    """

    key: str
    text: str
    light: Light
    message: str
    results: list[Result]
    figure: Result | None
    caption: str


def question_for(report: Report, key: str) -> Question:
    """Gather what is shown for one of a report's answers."""
    answer = report.answers[key]
    grounds = sorted(answer.grounds, key=lambda ground: -ground.light.severity)
    names = dict.fromkeys(ground.check for ground in grounds if ground.check)
    figure, caption = None, ""
    if (lead := _lead(report, key, answer)) and (chart := _first_panel(lead)):
        # A matrix of grades has no worst rows, and means nothing in part.
        small = chart if is_matrix(chart) else worst_rows(chart, MOST_FIGURE_ROWS)
        figure, caption = replace(lead, chart=small), lead.title or lead.name
        if small is not chart:
            caption += f": the worst {MOST_FIGURE_ROWS} of {count_rows(chart):,}"
    results = [report[name] for name in names]
    text = QUESTIONS.get(key, key)
    return Question(key, text, answer.light, str(answer), results, figure, caption)


def _lead(report: Report, key: str, answer: Answer) -> Result | None:
    """Choose a result that gave the answer its light, so that the figure cannot contradict it."""
    results = [report[g.check] for g in answer.grounds if g.check and g.light == answer.light]
    if answer.light == Light.GREEN:
        plainest = [report[name] for name in _PLAINEST.get(key, ()) if name in report]
        results = sorted(plainest + results, key=lambda one: one.light not in (None, Light.GREEN))
    return next(filter(_first_panel, results), None)


def _first_panel(result: Result) -> Plot | Heatmap | None:
    chart = result.chart
    return next(iter(chart.charts), None) if isinstance(chart, Panels) else chart
