"""The sentences that users read, written out in full on inputs small enough to work by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from skvalid import InputError, Suite, ValidationError, checks
from skvalid.datasets import make_credit_portfolio

# The mean is 3, and its interval 3 ± 2.776 × √(2.5 / 5).
FIVE = pd.DataFrame({"x": [1.0, 2, 3, 4, 5]})
MEAN = "The mean of x is 3 (95% interval 1.04 to 4.96)"
ONLY_YELLOW = "but only the breach of the yellow limit is beyond sampling noise"
REAL = "and sampling noise does not explain it"
NOISE = "but sampling noise could explain it"
HIDDEN = "though sampling noise could hide a breach"
ROLES = {"target": "y", "prediction": "p"}


def mean(thresholds, *, higher=False, column="x", **params):
    return checks.Mean(column=column, thresholds=thresholds, higher_is_better=higher, **params)


def graded(*grades):
    """A row for each loan, from the (loans, defaults, PD) of grades 1, 2, ..."""
    rows = [
        (grade, int(loan < defaults), p)
        for grade, (loans, defaults, p) in enumerate(grades, 1)
        for loan in range(loans)
    ]
    return pd.DataFrame(rows, columns=["grade", "y", "p"])


def with_gaps(rows=100, **missing):
    return pd.DataFrame(
        {name: np.where(np.arange(rows) < count, np.nan, 1.0) for name, count in missing.items()}
    )


# The value, its limit, and what noise could do.


@pytest.mark.parametrize(
    ("higher", "thresholds", "ending"),
    [
        (False, None, ""),
        (False, (6, 8), ", below the yellow limit of 6"),
        (False, (4, 8), f", below the yellow limit of 4, {HIDDEN}"),
        (False, (3, 8), f", at or above the yellow limit of 3, {NOISE}"),
        (False, (1, 8), f", at or above the yellow limit of 1, {REAL}"),
        (False, (2, 2.5), f", at or above the red limit of 2.5, {NOISE}"),
        (False, (0.5, 1), f", at or above the red limit of 1, {REAL}"),
        (False, (1, 2.5), f", at or above the red limit of 2.5, {ONLY_YELLOW}"),
        (True, (1, 0), ", above the yellow limit of 1"),
        (True, (2.34567, 0), f", above the yellow limit of 2.34567, {HIDDEN}"),
        (True, (4, 2), f", at or below the yellow limit of 4, {NOISE}"),
        (True, (6, 4), f", at or below the red limit of 4, {ONLY_YELLOW}"),
    ],
)
def test_an_estimate_is_set_against_the_limit_of_its_own_colour(higher, thresholds, ending):
    assert mean(thresholds, higher=higher).evaluate(FIVE).message == f"{MEAN}{ending}."


@pytest.mark.parametrize(
    ("thresholds", "ending"),
    [
        ((6, 8), "within the yellow limit of ±6"),
        ((2, 8), f"outside the yellow limit of ±2, {NOISE}"),
        ((1, 2), f"outside the red limit of ±2, {ONLY_YELLOW}"),
    ],
)
def test_a_limit_around_zero_has_both_signs(thresholds, ending):
    assert checks.MeanError(thresholds=thresholds).evaluate(FIVE + 10, [10] * 5).message == (
        f"Mean error is -3 (95% interval -4.96 to -1.04), {ending}; the mean is 10 against 13 "
        "predicted."
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5, "0.5, below the yellow limit of 1"),
        (0.99996, "0.99996, below the yellow limit of 1"),
        (1_500, "1,500, at or above the red limit of 2"),
    ],
)
def test_a_plain_fact_has_no_word_of_noise_and_is_not_rounded_onto_its_limit(value, text):
    check = checks.Maximum(column="x", thresholds=(1, 2), higher_is_better=False)
    assert check.evaluate(pd.DataFrame({"x": [0, value]})).message == f"The maximum of x is {text}."


def test_an_estimate_without_an_interval_says_so():
    assert mean((0.2, 0.5)).evaluate(FIVE[:1]).message == (
        "The mean of x is 1, at or above the red limit of 0.5, but there is no interval to tell "
        "this from sampling noise."
    )


def test_an_interval_of_no_width_is_not_shown():
    assert mean(None).evaluate(FIVE * 0 + 2).message == "The mean of x is 2."


@pytest.mark.parametrize(("gaps", "rows"), [(1, "1 row was"), (1_200, "1,200 rows were")])
def test_rows_left_out_are_counted(gaps, rows):
    message = mean(None).evaluate(FIVE.reindex(range(5 + gaps))).message
    assert message == f"{MEAN}; {rows} left out for lack of a finite value."


def test_a_check_that_cannot_use_weights_says_so():
    # Three evenly spaced values have W = 1.
    assert checks.ShapiroWilk().evaluate(FIVE[:3], sample_weight=[1, 2, 3]).message == (
        "The Shapiro-Wilk p-value of x is 1, above the yellow limit of 0.05; this check cannot "
        "use weights, so every row counts once."
    )


# Tests, of a portfolio and of its pools. Jeffreys' p-values are scipy's
# beta.cdf(PD, defaults + ½, survivors + ½), and the exact ones binom.sf(defaults − 1, loans, PD).


@pytest.mark.parametrize(
    ("defaults", "text"),
    [
        (10, "0.482 (one-sided), above the yellow limit of 0.05"),
        (16, f"0.0289 (one-sided), at or below the yellow limit of 0.05, {NOISE}"),
        (20, f"0.00127 (one-sided), at or below the red limit of 0.01, {REAL}"),
        (60, f"<0.0001 (one-sided), at or below the red limit of 0.01, {REAL}"),
    ],
)
def test_a_p_value_is_doubted_only_if_it_alarms(defaults, text):
    assert checks.Jeffreys(**ROLES).evaluate(graded((100, defaults, 0.1))).message == (
        f"The sample's Jeffreys p-value is {text}; it had a rate of {defaults}% against 10% "
        "predicted."
    )


def test_a_p_value_that_underflows_is_not_called_zero():
    message = checks.Jeffreys(**ROLES).evaluate(graded((1_000, 900, 0.01))).message
    assert message.startswith("The sample's Jeffreys p-value is <0.0001 (one-sided), at or")


@pytest.mark.parametrize(
    ("defaults", "remark"),
    [
        ((10, 10), ""),
        ((4, 16), f"16% against 10% predicted, which is yellow at a p-value of 0.0289, {NOISE}"),
        ((1, 19), f"19% against 10% predicted, which is red at a p-value of 0.00303, {NOISE}"),
    ],
)
def test_a_grade_that_alarms_is_named_beside_a_green_portfolio(defaults, remark):
    frame = graded(*((100, count, 0.1) for count in defaults))
    assert checks.Jeffreys(grade="grade", **ROLES).evaluate(frame).message == (
        "The portfolio's Jeffreys p-value is 0.487 (one-sided), above the yellow limit of 0.05; "
        "it defaulted at "
        f"10% against 10% predicted{remark and '; grade 2 defaulted at '}{remark}."
    )


@pytest.mark.parametrize(("defaults", "cause"), [((10, 10), None), ((1, 19), 2), ((30, 30), None)])
def test_the_grade_that_gives_the_light_is_in_the_details(defaults, cause):
    frame = graded(*((100, count, 0.1) for count in defaults))
    details = checks.Jeffreys(grade="grade", **ROLES).evaluate(frame).details
    assert details.get("worst_grade") == cause
    if cause:
        assert details["worst_p_value"] == pytest.approx(stats.beta.cdf(0.1, 19.5, 81.5))


def test_a_portfolio_is_doubted_on_its_own_evidence_and_not_on_its_grades():
    # The portfolio's exact p-value, 0.951%, is not conclusive, and that of grade 2 is.
    result = checks.Jeffreys(grade="grade", **ROLES).evaluate(graded((100, 1, 0.1), (100, 30, 0.1)))
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message == (
        "The portfolio's Jeffreys p-value is 0.00716 (one-sided), at or below the red limit of "
        f"0.01, {NOISE}; it "
        "defaulted at 15.5% against 10% predicted; grade 2 defaulted at 30% against 10% predicted, "
        f"which is red at a p-value of <0.0001, {REAL}."
    )


def test_a_conclusive_pool_is_named_before_a_smaller_p_value_and_a_lone_row_is_not_tested():
    # Pool 1 has t = 0.3 / (0.01 / √9) on ten rows, and pool 2 has t = 0.1 / (0.1 / √25) on 26.
    errors = [0.29, 0.31] * 5 + [0.0, 0.2] * 13 + [0.1]
    frame = pd.DataFrame({"y": np.add(errors, 0.4), "p": 0.4, "pool": [1] * 10 + [2] * 26 + [3]})
    assert checks.MeanErrorTest(grade="pool", **ROLES).evaluate(frame).message == (
        "The t-test's p-value over all rows is <0.0001 (one-sided), at or below the red limit of "
        f"0.01, {REAL}; "
        "on average it realised 0.554 against 0.4 estimated; pool 2 realised 0.5 against 0.4 "
        f"estimated, which is red at a p-value of <0.0001, {REAL}; there are too few rows to "
        "test 3."
    )


OUTSIDE = "Defaults lie outside the 99% range in"


@pytest.mark.parametrize(
    ("defaults", "text"),
    [
        ((10, 12), "Every grade's defaults lie in the 99% range for its PD"),
        (
            (10, 19),
            f"{OUTSIDE} 1 of 2 grades: grade 2 defaulted at 19% against 10% predicted, {NOISE}",
        ),
        (
            (0, 21),
            f"{OUTSIDE} 2 of 2 grades: grade 2 defaulted at 21% against 10% predicted, {REAL}"
            "; there are more defaults than expected in grade 2; there are fewer defaults than "
            "expected in grade 1",
        ),
    ],
)
def test_the_binomial_test_names_an_understated_grade_first(defaults, text):
    frame = graded(*((100, count, 0.1) for count in defaults))
    assert checks.BinomialTest(grade="grade", **ROLES).evaluate(frame).message == f"{text}."


def test_a_binomial_alarm_needs_half_the_level_in_its_own_tail():
    # P(X ≥ 19) is 0.46%.
    message = checks.BinomialTest(grade="grade", **ROLES).evaluate(graded((100, 19, 0.1))).message
    assert message == (
        f"{OUTSIDE} 1 of 1 grade: grade 1 defaulted at 19% against 10% predicted, {NOISE}."
    )


# A row for each feature.

LOWEST = "The lowest fill rate, that of b, is 50%, at or below the red limit of 70%"


@pytest.mark.parametrize(
    ("missing", "text"),
    [
        ({"a": 5}, "The fill rate of a is 95%, above the yellow limit of 90%"),
        ({"a": 5, "b": 50}, LOWEST),
        ({"a": 20, "b": 50}, f"{LOWEST}; a is also past a limit"),
        ({"a": 20, "b": 50, "c": 40}, f"{LOWEST}; c and a are also past a limit"),
        (
            {"a": 20, "b": 50, "c": 40, "d": 30, "e": 15, "f": 12},
            f"{LOWEST}; c, d, a and 2 more are also past a limit",
        ),
    ],
)
def test_the_worst_feature_is_named_and_then_the_others_worst_first(missing, text):
    message = checks.FillRate(thresholds=(0.9, 0.7)).evaluate(with_gaps(**missing)).message
    assert message == f"{text}."


def test_features_within_noise_are_listed_apart():
    # The interval is statsmodels' Newcombe interval of 40/100 − 100/100, at 5% / 3.
    check = checks.FillRateChange().fit(with_gaps(a=0, b=0, c=0))
    assert check.evaluate(with_gaps(a=6, b=60, c=40)).message == (
        "The largest change in fill rate, that of b, is -60% (95% interval -70.9% to -46.9%), "
        f"outside the red limit of ±15%, {REAL}; c is also past a limit; a is within noise but "
        "also past a limit."
    )


def test_the_worst_feature_is_doubted_on_its_own_evidence():
    # The Gini of a goes from 50% to -50% on four rows, and that of b from 52% to 20% on 3,000.
    def frame(gap):
        y = np.arange(3_000) % 2
        a = np.where(np.arange(3_000) < 4, np.arange(3_000) * gap, np.nan)
        return pd.DataFrame({"y": y, "a": a, "b": np.arange(3_000) % 10 + 2 * y * (gap > 0)})

    result = checks.FeatureGiniDifference(target="y").fit(frame(1)).evaluate(frame(-1))
    assert (result.light, result.conclusive) == ("red", True)
    assert result.message.startswith("The highest change in Gini, that of a, is 100 points (")
    assert (
        f"at or above the red limit of 15 points, {NOISE}; b is also past a limit;"
        in result.message
    )


# Of the four pairs of a default and a survivor, a ranks three rightly.
RANKED = pd.DataFrame({"y": [0, 1, 0, 1], "a": [1.0, 2, 3, 4], "b": np.nan, "c": np.nan})
NO_ROW = "no row has both an outcome and a value"


def test_features_without_a_value_are_named_with_the_reason():
    message = checks.FeatureGini(target="y").evaluate(RANKED).message
    assert message.startswith("The lowest Gini, that of a, is 50% (95% interval 0% to 100%), above")
    assert message.endswith(f"; there is no value for b ({NO_ROW}), nor for c.")


def test_an_unjudged_feature_casts_no_doubt_on_a_clearly_green_one():
    result = checks.FeatureGini(target="y").evaluate(pd.concat([RANKED] * 100))
    assert result.light == "grey"
    assert "above the yellow limit of 15%; there is no value for b" in result.message


@pytest.mark.parametrize(
    ("features", "ending"), [(["b"], f" for b ({NO_ROW})"), (["b", "c"], f": {NO_ROW}")]
)
def test_a_check_with_no_feature_left_is_grey(features, ending):
    result = checks.FeatureGini(target="y", features=features).evaluate(RANKED)
    assert (result.light, result.message) == ("grey", f"Feature Gini could not be judged{ending}.")


def test_the_highest_of_several_is_called_so_and_the_most_rows_left_out_are_counted():
    frame = RANKED.assign(b=RANKED["a"]).reindex(range(5)).fillna({"y": 0, "b": 0})
    check = checks.FeatureGiniDifference(target="y", features=["a", "b"]).fit(frame)
    message = check.evaluate(frame).message
    assert message.startswith("The highest change in Gini, that of a, is 0 points (")
    assert message.endswith("; 1 row was left out for lack of a value (the most for any feature).")


# A row for each period. Gini is 100% in 2020 and 50% in 2022, and 2021 has no default.

YEARS = pd.DataFrame(
    {
        "y": [0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0, 1],
        "p": [0.1, 0.2, 0.3, 0.4] * 3,
        "date": pd.to_datetime(np.repeat(["2020", "2021", "2022"], 4)),
    }
)
SKIPPED = "2021 was skipped for having one class."


def test_the_largest_change_names_its_periods_and_those_skipped():
    check = checks.GiniByPeriod(date="date", **ROLES)
    message = check.evaluate(YEARS).message
    assert message.startswith(
        "The largest change in Gini, from 100% in 2020 to 50% in 2022, is 50 points"
    )
    assert message.endswith(f"at or above the red limit of 10 points, {NOISE}; {SKIPPED}")
    assert check.evaluate(YEARS[:8]).message == (
        "Gini by period could not be judged: a change needs two periods with both classes, and "
        f"there is one; {SKIPPED}"
    )


@pytest.mark.parametrize(
    ("years", "text"),
    [
        ([2020, 2021], "ranges from 0% in 2021 to 50% in 2020"),
        ([2020, 2022], "is 50% in 2020 and the same elsewhere"),
        ([2020], "is 50% in 2020"),
    ],
)
def test_a_rate_by_period_gives_its_range(years, text):
    check = checks.DefaultRateByPeriod(target="y", date="date", period="year")
    message = check.evaluate(YEARS[YEARS["date"].dt.year.isin(years)]).message
    assert message == f"The rate of positives {text}."


def test_a_sample_of_one_year_is_cut_by_quarter_unless_years_are_asked_for():
    frame = pd.DataFrame({"date": ["2024-02-01", "2024-08-01"] * 2, "y": [0, 0, 1, 1], "p": 0.5})
    check = checks.GiniByPeriod(date="date", **ROLES)
    assert check.evaluate(frame).table["period"].tolist() == ["2024Q1", "2024Q3"]
    suite = Suite([checks.GiniByPeriod()], date="date", period="year", strict=False, **ROLES)
    assert "span 1 year" in suite.evaluate(frame).skipped["gini_by_period"]


def test_a_lenient_suite_says_how_to_get_more_periods():
    suite = Suite([checks.GiniByPeriod()], date="date", strict=False, **ROLES)
    assert suite.evaluate(YEARS[:4]).skipped == {
        "gini_by_period": "It needs 2 periods, and the dates span 1 quarter. "
        "Pass a shorter period=."
    }


# What follows the opening.


@pytest.mark.parametrize(
    ("check", "remark"),
    [
        (checks.ObservedToExpected(), "there were 50 against 40 expected"),
        # The Brier score is (25 + 17) / 200, and that of a constant 25% × 75%.
        (checks.Brier(), "that is 12% worse than a constant forecast"),
        (
            checks.HosmerLemeshow(),
            "at the clearest gap, grade 1 defaulted at 30% against 10% predicted",
        ),
        (checks.GradeOrdering(), "grade 1 defaulted at 30% against 20% in the riskier grade 2"),
        (checks.HHI(), "grade 1 holds 50%"),
        (checks.Recall(cutoff=0.2), "scores were cut at 0.2"),
        (checks.PrAuc(), "a random model would give 0.25"),
    ],
)
def test_a_remark_gives_the_figures_behind_the_value(check, remark):
    report = Suite([check], grade="grade", **ROLES).evaluate(graded((100, 30, 0.1), (100, 20, 0.3)))
    (result,) = report.values()
    assert result.message.removesuffix(".").split("; ")[1] == remark


def test_a_model_fitted_on_the_reference_is_called_in_sample():
    check = checks.Gini(target="y", estimator=LogisticRegression(), estimator_features=["p"])
    message = check.fit(YEARS).evaluate(YEARS).message
    assert message.endswith(
        "; the model was fitted on the reference, whose predictions are therefore in-sample."
    )


# Grey and skipped.

BOOK = graded((10, 1, 0.1), (10, 6, 0.6))
SOUND = BOOK.assign(y=0)
ONE_CLASS = "the rows with an outcome and a value are all of one class"


@pytest.mark.parametrize(
    ("reference", "current", "reason"),
    [
        (BOOK, SOUND, ONE_CLASS),
        (SOUND, BOOK, f"in the reference, {ONE_CLASS}"),
        (BOOK, BOOK[:0], "the sample is empty: it has no rows, or none with weight"),
    ],
)
def test_grey_gives_its_reason_and_the_sample_at_fault(reference, current, reason):
    result = checks.GiniDifference(**ROLES).fit(reference).evaluate(current)
    assert result.light == "grey"
    assert result.message == f"Gini difference could not be judged: {reason}."


def test_a_comparison_says_what_it_lacks():
    # AUC = (6 × 9 + (6 × 4 + 1 × 9) / 2) / (7 × 13), and one outcome in 21 is unknown.
    reference = BOOK.reindex(range(21)).fillna({"p": 0.1})
    assert (checks.GiniDifference(**ROLES).fit(reference).evaluate(BOOK).message).endswith(
        "; Gini went from 54.9% to 54.9%; a comparison needs 20 rows of each class in each sample "
        "to be conclusive; 4.76% of the reference has no target."
    )


def test_lift_is_grey_where_no_model_could_pass():
    result = checks.Lift(**ROLES).evaluate(BOOK)
    assert result.light == "grey"
    assert result.message == (
        "Lift in the riskiest 10% is 1.71 but cannot be judged: at a rate of positives of 35% "
        "even a perfect model reaches only 2.86, which is not green."
    )


def points_suite(*, strict):
    """Points make no classes without a cut-off, which shows only once the check runs."""
    listed = [checks.ExcludedRows(), checks.Recall(thresholds=(0.8, 0.5))]
    return Suite(listed, higher_is_safer=True, strict=strict, **ROLES)


def test_a_listed_check_that_turns_out_not_to_apply_is_grey_and_fails_the_gate():
    report = points_suite(strict=True).evaluate(BOOK.assign(p=700 - 100 * BOOK["grade"]))
    assert (report["excluded_rows"].light, report.light, report.skipped) == ("green", "grey", {})
    assert failure(report) == [
        "- recall is grey: Recall could not be judged: it needs cutoff= to turn a score in points "
        "into classes."
    ]


def test_a_lenient_suite_skips_that_check():
    report = points_suite(strict=False).evaluate(BOOK.assign(p=700 - 100 * BOOK["grade"]))
    assert report.skipped == {"recall": "It needs cutoff= to turn a score in points into classes."}


def test_a_skipped_check_says_what_it_needs():
    report = Suite([checks.Gini(), checks.PSI()], strict=False, **ROLES).evaluate(BOOK)
    reason = "It needs a reference sample: pass reference=, or fit the suite."
    assert report.skipped == {"psi": reason}
    assert f"Skipped\n- PSI was skipped. {reason}" in repr(report)
    with pytest.raises(KeyError) as error:
        report["psi"]
    assert error.value.args == (f"'psi' was skipped. {reason}",)


def test_a_strict_suite_refuses_a_check_that_lacks_a_role():
    with pytest.raises(InputError, match=r"^gini cannot run\. It needs .*target="):
        Suite([checks.Gini()], prediction="p").evaluate(BOOK)


@dataclass(kw_only=True, eq=False, repr=False)
class Faulty(checks.ModelCheck):
    spec = checks.Spec(title="Faulty", reference="optional")

    def learn(self, sample):
        raise RuntimeError("no luck")

    def measure(self, sample):
        raise RuntimeError("no luck")


def test_a_check_that_breaks_is_grey_with_its_error():
    suite, error = Suite([Faulty()], **ROLES), "it failed with RuntimeError: no luck."
    assert suite.evaluate(BOOK)["faulty"].message == f"Faulty could not be judged: {error}"
    assert suite.fit(BOOK).evaluate(BOOK)["faulty"].message == (
        f"Faulty could not be judged: in the reference, {error}"
    )


def test_a_segment_is_grey_if_it_is_small_new_or_gone():
    def shops(**rows):
        return pd.DataFrame({"shop": np.repeat(list(rows), list(rows.values())), "x": 1.0})

    suite = Suite([checks.FillRateChange()], features=["x"], by="shop", min_segment_rows=6)
    report = suite.fit(shops(a=6, b=5, c=6, e=6)).evaluate(shops(a=5, b=6, d=6, e=6))
    grey = {
        shop: part["fill_rate_change"].message.removeprefix("Fill rate change could not be judged")
        for shop, part in report.segments.items()
        if part.light == "grey"
    }
    assert grey == {
        "a": ": the segment is too small, with 5 rows of the 6 that min_segment_rows asks for.",
        "b": ": the reference has only 5 rows of the segment.",
        "c": ": the reference has this segment, and the current sample has no row of it.",
        "d": ": the segment is new: the reference lacks it.",
    }


# The verdict and the gate.

KINDS = {
    "green": {"thresholds": (6, 8)},
    "green?": {"thresholds": (4, 8)},
    "yellow": {"thresholds": (1, 8)},
    "yellow?": {"thresholds": (2, 8)},
    "red": {"thresholds": (1, 2)},
    "red?": {"thresholds": (2, 2.5)},
    "grey": {"thresholds": (6, 8), "column": "empty"},
    "advisory": {"thresholds": (1, 2), "advisory": True},
    "unlit": {"thresholds": None},
}


def report_of(kinds):
    """Checks named m0, m1, ... with these lights. A question mark is one that is not conclusive."""
    listed = [mean(name=f"m{place}", **KINDS[kind]) for place, kind in enumerate(kinds.split())]
    return Suite(listed, title="Loans").evaluate(FIVE.assign(empty=np.nan))


def verdict_line(report):
    return " ".join(repr(report).split("\n\n")[0].splitlines())


def failure(report, *light, **options):
    with pytest.raises(ValidationError) as error:
        report.raise_on(*light, **options)
    heading, *lines = str(error.value).splitlines()
    assert heading == "The model did not pass validation:"
    return lines


ONE_OF_TWO = "1 of 2 judged checks is past a limit."


@pytest.mark.parametrize(
    ("kinds", "line"),
    [
        ("unlit advisory", "NO LIGHT No check that counts has a light, so there is no verdict."),
        ("green advisory", "GREEN No limit is passed."),
        ("green green?", "GREEN None of 2 judged checks is past a limit."),
        ("grey", "GREY No check could be judged."),
        ("green grey", "GREY No limit is passed. Another check could not be judged."),
        ("green red", f"RED {ONE_OF_TWO} Sampling noise does not explain that."),
        (
            "green yellow? grey grey",
            f"YELLOW {ONE_OF_TWO} Sampling noise could explain that. Another 2 checks could not be "
            "judged.",
        ),
        (
            "yellow red red? green",
            "RED 3 of 4 judged checks are past a limit. Sampling noise is ruled out for 2 and "
            "could explain 1.",
        ),
        (
            "yellow red?",
            "RED 2 of 2 judged checks are past a limit. Sampling noise is ruled out for 1 and "
            "could explain 1. No red light is conclusive.",
        ),
    ],
)
def test_the_verdict_says_what_the_light_rests_on(kinds, line):
    assert verdict_line(report_of(kinds)) == f"Loans: {line}"


@pytest.mark.parametrize(
    ("thresholds", "ending"),
    [
        (
            None,
            "passed. No measure of accuracy has limits, so the verdict does not cover accuracy.",
        ),
        ((1, 2), "None of 2 judged checks is past a limit."),
    ],
)
def test_the_verdict_owns_up_to_not_covering_accuracy(thresholds, ending):
    suite = Suite([checks.ExcludedRows(), checks.MAE(thresholds=thresholds)], **ROLES)
    assert verdict_line(suite.evaluate(BOOK)).endswith(ending)


FAILURES = [
    f"- m0 is red: {MEAN}, at or above the red limit of 2, {ONLY_YELLOW}.",
    f"- m1 is red: {MEAN}, at or above the red limit of 2.5, {NOISE}.",
    f"- m2 is yellow: {MEAN}, at or above the yellow limit of 1, {REAL}.",
    f"- m3 is yellow: {MEAN}, at or above the yellow limit of 2, {NOISE}.",
    "- m4 is grey: Mean could not be judged: no row has all the values that it needs.",
]


@pytest.mark.parametrize(
    ("light", "conclusive_only", "failing"),
    [
        ("red", False, [0, 1, 4]),
        ("red", True, [0, 4]),
        ("yellow", False, [0, 1, 2, 3, 4]),
        ("yellow", True, [0, 2, 4]),
    ],
)
def test_the_gate_quotes_every_check_that_fails_it(light, conclusive_only, failing):
    report = report_of("red red? yellow yellow? grey green advisory unlit")
    lines = failure(report, light, conclusive_only=conclusive_only)
    assert lines == [FAILURES[place] for place in failing]


def test_the_gate_passes_yellow_and_advice_by_default():
    report_of("green yellow advisory unlit").raise_on()


def test_a_yellow_feature_does_not_carry_an_unjudged_one_through_the_gate():
    report = Suite([checks.FeatureGini(thresholds=(0.6, 0.1))], target="y").evaluate(RANKED)
    (line,) = failure(report)
    assert line.startswith("- feature_gini is yellow: The lowest Gini, that of a, is 50%")
    assert f"Judged only in part. Left out: b and c ({NO_ROW})." in " ".join(repr(report).split())


def test_the_gate_fails_if_nothing_ran():
    report = Suite([checks.PSI()], strict=False, **ROLES).evaluate(BOOK)
    assert failure(report) == ["- no check could run: see the report's skipped"]


def test_an_interval_past_the_limit_that_is_not_conclusive_says_why():
    before = make_credit_portfolio(600, random_state=14)
    now = make_credit_portfolio(600, random_state=114, drift=0.53, start="2025-01-01")
    check = checks.PSIByPeriod(date="date", features=["age", "dti", "income", "purpose"])
    result = check.fit(before).evaluate(now)
    assert result.interval[0] > 0.1
    assert "within the yellow limit once all the comparisons are allowed for" in result.message
