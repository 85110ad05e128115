"""Results on the user's own axes, and folds in a notebook."""

import io
import math

import pytest
from matplotlib.figure import Figure
from scipy.integrate import trapezoid
from sklearn.metrics import roc_auc_score

import skvalid
from skvalid import InputError, Result, checks
from skvalid.results import Axis, Layer, Plot
from tests.checks.every_check import book, each_check, run

REFERENCE, CURRENT = book(0), book(1)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_two_roc_curves_share_axes_and_one_diagonal():
    ax = Figure().add_subplot()
    for score in ("p", "x"):
        result = checks.RocAuc(target="y", prediction=score).evaluate(CURRENT)
        assert result.plot(ax=ax, label=score) is ax
    assert legend_of(ax) == ["p", "Random model", "x"]
    assert len({line.get_color() for line in ax.lines}) == len(ax.lines) == 3
    for line in ax.lines[::2]:
        expected = roc_auc_score(CURRENT["y"], CURRENT[line.get_label()])
        assert trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(expected, abs=0.01)


def test_categories_meet_by_name_and_text_and_infinity_are_shown():
    ax = Figure().add_subplot()
    for label, x, y in (("_old", ["a", "b"], [1, 2]), (r"$\x$", ["b", "a"], [3, math.inf])):
        chart = Plot(Axis("x", scale="category"), Axis("y"), (Layer("bars", "PSI", x, y),))
        Result(name="psi", key="psi", chart=chart).plot(ax, label)
    ax.figure.savefig(io.BytesIO())
    assert ax.lines[1].get_xydata()[0].tolist() == [1, 3]
    assert len(legend_of(ax)) == 2
    assert [text.get_text() for text in ax.texts] == ["∞"]


@pytest.mark.slow
@each_check()
def test_every_figure_can_be_plotted(check):
    result, ax = run(check, REFERENCE, CURRENT), Figure(dpi=30).add_subplot()
    if result.chart is None:
        with pytest.raises(InputError, match="has no figure"):
            result.plot(ax)
    else:
        result.plot(ax, "model").figure.savefig(io.BytesIO())
        assert ax.has_data()


def test_folds_in_a_notebook_show_the_pooled_verdict_and_keep_names_as_text():
    suite = skvalid.Suite([checks.Gini(name="<b>x")], target="y", prediction="p")
    folds = skvalid.cross_evaluate(suite, CURRENT, cv=2)
    page = folds._repr_html_()
    assert f"2 folds, verdict: {folds.light}" in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
