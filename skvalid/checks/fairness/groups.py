"""The groups that the checks of fairness compare, and what counts as a refusal."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from skvalid.core import UsesModel
from skvalid.core.measurement import JudgedTable
from skvalid.core.parameters import role
from skvalid.core.policy import UNJUDGED
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.cutoff import Cutoff, lower_class_refused, require_cutoff
from skvalid.data.estimators import Response
from skvalid.data.labels import as_label, positive_class, require_one_spelling, show_labels
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.data.predictions import class_codes
from skvalid.data.roles import describe
from skvalid.exceptions import InputError, Undefined, did_you_mean
from skvalid.results import Light
from skvalid.results.formatting import list_some, percent
from skvalid.stats.disclosure import MIN_CLIENTS
from skvalid.stats.summaries.groups import GroupSums

MAX_GROUPS = 50
# With fewer effective rows, a mean is too far from normal, and a group is a poor control.
FEWEST_ROWS = 30
# What ``not_judged`` calls the rows that were not compared, where they are the majority.
MOST_ROWS = "most of the rows"


@dataclass(frozen=True)
class Groups:
    """The groups in a sample. Each is known by its place, which is the number of its bin.

    Parameters
    ----------
    key : Binned
        Sums by group. The levels that are too rare to be named share one bin.
    names : list
        The name of each place.
    sizes : mapping
        The weight of each group that has rows. Rows without a group are in none.
    control : int or None
        The place of the control, if the user named one.
    total : float
        The weight of all rows, with a group or without.
    too_few : str
        The words for a group that is too small to be shown.
    """

    key: ask.Binned
    names: list[Hashable]
    sizes: Mapping[int, float]
    control: int | None
    total: float
    too_few: str

    @classmethod
    def of(cls, sample: Sample) -> "Groups":
        """Read the roles ``group`` and ``control``, and refuse values that cannot be meant."""
        column = sample.column_of("group")
        key, names = sample.grouped(column, "group", MAX_GROUPS)
        levels = names[:-2]
        require_one_spelling(levels, describe(column))
        control = checked_control(sample, column)
        if control is not None and control not in levels:
            raise Undefined(f"the control has {sample.too_few} here")
        sums = sample.sums(by=[key])
        sizes = dict(zip(cast("list[int]", sums.labels), sums.weight.tolist(), strict=True))
        sizes.pop(len(names) - 1, None)
        return cls(
            key,
            names,
            dict(sorted(sizes.items())),
            None if control is None else levels.index(control),
            float(sums.weight.sum()),
            sample.too_few,
        )

    @property
    def ungrouped(self) -> float:
        """The share of the weight that has no group."""
        return max(round(1 - sum(self.sizes.values()) / self.total, 12), 0.0)

    @property
    def rare(self) -> int:
        """The place of the levels that are too rare to be named."""
        return len(self.names) - 2

    def shown(self, sums: GroupSums) -> GroupSums:
        """Keep the groups that have enough rows in these sums not to expose a person."""
        shown = sums.shown
        kept = [
            (cast("int", place), row)
            for row, place in enumerate(sums.labels)
            if place in self.sizes and shown[row]
        ]
        return sums.take([row for _, row in sorted(kept)])

    def compared(self, sums: GroupSums, needed: str) -> tuple[GroupSums, dict[str, str]]:
        """Give the sums of the groups that can be compared, and why each other group cannot."""
        shown, few = self.shown(sums), self.too_few
        if self.control is not None and self.control not in shown.labels:
            raise Undefined(f"the control has {few} with {needed}")
        if len(shown) < 2:
            raise Undefined(
                f"{describe(self.key.column)} needs two groups that have "
                f"{few.removeprefix('fewer than ')} or more with {needed}"
            )
        hidden = {
            self.named(place): f"levels of {few} are not named, and are too few to judge together"
            if place == self.rare
            else f"it has {few} with {needed}"
            for place in self.sizes
            if place not in shown.labels
        }
        return shown, hidden

    def named(self, place: int) -> str:
        """Name a group in a sentence."""
        return in_words(str(self.key.column), self.names[place])


def in_words(column: str, level: Hashable) -> str:
    """Name a group. A code such as 1 or True says nothing without its column."""
    return level if isinstance(level, str) else f"{column} = {level}"


def checked_control(sample: Sample, column: Hashable) -> Hashable:
    """Give the control as a label, and refuse one that the whole table lacks."""
    given = sample.roles.control
    if given is None:
        return None
    if not isinstance(given, Hashable) or isinstance(given, tuple):
        raise InputError(f"control= takes one level of {describe(column)}, not {given!r}.")
    # A segment may lack the control, which is no fault of the input.
    levels = Sample(sample.source.whole, sample.roles).nameable(column)
    if (control := as_label(given)) not in levels:
        known = f" Those are {show_labels(list(levels), 10)}." if levels else ""
        raise InputError(
            f"The control, {given!r}, is not among the levels of {describe(column)} that have "
            f"{MIN_CLIENTS} {'rows' if sample.client is None else 'clients'} or more."
            f"{known}{did_you_mean(given, levels)}"
        )
    return control


def unseen_majority(share: float, lack: str) -> dict[Hashable, str]:
    """Give an entry of ``not_judged`` if most rows were left out, since the rest may be unlike."""
    is_most = round(share, 9) > 0.5
    return {MOST_ROWS: f"{percent(share, 2)} lack {lack}"} if is_most else {}


def without_unearned_greens(table: JudgedTable, lacks: Sequence[tuple[str, str]]) -> JudgedTable:
    """Leave a row unjudged where it rests on too little, and its interval settles nothing.

    ``lacks`` has each row's name, and what it lacks or else an empty text.
    """
    verdicts, not_judged = list(table.verdicts), dict(table.not_judged)
    for row, (verdict, (name, lack)) in enumerate(zip(table.verdicts, lacks, strict=True)):
        if lack and verdict.light and not verdict.conclusive:
            not_judged.setdefault(name, lack)
            if verdict.light == Light.GREEN:
                verdicts[row] = UNJUDGED
    return replace(table, verdicts=verdicts, not_judged=not_judged)


def unjudged_clauses(not_judged: Mapping[Hashable, str]) -> list[str]:
    """Say which groups were not judged, and why."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in not_judged.items():
        by_reason.setdefault(reason, []).append(str(name))
    return [
        f"there is no verdict on {list_some(names)}: {reason}"
        for reason, names in by_reason.items()
    ]


