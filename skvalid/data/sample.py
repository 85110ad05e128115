"""A table with roles, which hands out the summaries that checks are functions of."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np

from skvalid.data import requests as ask
from skvalid.data import terms
from skvalid.data.limits import MAX_BINS, MAX_LEVELS, checked_edges, require_count
from skvalid.data.opening import open_source
from skvalid.data.role_columns import RoleColumns
from skvalid.data.roles import Attached, Roles, describe
from skvalid.data.source import Kind
from skvalid.exceptions import InputError, NeedsRows, Undefined
from skvalid.stats.arrays import Floats, Ints
from skvalid.stats.bins.binning import BinCounts, Bins, CategoryBins, NumericBins
from skvalid.stats.bins.edges import Edge
from skvalid.stats.disclosure import MIN_CLIENTS, TOO_FEW, outwards
from skvalid.stats.labels import natural_key
from skvalid.stats.ranks.ranking import Ranking
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.rates.design_effects import LevelEffects, RankingEffects, ranking_edges
from skvalid.stats.summaries.distribution import EMPTY, Distribution
from skvalid.stats.summaries.groups import GroupSums, Headcount, LevelCounts
from skvalid.stats.summaries.moments import ColumnMoments

Item = TypeVar("Item")
Value = TypeVar("Value")

_SHORTEST_SAMPLE = 10


class Sample(RoleColumns):
    """What a check's ``learn`` and ``measure`` receive: a table, its roles, and its summaries.

    Each summary is computed once for all the checks of a suite, on whichever engine holds the
    table. All of them honour the weights, and leave out rows that lack a value they need.
    Sums, bin counts and rankings also allow for ``client`` in their sizes and variances.

    Parameters
    ----------
    source : Source
        The table. To open a data frame, use ``Sample.of``.
    roles : Roles
        Which column is the target, the prediction, and so on.

    Examples
    --------
    Of the six pairs of a default and another loan, five are in the right order.

    >>> from skvalid import Sample
    >>> loans = {"default": [0, 0, 1, 0, 1], "pd": [0.1, 0.2, 0.3, 0.4, 0.9]}
    >>> round(Sample.of(loans, target="default", prediction="pd").ranking().auc, 3)
    0.833
    """

    @classmethod
    def of(cls, X: Any, y: Any = None, *, sample_weight: Any = None, **roles: Any) -> Self:
        """Open a frame or an array with the given roles."""
        return cls(*open_source(X, y, sample_weight, Roles(**roles)))

    @property
    def n_counted(self) -> float:
        """The rows, or the sum of the weights where those count rows."""
        if self.weight is None or self.weight.sampling:
            return self._n_all_rows
        return float(self.sums().weight.sum())

    def each(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """Apply ``function`` to independent items, such as features.

        Prefer this to a loop: it uses threads in memory, and shares passes on other engines.
        """
        return self.source.map(function, list(items), self.roles.n_jobs)

    def sums(
        self, *expressions: ask.Term, of: Sequence[ask.Input] = (), by: Sequence[ask.Key] = ()
    ) -> GroupSums:
        """Sum row expressions (see ``skvalid.data.terms``) of some inputs in each group."""
        request = ask.Sums(expressions, tuple(of), self.weight, tuple(by))
        sums, client = self.summary(request), self.client
        if client is None and self.weight is None:
            return sums
        fetch = None if client is None else partial(self.summary, ask.ByClient(request, client))
        return replace(sums, fetch_clients=fetch, headcount=self.headcount)

    @property
    def headcount(self) -> Headcount:
        """What counts the people in a group of rows."""
        if self.weight is None or not self.weight.sampling:
            return "rows" if self.weight is None else "weight"
        # So short a table with weights is a table of counts or shares, whose rows are no people.
        is_short = self.source.whole.n_rows <= _SHORTEST_SAMPLE
        return None if is_short and self.roles.weight_kind is None else "rows"

    def totals(
        self, *expressions: ask.Term, of: Sequence[ask.Input], by: Sequence[ask.Key] = ()
    ) -> GroupSums:
        """Give ``sums``, by default of the whole sample, and raise ``Undefined`` without rows."""
        sums = self.sums(*expressions, of=of, by=by)
        if not len(sums):
            raise Undefined("no row has all the values that it needs")
        return sums

    def calibration_sums(self, *by: ask.Key) -> GroupSums:
        """Sum the outcome and the probability in each group, with grades in their order."""
        inputs = self.outcome, self.probability
        # Kept, because many checks need the same sums by client.
        sums = self.remember(
            (GroupSums, inputs, by, self.weight, self.client),
            lambda: self.sums(terms.first, terms.second, of=inputs, by=by),
        )
        graded = by and self.roles.grade is not None and by[0] == ask.Level(self.roles.grade)
        return sums.arranged(self.scale.labels) if graded else sums

    def levels(self, column: Hashable, *, labelled: bool = False) -> LevelCounts:
        """Count a column's 1,000 heaviest levels, if ``labelled`` among rows with a target."""
        return self.summary(ask.Frequent(column, self.weight, self._present(labelled)))

    def distribution(self, column: Hashable, *, labelled: bool = False) -> Distribution:
        """Sort a numeric column, if ``labelled`` only in the rows that have a target."""
        return self._tally(column, (), self._present(labelled)).get((), EMPTY)

    def distributions(
        self, column: Hashable, *by: ask.Key
    ) -> dict[tuple[Hashable, ...], Distribution]:
        """Sort a numeric column within each group."""
        return self._tally(column, by, ())

    def classes(self, column: Hashable = None) -> tuple[Distribution, Distribution]:
        """Sort the negatives' and the positives' values of a column, by default the prediction."""
        parts = self.distributions(
            self.prediction.column if column is None else column, self.outcome
        )
        return parts.get((0,), EMPTY), parts.get((1,), EMPTY)

    def ranking(self, column: Hashable = None) -> Ranking:
        """Rank the outcomes by the prediction, riskiest highest, or by a column as it is."""

        def rank(column: Hashable, turn: Callable[[Distribution], Distribution]) -> Ranking:
            classes = self.classes(column)
            effects = self._ranking_effects(column, classes)
            return Ranking.of(*map(turn, classes)).with_effects(*effects)

        if column is not None:
            return rank(column, lambda values: values)
        key = (Ranking, self.prediction, self.higher_is_safer, *self._outcome_roles)
        return self.remember(key, lambda: rank(self.prediction.column, self.by_risk))

    def ranking_for(self, top: float) -> Ranking:
        """Give ``ranking`` with the design effects of being among the riskiest ``top``."""
        ranking, column = self.ranking(), self.prediction.column
        if self.client is None:
            return ranking
        safer = self.higher_is_safer
        score = ranking.score_at(int(np.searchsorted(ranking.cap[0], top)))
        cells = self._score_cells(column, [(-score if safer else score, safer)])
        plain = Ranking.of(*map(self.by_risk, self.classes()))
        return plain.with_effects(*RankingEffects.of(cells).classes)

    def auc(self, column: Hashable = None) -> Auc:
        """Give the AUC of ``ranking`` with its variance."""
        subject = (self.prediction, self.higher_is_safer) if column is None else ask.Number(column)
        key = (Auc, subject, *self._outcome_roles)
        return self.remember(key, lambda: Auc.of(self.ranking(column)))

    def classes_by(self, key: ask.Key) -> dict[Hashable, tuple[Distribution, Distribution]]:
        """Give what ``Ranking.of`` takes for each level of a key, such as each period."""
        parts = self.distributions(self.prediction.column, key, self.outcome)
        effects = self.level_effects(key).classes

        def side(level: Hashable, outcome: int) -> Distribution:
            effect = effects[level][outcome] if level in effects else 1.0
            return self.by_risk(parts.get((level, outcome), EMPTY)).with_effect(effect)

        levels = dict.fromkeys(level for level, _ in parts)
        return {level: (side(level, 0), side(level, 1)) for level in levels}

    def level_effects(self, key: ask.Key) -> LevelEffects:
        """Give what clients do to the AUC at each level of a key, and between two levels."""
        if self.client is None:
            return LevelEffects({}, np.empty((0, 0)))
        column = self.prediction.column
        return self.remember(
            (LevelEffects, column, key, *self._outcome_roles),
            lambda: LevelEffects.of(
                self._score_cells(column, ranking_edges(self.classes()), key).split()
            ),
        )

    def by_risk(self, scores: Distribution) -> Distribution:
        """Turn a distribution of predictions so that higher is riskier."""
        return scores.mirrored() if self.higher_is_safer else scores

    def bins(
        self,
        column: Hashable,
        n_bins: int,
        edges: Sequence[float] | None = None,
        *,
        labelled: bool = False,
        from_top: bool = False,
    ) -> Bins:
        """Fit bins to a column.

        Parameters
        ----------
        column : hashable
            Numbers are cut at quantiles, and categories get a bin each.
        n_bins : int
            How many quantile bins to aim at.
        edges : sequence of float, optional
            Cut numbers here instead.
        labelled : bool, default False
            Fit on the rows that have a target.
        from_top : bool, default False
            Take the quantiles from the largest value down, as for a score in points. Reversing a
            score together with ``higher_is_safer`` then leaves every row in the same bin.
        """
        require_count("n_bins", n_bins, 2, MAX_BINS)
        kind = self.source.kind(column)
        if kind == "date":
            raise InputError(f"Dates cannot be binned, and {describe(column)} holds dates.")
        if kind == "category":
            counts = self.levels(column, labelled=labelled)
            return CategoryBins.fit(counts, self.nameable(column), self._n_all_rows)
        if edges is not None:
            return NumericBins.at(checked_edges(edges))

        min_rows = self.min_named_rows(column)

        def fit() -> NumericBins:
            values = self.distribution(column, labelled=labelled)
            least = min_rows and self.fewest_rows
            return NumericBins.fit(values, n_bins, min_rows=least, from_top=from_top)

        present = self._present(labelled)
        key = (NumericBins, column, n_bins, self.weight, present, from_top, min_rows, self.client)
        return self.remember(key, fit)

    def min_named_rows(self, column: Hashable) -> int:
        """Give the rows that a value of a column needs before it may be kept or shown."""
        is_prediction = column == self.roles.prediction or isinstance(column, Attached)
        # So short a table with weights is a table of counts, whose rows are no persons.
        is_counts = self.weight is not None and self.source.whole.n_rows <= _SHORTEST_SAMPLE
        return 0 if is_prediction or is_counts else MIN_CLIENTS

    def nameable(self, column: Hashable) -> set[Hashable]:
        """Give those of a column's 1,000 commonest levels that cannot identify a client."""
        # A row with a large sampling weight is still one person.
        counted = None if self.weight is None or self.weight.sampling else self.weight
        found, least = self.summary(ask.Frequent(column, counted)), self.min_named_rows(column)
        common = [label for label, n in zip(found.labels, found.weight, strict=True) if n >= least]
        if self.client is None or not (least and common) or self.source.kind(column) == "date":
            return set(common)
        bins = CategoryBins(tuple(sorted(common, key=natural_key)))
        held = self.shown_bins(ask.Binned(column, bins))
        return {level for place, level in enumerate(bins.levels) if place in held}

    def shown_bins(self, key: ask.Binned) -> set[Hashable]:
        """Give the numbers of the bins that hold enough clients to be named."""

        def find() -> set[Hashable]:
            sums = self.sums(by=[key])
            return set(compress(sums.labels, sums.shown))

        return self.remember((set, key, self.weight, self.client), find)

    def common_numbers(self, column: Hashable, values: Iterable[float]) -> set[float]:
        """Keep those of some values of a numeric column that enough clients share."""
        if not (wanted := sorted({value for value in values if math.isfinite(value)})):
            return set()
        bins = NumericBins(tuple((value, below) for value in wanted for below in (False, True)))
        held = self.shown_bins(ask.Binned(column, bins))
        return {value for place, value in enumerate(wanted) if 2 * place + 1 in held}

    @property
    def fewest_rows(self) -> int:
        """The rows that five clients have, if each has as many as is usual."""
        if self.client is None:
            return MIN_CLIENTS

        def count() -> int:
            whole = self.sums()
            rows = whole.rows if self.headcount == "rows" else whole.weight
            # Merged clients are many more than five, whatever their rows.
            is_merged = not len(whole) or (whole.by_client and whole.by_client.merged)
            return MIN_CLIENTS * (1 if is_merged else math.ceil(rows[0] / whole.n_clients[0] - 0.1))

        return self.remember((int, self.weight, self.client), count)

    @property
    def too_few(self) -> str:
        """The words for a group that is too small to be shown."""
        return f"fewer than {MIN_CLIENTS} rows" if self.client is None else TOO_FEW

    def inner_range(self, values: Distribution, tail: float = 0.0) -> tuple[float, float]:
        """Give a range without the five most extreme clients at each end, or a longer ``tail``."""
        share = min(max(self.fewest_rows / max(values.size, 1), tail), 0.25)
        low, high = values.quantiles([share, 1 - share]).tolist()
        return outwards(low, high)

    def grouped(
        self, column: Hashable, role: str, limit: int = MAX_LEVELS
    ) -> tuple[ask.Binned, list[Hashable]]:
        """Make a key of a column's levels, the rare ones as one, and list what each bin is."""
        self.level(column, role, limit)
        bins = CategoryBins(tuple(sorted(self.nameable(column), key=natural_key)), has_rare=True)
        return ask.Binned(column, bins), bins.keys

    def binned(self, column: Hashable, bins: Bins) -> ask.Binned:
        """Make a key of a column's bins, refusing a column whose type changed since their fit."""
        # A reference without values had no type, whatever its dtype.
        if (
            isinstance(bins, NumericBins)
            and not bins.edges
            and self.source.kind(column) == "category"
        ):
            return ask.Binned(column, CategoryBins(()))
        textual = isinstance(bins, CategoryBins) and all(isinstance(x, str) for x in bins.levels)
        self.require_kind(column, "category" if textual else "number")
        return ask.Binned(column, bins)

    def require_kind(self, column: Hashable, before: Kind) -> None:
        """Refuse a column that holds another type than it did in the reference."""
        now = self.source.kind(column)
        if now in (before, "empty") or (now == "number" and not self.has_numbers(column)):
            return
        words = {"number": "numbers", "category": "text", "date": "dates"}
        raise InputError(
            f"The type of {describe(column)} changed: it held {words[before]} in the reference "
            f"and holds {words[now]} now. Give both samples the same type."
        )

    def bin_counts(self, column: Hashable, bins: Bins) -> BinCounts:
        """Count a column's rows in each bin."""
        key = self.binned(column, bins)
        return self.remember(
            (BinCounts, key, self.weight, self.client),
            lambda: BinCounts.of(self.sums(by=[key]), bins),
        )

    def bin_counts_by(
        self, column: Hashable, bins: Bins, key: ask.Key
    ) -> dict[Hashable, BinCounts]:
        """Count a column's rows in each bin, for each level of a key."""
        keys = self.binned(column, bins), key

        def count() -> dict[Hashable, BinCounts]:
            parts = self.sums(by=keys).split()
            return {level: BinCounts.of(sums, bins) for level, sums in parts.items()}

        return self.remember((BinCounts, keys, self.weight, self.client), count)

    def class_counts(self, column: Hashable, bins: Bins) -> tuple[BinCounts, BinCounts]:
        """Count the negatives and the positives in each bin."""
        counts = self.bin_counts_by(column, bins, self.outcome)
        if len(counts) < 2:
            raise Undefined(
                "the rows with an outcome are all of one class"
                if counts
                else "no row has an outcome"
            )
        return counts[0], counts[1]

    def correlations(self, columns: Sequence[Hashable], *, pairwise: bool) -> ColumnMoments:
        """Correlate numeric columns, on rows that are complete in each pair or in all of them."""
        return self.summary(ask.Moments(tuple(columns), self.weight, pairwise))

    def rows(self, *inputs: ask.Input | ask.Instant | ask.Binned) -> list[Floats]:
        """Fetch the rows themselves, unweighted and with NaN where a value is missing.

        Only for a measure that no summary can give. A lazy table gives a bounded sample in no
        particular order, the same in every call. The result then says so, and ``n_rows`` becomes
        the size of that sample. Use ``series`` if the order of the rows matters.
        """
        if any(isinstance(spec, ask.Instant) for spec in inputs):
            return self.series(*inputs)
        return self._in_any_order(inputs)

    def dated_rows(self, *inputs: ask.Input | ask.Binned) -> list[Floats]:
        """Fetch ``rows``, and last their dates in microseconds, by which a check can order them."""
        date = ask.Instant(self.column_of("date"), self.roles.date_format)
        return self._in_any_order((*inputs, date))

    def series(self, *inputs: ask.Input | ask.Instant | ask.Binned) -> list[Floats]:
        """Fetch all of ``rows`` in their order. A lazy table has no order, and refuses this."""
        return self.summary(ask.Rows(inputs))

    def row_weights(self) -> Floats | None:
        """Fetch the weight of each of ``rows``, zero where it is missing, if there are weights."""
        if self.weight is None:
            return None
        return np.nan_to_num(self.rows(ask.Number(self.weight.column))[0]) / self.weight.unit

    def row_clients(self) -> Ints | None:
        """Give each of ``rows`` the number of its client, if rows belong together.

        A check that reads single rows keeps its interval only if it asks for these too.
        """
        if self.client is None:
            return None
        self._read_clients = True
        return self.summary(ask.RowClients(self.client))

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute something small once for all the checks that share this table."""

        def with_bounds() -> tuple[Value, list[Any]]:
            before = len(self._gridded)
            return compute(), self._gridded[before:]

        # What rests on a grid must say so in every result that it reaches.
        value, gridded = self.source.remember(key, with_bounds)
        for column, bounds in gridded:
            self._disclose(column, bounds)
        return value

    @property
    def _n_all_rows(self) -> int:
        """What ``n_rows`` is before any rows are drawn."""
        return RoleColumns(self.source, self.roles).n_rows

    def _in_any_order(
        self, inputs: tuple[ask.Input | ask.Instant | ask.Binned, ...]
    ) -> list[Floats]:
        columns = self.summary(ask.Rows(inputs, any_order=True, client=self.client))
        if columns and len(columns[0]) != self.source.n_rows:
            self._disclose_draw(len(columns[0]))
        return columns

    def _disclose_draw(self, count: int) -> None:
        """Have the result say that it rests on a sample, and count its rows within that."""
        if self.weight is not None:
            if not self.weight.sampling:
                raise NeedsRows(
                    "It reads single rows, and a sample of rows with frequency weights is no "
                    "sample of the borrowers that they count. Run it on a table that fits in "
                    "memory."
                )
            request = ask.Rows((ask.Number(self.weight.column),), True, self.client)
            count = int(np.count_nonzero(self.summary(request)[0]))
        total, self.n_rows = self._n_all_rows, count
        self.notes["row_sample"] = {"rows": count, "of": total}
        together = "" if self.client is None else ", drawn as whole clients"
        remark = f"it read a random sample of {count:,} of the table's {total:,} rows{together}"
        if remark not in self.remarks:
            self.remarks.append(remark)

    @property
    def _outcome_roles(self) -> tuple[Hashable, ...]:
        return self.outcome, self.weight, self.client

    def _ranking_effects(
        self, column: Hashable, classes: Sequence[Distribution]
    ) -> tuple[float, float]:
        """Give what clients do to the variance of each class's part in a ranking."""
        if self.client is None:
            return 1.0, 1.0
        return self.remember(
            (RankingEffects, column, *self._outcome_roles),
            lambda: RankingEffects.of(self._score_cells(column, ranking_edges(classes))).classes,
        )

    def _score_cells(self, column: Hashable, edges: Sequence[Edge], *by: ask.Key) -> GroupSums:
        """Count the rows that have a score by its bins and by outcome."""
        bins = NumericBins(tuple(edges))
        sums = self.sums(by=[ask.Binned(column, bins), self.outcome, *by])
        return sums.take([cell for cell, at in enumerate(sums.labels) if at != len(bins) - 1])

    def _tally(
        self, column: Hashable, by: tuple[ask.Key, ...], present: tuple[Hashable, ...]
    ) -> dict[tuple[Hashable, ...], Distribution]:
        request = ask.Tally(column, self.weight, by, present)
        # Many checks read the prediction. Keeping every feature's would double the memory.
        if column == self.roles.prediction or isinstance(column, Attached):
            return self.remember((Distribution, request), lambda: self.summary(request))
        return self.summary(request)

    def _present(self, labelled: bool) -> tuple[Hashable, ...]:
        if not labelled:
            return ()
        target = self.column_of("target")
        # Where every row has a target the condition is dropped, so that the summary is shared.
        return () if self.summary(ask.Frequent(target)).rows == self.source.n_rows else (target,)
