"""How a score orders positives and negatives, and the measures that follow from that alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skvalid.caching import cached_property
from skvalid.exceptions import Undefined
from skvalid.stats.arrays import Floats, Ints, effective_size, running_total, search_ascending
from skvalid.stats.summaries.distribution import Distribution, sorted_with_order


@dataclass(frozen=True, eq=False)
class Steps:
    """Weights along the positives' k distinct scores, safest first.

    Parameters
    ----------
    positives, tied : ndarray of shape (k,)
        The positives and the negatives at each of those scores.
    between : ndarray of shape (k + 1,)
        The negatives strictly between neighbouring scores, and beyond both ends.
    """

    positives: Floats
    tied: Floats
    between: Floats

    @cached_property
    def positive_total(self) -> float:
        """The sum over the positives."""
        return float(self.positives.sum())

    @cached_property
    def negative_total(self) -> float:
        """The sum over the negatives."""
        return float(self.tied.sum() + self.between.sum())


@dataclass(frozen=True, eq=False)
class Ranking:
    """Positives and negatives along a score on which higher is riskier.

    Negatives that no positive separates are merged, which loses nothing that a ranking measure
    needs and leaves arrays as short as the positives.

    Parameters
    ----------
    scores : ndarray
        The positives' distinct scores, ascending.
    weights, squares : Steps
        The sums of weights and of variance weights along them.
    rows : int
        How many rows were ranked.
    """

    scores: Floats
    weights: Steps
    squares: Steps
    rows: int

    @classmethod
    def of(cls, negatives: Distribution, positives: Distribution) -> "Ranking":
        """Search the positives' scores among the negatives'."""
        if not (negatives.rows and positives.rows):
            raise Undefined(
                "the rows with an outcome and a value are all of one class"
                if negatives.rows or positives.rows
                else "no row has both an outcome and a value"
            )
        starts = positives.run_starts()
        scores = positives.values[starts]
        runs = np.append(starts, len(positives.values))
        fences = _fences(negatives.values, scores, negatives.entries_below(positives, starts))
        own, own_squares = positives.between(runs)
        gaps, gap_squares = negatives.between(fences)
        weights = squares = Steps(own, gaps[1::2], gaps[::2])
        if positives.squares is not None or negatives.squares is not None:
            squares = Steps(own_squares, gap_squares[1::2], gap_squares[::2])
        return cls(scores, weights, squares, negatives.rows + positives.rows)

    def with_effects(self, of_negatives: float, of_positives: float) -> "Ranking":
        """Multiply each class's variance weights by a design effect."""
        if of_negatives == of_positives == 1:
            return self
        own = self.squares
        tied, between = own.tied * of_negatives, own.between * of_negatives
        return replace(self, squares=Steps(own.positives * of_positives, tied, between))

    @property
    def total(self) -> float:
        """The weight of both classes."""
        return self.weights.positive_total + self.weights.negative_total

    @property
    def positive_rate(self) -> float:
        """The positives' share of the weight."""
        return self.weights.positive_total / self.total

    @cached_property
    def positive_size(self) -> float:
        """The effective number of positives."""
        return float(effective_size(self.weights.positive_total, self.squares.positive_total))

    @cached_property
    def negative_size(self) -> float:
        """The effective number of negatives."""
        return float(effective_size(self.weights.negative_total, self.squares.negative_total))

    @cached_property
    def outranked(self) -> Floats:
        """For each positive score, the share of negatives below it, a tie counting a half."""
        steps = self.weights
        up_to = np.cumsum(steps.between[:-1] + steps.tied)
        return (up_to - steps.tied / 2) / steps.negative_total

    @cached_property
    def auc(self) -> float:
        """The area under the ROC curve."""
        area = float((self.weights.positives * self.outranked).sum()) / self.weights.positive_total
        return min(area, 1.0)

    @property
    def gini(self) -> float:
        """2·AUC − 1."""
        return 2 * self.auc - 1

    def auc_influence(self) -> Steps:
        """Give what a unit of weight at each step adds to the AUC: DeLong's placements."""
        steps = self.weights
        above = 1 - running_total(steps.positives) / steps.positive_total
        above = (above - self.auc) / steps.negative_total
        own = (self.outranked - self.auc) / steps.positive_total
        return Steps(own, (above[:-1] + above[1:]) / 2, above)

    def precision_influence(self) -> Steps:
        """Give the same for average precision."""
        total = self.weights.positive_total
        precision, recall = (curve[::-1] for curve in self.precision_recall)
        pull = self.weights.positives / total * precision / (recall * total)
        # A row moves the precision of every positive that it does not rank below.
        own = (precision - self.average_precision) / total + np.cumsum(pull * (1 - precision))
        other = -running_total(pull * precision)
        return Steps(own, other[1:], other)

    def cut_influence(self, point: int, of_positives: float, of_negatives: float) -> Steps:
        """Give the same for a weighted sum of the two classes' shares at a point of ``roc``."""
        count = len(self.scores)
        passed = np.arange(2 * count + 1, 0, -1) <= point
        negatives, positives = (float(shares[point]) for shares in self.roc)
        other = (passed - negatives) * of_negatives / self.weights.negative_total
        own = (passed[1::2] - positives) * of_positives / self.weights.positive_total
        return Steps(own, other[1::2], other[::2])

    def spread(self, influence: Steps) -> tuple[float, float]:
        """Give the negatives' and the positives' part of a measure's variance."""
        squares = self.squares
        of_negatives = squares.between @ influence.between**2 + squares.tied @ influence.tied**2
        return float(of_negatives), float(squares.positives @ influence.positives**2)

    def auc_variance(self) -> float:
        """Compute DeLong's variance of the AUC, or NaN if a class has a single row."""
        sizes = np.array([self.negative_size, self.positive_size])
        if sizes.min() <= 1 + 1e-9:
            return math.nan
        return float(sizes / (sizes - 1) @ self.spread(self.auc_influence()))

    def of_rows(self, influence: Steps, negatives: Floats, positives: Floats) -> list[Floats]:
        """Look up the influence of some negatives and positives by their scores."""
        below, own = (_search(self.scores, scores) for scores in (negatives, positives))
        is_tied = self.scores.take(below, mode="clip") == negatives
        other = np.where(is_tied, influence.tied.take(below, mode="clip"), influence.between[below])
        return [other, influence.positives.take(own, mode="clip")]

    @cached_property
    def roc(self) -> tuple[Floats, Floats]:
        """The shares of negatives and of positives passed, from the riskiest score down.

        There are 2k + 2 points: the origin, then one after each gap and one after each tie.
        """
        return _shares_passed(self.weights)

    @property
    def cap(self) -> tuple[Floats, Floats]:
        """The shares of all rows and of positives passed, at the points of ``roc``."""
        negatives, positives = self.roc
        rate = self.positive_rate
        return (1 - rate) * negatives + rate * positives, positives

    def captured(self, top: float) -> float:
        """Give the share of positives in the riskiest ``top``. A tie at the cut counts pro rata."""
        return float(np.interp(top, *self.cap))

    def ks_point(self) -> int:
        """Locate the point of ``roc`` where the two classes lie furthest apart."""
        negatives, positives = self.roc
        gaps = np.abs(positives - negatives)
        # The first of equal gaps, whatever rounding did to them.
        return int(np.argmax(gaps >= gaps.max() - 1e-12))

    @property
    def ks(self) -> float:
        """The largest gap between the two classes' distribution functions."""
        negatives, positives = self.roc
        return float(np.abs(positives - negatives).max())

    @cached_property
    def precision_recall(self) -> tuple[Floats, Floats]:
        """Precision and recall when cutting at each positive score, from the riskiest down."""
        negatives, recall = (shares[2::2] for shares in self.roc)
        caught = recall * self.weights.positive_total
        return caught / (caught + negatives * self.weights.negative_total), recall

    @property
    def average_precision(self) -> float:
        """The mean precision over the positives."""
        area = self.precision_recall[0] @ self.weights.positives[::-1]
        return min(float(area) / self.weights.positive_total, 1.0)

    def score_at(self, point: int) -> float:
        """Give the positives' score that borders a point of ``roc``."""
        return float(self.scores[::-1][min(max(point - 1, 0) // 2, len(self.scores) - 1)])


def _fences(negatives: Floats, scores: Floats, left: Ints) -> Ints:
    """Cut the sorted negatives into gap, tie, gap, ..., gap. ``left`` is where each tie starts."""
    fences = np.empty(2 * len(scores) + 2, dtype=np.intp)
    fences[0], fences[-1] = 0, len(negatives)
    right = left.copy()
    # A continuous score has almost no ties, so the second search is made only where one exists.
    tied = np.flatnonzero(negatives.take(left, mode="clip") == scores)
    right[tied] = np.searchsorted(negatives, scores[tied], side="right")
    fences[1:-1:2], fences[2:-1:2] = left, right
    return fences


def _search(values: Floats, points: Floats) -> Ints:
    # Searching in order is many times quicker than at random.
    (ascending, order), places = sorted_with_order(points), np.empty(len(points), dtype=np.intp)
    places[order] = search_ascending(values, ascending)
    return places


def _shares_passed(steps: Steps) -> tuple[Floats, Floats]:
    negatives = np.zeros(2 * len(steps.positives) + 2)
    positives = np.zeros_like(negatives)
    negatives[1::2], negatives[2::2] = steps.between[::-1], steps.tied[::-1]
    positives[2::2] = steps.positives[::-1]
    np.cumsum(negatives, out=negatives)
    np.cumsum(positives, out=positives)
    return negatives / negatives[-1], positives / positives[-1]