@dataclass(kw_only=True, eq=False, repr=False)
class GroupCheck(UsesModel):
    """A check that compares the groups of a protected attribute with a control.

    Parameters
    ----------
    use_predict : bool, default True
        Without ``cutoff``, take the classes of the estimator's ``predict`` as its decisions. The
        presets for scores set it to False, since a lender seldom refuses at a PD of 50%.
    """

    group: Hashable = role()
    control: Hashable = role()
    cutoff: float | None = role()
    use_predict: bool = True

    @property
    def response(self) -> Response:
        return "predict" if self.cutoff is None and self.use_predict else "score"

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        columns = super().columns_read(sample, fitting=fitting)
        # Checked here, so that a suite stops with the error before it does any work.
        if sample.source.whole.n_rows:
            checked_control(sample, sample.column_of("group"))
        require_cutoff(sample)
        return columns


@dataclass(frozen=True)
class Refusals:
    """The rule that refuses a row.

    Parameters
    ----------
    term, input
        The term is 1 for a refused row, and 0 for an approved one.
    words : str
        The refused rows, such as "a prediction of 0.15 or more".
    """

    term: ask.Term
    input: ask.Input
    words: str

    @classmethod
    def of(cls, sample: Sample, *, use_predict: bool) -> "Refusals | None":
        """Find the rule, or return ``None`` for scores without a cut-off."""
        if sample.roles.cutoff is not None:
            cutoff, lower = Cutoff.of(sample), lower_class_refused(sample)
            return cls._of_class(lower) if lower else cls(cutoff, sample.prediction, cutoff.words)
        scores = any(
            hasattr(sample.roles.estimator, name) for name in ("predict_proba", "decision_function")
        )
        if scores and not use_predict:
            return None
        refused = predicted_refusal(sample, sample.predicted("predict"))
        return None if refused is None else cls._of_class(refused)

    @classmethod
    def _of_class(cls, refused: ask.Outcome) -> "Refusals":
        return cls(terms.first, refused, f"a predicted class of {refused.positive!r}")

    def sums(self, sample: Sample, *by: ask.Key) -> GroupSums:
        """Sum the refusals in each group."""
        return sample.sums(self.term, of=[self.input], by=by)


def predicted_refusal(sample: Sample, column: Hashable) -> ask.Outcome | None:
    """Flag the positive class in a column of predicted classes. A column of scores has none."""
    # A segment may hold one class alone.
    whole, pos_label = Sample(sample.source.whole, sample.roles), sample.roles.pos_label
    is_text = whole.source.kind(column) == "category"
    if sample.higher_is_safer or not (is_text or class_codes(whole, column)):
        return None
    if (found := whole.summary(ask.Frequent(column))).n_levels > MAX_NUMBERED_CLASSES:
        return None
    if found.n_levels <= 2:
        return ask.Outcome(column, positive_class(found.labels, pos_label, "the prediction"))
    if as_label(pos_label) in found.labels:
        return ask.Outcome(column, as_label(pos_label))
    raise InputError(
        f"The prediction has {found.n_levels} classes. Say with pos_label= which of them is the "
        "refusal, or pass cutoff= if they are scores."
    )
