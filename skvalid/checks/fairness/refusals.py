"""Which applications a model refuses: by a cut-off, or by its predicted class."""

from collections.abc import Hashable
from dataclasses import dataclass

from skvalid.checks.fairness.groups import checked_control
from skvalid.core import UsesModel
from skvalid.core.parameters import role
from skvalid.data import Sample, terms
from skvalid.data import requests as ask
from skvalid.data.classes import positive_class
from skvalid.data.columns import as_label
from skvalid.data.cutoff import Cutoff, lower_class_refused, require_cutoff
from skvalid.data.estimators import Response
from skvalid.data.limits import MAX_NUMBERED_CLASSES
from skvalid.exceptions import InputError
from skvalid.stats.summaries.groups import GroupSums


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
    whole, pos_label = sample.source.whole, sample.roles.pos_label
    is_text = whole.kind(column) == "category"
    if sample.higher_is_safer or not (
        is_text or all(end.is_integer() for end in whole.summary(ask.Extent(column)))
    ):
        return None
    found = whole.summary(ask.Frequent(column))
    if found.n_levels > MAX_NUMBERED_CLASSES or found.has_fractions:
        return None
    if found.n_levels <= 2:
        return ask.Outcome(column, positive_class(found.labels, pos_label, "the prediction"))
    if as_label(pos_label) in found.labels:
        return ask.Outcome(column, as_label(pos_label))
    raise InputError(
        f"The prediction has {found.n_levels} classes. Say with pos_label= which of them is the "
        "refusal, or pass cutoff= if they are scores."
    )
