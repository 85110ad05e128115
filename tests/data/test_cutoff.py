"""Every check reads a cut-off in one way."""

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from skvalid import InputError, Suite, checks, validate
from tests.books import PD, with_every_column

LOANS = with_every_column(2_000).assign(points=lambda rows: 600 - 50 * rows.x1)


@pytest.mark.parametrize(
    "check",
    [
        checks.CutoffTable(),
        checks.SwapSet(challenger="rival"),
        checks.AdverseImpact(group="sex"),
        checks.GroupGaps(group="sex"),
        checks.F1(),
        checks.LiftByPeriod(date="date"),
    ],
    ids=lambda check: check.key,
)
def test_points_need_their_direction(check):
    check.set_params(target="y") if "target" in check.get_params() else None
    with pytest.raises(InputError, match=r"as points do. Pass higher_is_safer=True"):
        check.set_params(prediction="points", cutoff=600).evaluate(LOANS)
    assert check.set_params(higher_is_safer=True).evaluate(LOANS).light != "grey"


def test_a_suites_cutoff_reaches_the_checks_of_classes():
    report = Suite([checks.F1(), checks.F1(cutoff=0.5, name="own")], **PD, cutoff=0.1).evaluate(
        LOANS
    )
    assert report["f1"].value == pytest.approx(f1_score(LOANS.y, LOANS.pd >= 0.1))
    assert report["own"].value == pytest.approx(f1_score(LOANS.y, LOANS.pd >= 0.5))


def test_probabilities_that_rank_backwards_are_a_finding_and_no_error():
    report = validate(LOANS.assign(pd=1 - LOANS.pd), **PD, cutoff=0.9)
    assert report.answers["ranking"].light == "red"


def test_deciles_are_scores():
    frame = LOANS.assign(decile=pd.qcut(LOANS.pd, 10, labels=False) + 1)
    roles = {"target": "y", "prediction": "decile", "group": "sex"}
    result = checks.GroupGaps(**roles, cutoff=8).evaluate(frame)
    mirrored = checks.GroupGaps(**roles, cutoff=3, higher_is_safer=True)
    expected = mirrored.evaluate(frame.assign(decile=11 - frame.decile))
    assert result.table.value.tolist() == pytest.approx(expected.table.value.tolist(), abs=0.01)


@pytest.mark.parametrize("top", [100, 9_999])
def test_a_score_without_outcomes_needs_its_direction_to_compare_groups(top):
    frame = LOANS.assign(points=lambda rows: (top * (1 - rows.pd)).round())
    with pytest.raises(InputError, match="as points do"):
        validate(frame, prediction="points", cutoff=0.8 * top, group="purpose")
