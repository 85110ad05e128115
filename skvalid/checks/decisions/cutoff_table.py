"""Who is approved at each cut-off, and how many of them default?"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from skvalid.core import Measurement, ModelCheck, Spec
from skvalid.core.charts import threshold_rules
from skvalid.core.measurement import evidence_columns
from skvalid.core.parameters import role
from skvalid.core.spec import FAULT_SCALE, in_presets
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.cutoff import LEAST_KNOWN, Cutoff, CutoffSteps, levels_on, require_cutoff, scored
from skvalid.data.limits import require_between, require_count
from skvalid.data.outcome_rows import with_known_outcomes
from skvalid.exceptions import InputError, Undefined
from skvalid.measures.exposure import exposure_of, held_cells
from skvalid.results import Axis, Layer, Plot, Rule
from skvalid.results.formatting import PERCENT, count_of, format_interval, format_value, percent
from skvalid.stats.arrays import Floats, Mask, ratio
from skvalid.stats.bins.edges import rounding_of
from skvalid.stats.disclosure import amounts_shown
from skvalid.stats.intervals import Estimate, proportion
from skvalid.stats.summaries.groups import GroupSums

_MAX_CUTOFFS = 100
# Fewer outcomes than this can be missing by chance.
_FEWEST_TO_MISS = 20
_NO_VALUE = Estimate(math.nan)


def amount(xp: Any, exposure: Any, *others: Any) -> Any:
    """Take the exposure."""
    return exposure


def defaulted_amount(xp: Any, exposure: Any, outcome: Any) -> Any:
    """Take the exposure of a default."""
    return exposure * outcome


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionCheck(ModelCheck):
    """A check of who is approved. Applicants without an outcome count in its approval rates."""

    cutoff: float | None = role()
    exposure: Hashable = role()

    def in_scope(self, sample: Sample) -> Sample:
        """Keep every row, since an application needs no outcome to be approved."""
        return sample

    @staticmethod
    def with_outcomes(sample: Sample) -> Sample:
        """Keep the rows whose outcome can be known, and note in the result how many cannot."""
        known = with_known_outcomes(sample)
        if known is not sample:
            sample.notes |= known.notes
        return known

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        columns = super().columns_read(sample, fitting=fitting)
        require_cutoff(sample)
        return columns

    @staticmethod
    def exposures(sample: Sample, steps: Sequence[CutoffSteps], *, outcomes: bool) -> GroupSums:
        """Sum the exposure in each cell and, with ``outcomes``, also that of its defaults."""
        keys, exposure = [one.key for one in steps], exposure_of(sample)
        if outcomes:
            sums = sample.sums(amount, defaulted_amount, of=[exposure, sample.outcome], by=keys)
        else:
            sums = sample.sums(amount, of=[exposure], by=keys)
        return scored(sums, steps)


def without_exposure(cells: GroupSums, amounts: GroupSums) -> str:
    """Say how many rows have no exposure."""
    count = cells.n_rows - amounts.n_rows
    return (
        f"the figures by exposure leave out {count_of(count, 'row')} without one" if count else ""
    )


def without_outcome(cells: GroupSums, known: GroupSums) -> str:
    """Say how many rows have no outcome."""
    count = cells.n_rows - known.n_rows
    return (
        f"the default rates leave out {count_of(count, 'row')} without a usable outcome"
        if count
        else ""
    )


@in_presets("pd_model")
@dataclass(kw_only=True, eq=False, repr=False)
class CutoffTable(DecisionCheck):
    """The default rate of the approved applications, at the current cut-off and at other cut-offs.

    An application is refused if its prediction is equal to the cut-off or riskier. Rows without an
    outcome count in the approval rate and the exposure, but not in the default rates. There is no
    light unless you set ``thresholds`` to the default rates that you can accept.

    Parameters
    ----------
    cutoffs : int or sequence of float, default 10
        The other cut-offs to show. An integer divides the approval rate into that many equal steps.

    Examples
    --------
    Applications with a PD below 10% are approved.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.CutoffTable(target="default", prediction="pd", cutoff=0.1)
    >>> result = check.evaluate(loans)
    >>> print(round(result.details["approval_rate"], 2), round(result.value, 3))
    0.87 0.026
    """

    spec = Spec(
        title="Cut-off table",
        formula="The default rate among the rows that are safer than `cutoff`",
        reading="Each point is a cut-off. Further to the right, more applicants are approved, and "
        "their default rate is higher.",
        needs=("target", "prediction", "cutoff"),
        percent_details=(
            *("approval_rate", "approval_rate_low", "approval_rate_high"),
            *("rate_by_exposure", "rate_by_exposure_low", "rate_by_exposure_high"),
        ),
        **FAULT_SCALE,
    )
    cutoffs: int | Sequence[float] = 10

    def validate_params(self) -> None:
        if isinstance(self.cutoffs, Integral):
            require_count("cutoffs", self.cutoffs, 1, _MAX_CUTOFFS)
            return
        if not isinstance(self.cutoffs, Iterable) or len(list(self.cutoffs)) > _MAX_CUTOFFS:
            raise InputError(f"cutoffs takes a count, or a list of up to {_MAX_CUTOFFS} cut-offs.")
        for cutoff in self.cutoffs:
            require_between("cutoffs", cutoff, -math.inf, math.inf)

    def measure(self, sample: Sample) -> Measurement:
        cutoff, safer = Cutoff.of(sample).value, sample.higher_is_safer
        others = (
            one for one in self._others(sample) if abs(one - cutoff) > 8 * rounding_of(cutoff)
        )
        limits = sorted({cutoff, *others}, reverse=safer)
        steps, own = (
            CutoffSteps(sample.prediction.column, tuple(limits), safer),
            limits.index(cutoff),
        )
        known = self.with_outcomes(sample)
        cells = scored(sample.sums(by=[steps.key]), [steps])
        judged = scored(known.sums(by=[steps.key, known.outcome]), [steps])
        if not len(judged):
            raise Undefined("no row has both an outcome and a prediction")

        approved, n = _up_to(steps, cells, cells.weight), _up_to(steps, judged, judged.weight)
        # Beyond the cut-off in use, the rate would be that of the old approvals alone.
        added, added_known = approved - approved[own], n - n[own]
        shown = added_known * approved[own] >= LEAST_KNOWN * n[own] * added * (1 - 1e-9)
        shown[: own + 1] = [_is_known(sample, known, limit) for limit in limits[: own + 1]]
        shown[own:] &= shown[own]
        outcome, places = levels_on(judged, 1), steps.of(judged)
        rates = [
            judged.share(outcome, places <= row) if is_shown else _NO_VALUE
            for row, is_shown in enumerate(shown)
        ]
        approval = cells.share(steps.of(cells) <= own)
        table: dict[str, Any] = {
            "cutoff": limits,
            "in_use": [limit == cutoff for limit in limits],
            "approval_rate": (approved / cells.weight.sum()).clip(max=1),
            "n": n,
            "defaults": _up_to(steps, judged, judged.weight * outcome),
            **evidence_columns(rates),
            **_mean_pd(known, steps, shown),
        }
        details = _with_interval("approval_rate", approval)
        remarks = [f"it approves {percent(approval.value)} of the applicants"]
        if "exposure" in sample.roles.named:
            amounts = self.exposures(sample, [steps], outcomes=False)
            losses = self.exposures(known, [steps], outcomes=True)
            exposure = _up_to(steps, amounts, amounts.totals[0])
            sized = _shown_up_to(steps, held_cells(sample, (), steps.key))
            table["exposure"] = amounts_shown(exposure, sized)
            table["exposure_share"] = amounts_shown(ratio(exposure, amounts.totals[0].sum()), sized)
            lent, lost = (_up_to(steps, losses, total) for total in losses.totals)
            classes = held_cells(known, (), steps.key, known.outcome).split(1).values()
            rated = np.logical_and.reduce([shown, *(_shown_up_to(steps, c) for c in classes)])
            table["rate_by_exposure"] = amounts_shown(ratio(lost, lent), rated)
            rate = _rate_by_exposure(losses.take(np.flatnonzero(steps.of(losses) <= own)))
            rate = rate if rated[own] else _NO_VALUE
            details |= _with_interval("rate_by_exposure", rate)
            if interval := rate.interval():
                remarks.append(
                    f"they hold {percent(table['exposure_share'][own])} of the exposure, and by "
                    f"exposure their default rate is {percent(rate.value)} (95% interval "
                    f"{format_interval(interval, PERCENT)})"
                )
            remarks.append(without_exposure(cells, amounts))
        remarks.append(without_outcome(cells, judged))
        if shown[own] and not shown.all():
            remarks.append("too few of the refused have an outcome to judge a looser cut-off")
        at = f"the cut-off of {format_value(cutoff, digits=6)}"
        why = "none of the approved has an outcome" if approved[own] else "nobody is approved"
        if n[own]:
            why = "too few of the riskiest applicants whom it approves have an outcome to judge it"
        return Measurement(
            value=rates[own],
            n_rows=cells.n_rows,
            dropped_because="for lack of a prediction",
            subject=f"At {at}, the default rate among the approved",
            statement=None if n[own] and shown[own] else f"At {at}, {why}",
            remarks=remarks if approved[own] else (),
            table=table,
            keys=["cutoff"],
            details=details,
            chart=self._chart(table, own),
        )

    def _others(self, sample: Sample) -> list[float]:
        if isinstance(self.cutoffs, Iterable):
            return [Cutoff.of(sample, cutoff, name="cutoffs").value for cutoff in self.cutoffs]
        scores = sample.by_risk(sample.distribution(sample.prediction.column))
        if not scores.rows:
            return []
        # The first score beyond each share is refused, so that the share itself is approved.
        found = np.unique(scores.quantiles(np.arange(1, self.cutoffs) / self.cutoffs + 1e-9))
        found = found[found > scores.values[0]]
        wanted = scores.weight_up_to(found, "left")
        for digits in range(3, 18):
            short = np.array([float(f"{value:.{digits}g}") for value in found])
            below = scores.weight_up_to(
                short - [rounding_of(one) for one in short.tolist()], "left"
            )
            if (abs(below - wanted) <= 0.00501 * scores.total).all():
                break
        return list((0.0 - short if sample.higher_is_safer else short).tolist())

    def _chart(self, table: dict[str, Any], own: int) -> Plot:
        x = table["approval_rate"]
        layers = [
            Layer("connected", "Default rate", x, table["value"], table["low"], table["high"])
        ]
        for column, name in (("mean_pd", "Mean PD"), ("rate_by_exposure", "By exposure")):
            if column in table:
                layers.append(Layer("line", name, x, table[column]))
        rule = Rule("x", x[own], f"cut-off {format_value(table['cutoff'][own], digits=6)}")
        return Plot(
            Axis("Approval rate", PERCENT),
            Axis("Default rate among the approved", PERCENT),
            tuple(layers),
            (rule, *threshold_rules(self.policy)),
        )


def _is_known(sample: Sample, known: Sample, cutoff: float) -> bool:
    """Tell whether the riskiest tenth of the approved have outcomes about as often as the rest.

    If they do not, the cut-off is looser than the one under which the outcomes were collected.
    """
    column, safer = sample.prediction.column, sample.higher_is_safer
    scores, limit = sample.by_risk(sample.distribution(column)), -cutoff if safer else cutoff
    (start,) = scores.quantiles([0.9 * scores.weight_up_to(limit, "left") / scores.total]).tolist()
    if start >= limit:
        return True
    steps = CutoffSteps(column, (-start if safer else start, cutoff), safer)
    (rest, both), (rest_known, both_known) = (
        _up_to(steps, cells, cells.rows)
        for cells in (
            scored(sample.sums(by=[steps.key]), [steps]),
            scored(known.sums(by=[steps.key, known.outcome]), [steps]),
        )
    )
    expected = (both - rest) * rest_known / (rest or 1)
    return bool(expected < _FEWEST_TO_MISS or both_known - rest_known >= LEAST_KNOWN * expected)


def _up_to(steps: CutoffSteps, cells: GroupSums, values: Floats) -> Floats:
    """Sum a value of each cell over what each cut-off approves."""
    by_step = np.bincount(steps.of(cells).astype(np.intp), values, len(steps.limits) + 1)
    return np.cumsum(by_step, dtype=float)[:-1]


def _shown_up_to(steps: CutoffSteps, cells: GroupSums) -> Mask:
    """Tell at which cut-offs a sum over the approved shows no client, alone or by subtraction."""
    cells, shown = scored(cells, [steps]), np.zeros(len(steps.limits), dtype=bool)
    places, last = steps.of(cells), -1
    for row in range(len(shown)):
        if cells.shows((last < places) & (places <= row)) and cells.shows(places > row):
            shown[row], last = True, row
    return shown


def _mean_pd(known: Sample, steps: CutoffSteps, shown: Mask) -> dict[str, Floats]:
    """Give the mean prediction of the approved who have an outcome, if it is a probability."""
    low, high = known.summary(ask.Extent(steps.column))
    if steps.safer or low < 0 or high > 1:
        return {}
    sums = known.sums(terms.second, of=[known.outcome, known.prediction], by=[steps.key])
    means = ratio(_up_to(steps, sums, sums.totals[0]), _up_to(steps, sums, sums.weight))
    return {"mean_pd": np.where(shown & _shown_up_to(steps, sums), means, np.nan)}


def _rate_by_exposure(cells: GroupSums) -> Estimate:
    """Estimate the defaulted share of the exposure, with Wilson's interval."""
    if not cells.totals[0].sum():
        return _NO_VALUE
    sums = cells.pooled()
    lent, lost = sums.means[:, 0]
    rate = min(float(lost / lent), 1.0)
    # A large loan that happened not to default leaves no trace in the variance, so the size is at
    # most what the spread of the amounts allows.
    mix = [-rate / lent, 1 / lent]
    size = float(sums.totals[0, 0] ** 2 / sums.products[0, 0, 0] / sums.design_effect(mix)[0])
    if 0 < rate < 1 and (variance := float(sums.mean_variance(mix)[0])) > 0:
        size = min(size, rate * (1 - rate) / variance)
    return proportion(rate, size)


def _with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    low, high = estimate.interval() or (math.nan, math.nan)
    return {name: estimate.value, f"{name}_low": low, f"{name}_high": high}
