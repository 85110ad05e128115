"""Which lights count in the verdict, and how far. ``docs/verdict.md`` states the rule."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from skvalid.core import Policy
from skvalid.core.wording import as_clause
from skvalid.results import QUESTIONS, Answer, Ground, Report, Result, worst_light
from skvalid.results.answers import as_it_stands, question_of
from skvalid.stats.intervals import ALPHA, critical_value
from skvalid.suite.rules import RULE
from skvalid.suite.rules.counts import GREEN, GREY, RED, YELLOW, Counts, Terms, milder
from skvalid.suite.rules.data import too_good
from skvalid.suite.rules.ranking import GINIS
from skvalid.suite.sentences import answer_sentence, segment_clause

_ON_OUTCOMES = ("ranking", "calibration", "accuracy")


def answers_of(report: Report, terms: Terms) -> dict[str, Answer]:
    """Answer the questions that a report's results and segments bear on."""
    grounds: dict[str, list[Ground]] = {question: [] for question in QUESTIONS}
    for name, result in report.items():
        counts = RULE.get(name)
        if counts and counts.unless in report and name in terms.as_proven:
            counts = counts.otherwise
        if name not in terms.as_proven:
            question = counts.question if counts else question_of(result.topic)
            grounds[question] += _as_policy(result)
        elif counts and not result.advisory:
            grounds[counts.question] += _as_proven(result, counts, terms)
    for name, why in report.skipped.items():
        if name in terms.demanded:
            reason = f"the check {name} has custom limits, but was skipped: {as_clause(why)}"
            grounds[question_of(terms.topics[name])].append(Ground.unjudged(None, reason))
    grounds["data"] += [Ground(None, YELLOW, YELLOW, why) for why in too_good(report, terms)]
    if terms.judges_model and not any(grounds[question] for question in _ON_OUTCOMES):
        reason = "no check with limits judges the model against the outcomes"
        grounds["accuracy"].append(Ground.unjudged(None, reason))
    if terms.judges_stability and not grounds["stability"]:
        reason = "nothing was compared with a reference, which needs a model or features in both"
        grounds["stability"].append(Ground.unjudged(None, reason))
    if "group" in terms.unused_roles and terms.counts_segments:
        reason = "this preset cannot compare groups, so add a check such as AdverseImpact"
        grounds["fairness"].append(Ground.unjudged(None, reason))
    for question, ground in terms.warnings:
        if question == "data" or grounds[question]:
            grounds[question].append(ground)
    if _model_holds(grounds):
        grounds["stability"] = [
            replace(
                one,
                light=YELLOW,
                proven=milder(one.proven, YELLOW),
                reason="the model still works on the new population",
            )
            if one.check in terms.as_proven and one.light == RED
            else one
            for one in grounds["stability"]
        ]
    for question, ground in _bad_segments(report, terms) if terms.counts_segments else ():
        grounds[question].append(ground)
    return {
        question: Answer(answer_sentence(question, found, report, terms.as_proven), tuple(found))
        for question, found in grounds.items()
        if found
    }


def _as_policy(result: Result) -> list[Ground]:
    """Count the user's limits as they stand, and a conclusive alarm in an earlier row as yellow."""
    grounds = as_it_stands(result)
    if grounds and grounds[0].proven.severity > grounds[0].light.severity:
        grounds[0] = Ground(result.name, YELLOW, YELLOW)
    return grounds


def _as_proven(result: Result, counts: Counts, terms: Terms) -> list[Ground]:
    """Count our limits as far as the interval proves them."""
    if result.light is None:
        return []
    matters = result.failed or (counts.is_main and (result.light == GREY or result.not_judged))
    gaps = [Ground.unjudged(result.name)] if matters else []
    if math.isnan(result.value):
        return gaps
    if gaps and counts.gaps_lack_rows:
        gaps = [Ground(result.name, GREY, GREEN)]
    # A conclusive alarm in a row other than those that give the light is an earlier period.
    proven = worst_light([result.proven, YELLOW if result.finding else GREEN]) or GREEN
    # Only an alarm can be capped, and some caps take a while to read from the result's table.
    most = counts.at_most(result, terms) if proven != GREEN or result.light == RED else GREEN
    why = counts.because if most.severity < proven.severity else ""
    proven = milder(proven, most)
    too_little = counts.is_main and result.light == most == RED and proven == GREEN
    # One default can give any Gini.
    too_little |= counts.is_main and result.key in GINIS and result.interval is None
    return [Ground(result.name, GREY if too_little else proven, proven, why), *gaps]


def _model_holds(grounds: Mapping[str, list[Ground]]) -> bool:
    """Tell whether outcomes show that the model still ranks and is calibrated."""
    # A weak segment counts as yellow at most, so it must not keep a shift red.
    ranking, calibration, accuracy = (
        worst_light(g.light for g in grounds[q] if g.check != "weak_segments" or g.light == RED)
        for q in _ON_OUTCOMES
    )
    orders = {ranking, accuracy} - {None}
    return bool(orders) and orders <= {GREEN, YELLOW} and calibration in (None, GREEN)


def _bad_segments(report: Report, terms: Terms) -> Iterator[tuple[str, Ground]]:
    """Find what is conclusively past a limit in a segment, allowing for all that was looked at."""
    looked_at = [
        (level, part, part[name])
        for level, part in report.segments.items()
        for name, counts in RULE.items()
        if counts.in_segments and name in part and part.counts_as(name) and part[name].interval
    ]
    stretch = critical_value(ALPHA / max(len(looked_at), 1)) / critical_value(ALPHA)
    found: dict[str, list[tuple[Hashable, Result]]] = {}
    for level, part, result in looked_at:
        ends = [result.value + (end - result.value) * stretch for end in result.interval or ()]
        policy = Policy(result.direction, result.thresholds)
        holds = ends[0] * ends[1] > 0 if result.direction == "zero" else True
        holds &= all(policy.light(end) != GREEN for end in ends)
        holds &= not (result.name in GINIS and _ranks_as_promised(part))
        # What the whole sample shows as well is counted there.
        own, whole = (one.counts_as(result.name, proven=True) or GREEN for one in (part, report))
        if holds and own.is_alarm and own.severity > whole.severity:
            found.setdefault(result.name, []).append((level, result))
    for name, bad in found.items():
        yield RULE[name].question, Ground(None, YELLOW, YELLOW, segment_clause(report.by, bad))


def _ranks_as_promised(segment: Report) -> bool:
    """Tell whether the PDs' own spread explains a low Gini, as it does within a band of risk."""
    slope = segment.get("calibration_line")
    return bool(slope and slope.interval and slope.interval[1] >= 0)
