"""The base of the checks that can work on a scorecard's own bins."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skvalid.core import Check
from skvalid.core.parameters import role
from skvalid.data import Sample
from skvalid.data.edges import Edges, GivenBins, read_edges
from skvalid.data.outcome_rows import with_known_outcomes
from skvalid.data.requests import Number
from skvalid.exceptions import InputError, NeedsRows, NotApplicable, Undefined
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import Bins
from skvalid.stats.bins.divergence import Divergence
from skvalid.storable import storable


@storable("scorecard_term")
@dataclass(frozen=True, eq=False)
class Term:
    """A variable's bins, each with its share, its default rate and its weight of evidence."""

    bins: Bins
    share: Floats
    default_rate: Floats
    woe: Floats

    @classmethod
    def of(cls, sample: Sample, column: Hashable, bins: Bins) -> "Term":
        """Count the outcomes. A bin of too few clients has no rate, and a weight of zero."""
        goods, bads = sample.class_counts(column, bins)
        divergence, woe = Divergence.between(bads, goods), np.zeros(len(bins))
        woe[divergence.bins] = divergence.log_ratios
        held = sample.shown_bins(sample.binned(column, bins))
        shown = np.array([place in held for place in range(len(bins))])
        n = goods.weight + bads.weight
        return cls(bins, n / n.sum(), np.where(shown, ratio(bads.weight, n), np.nan), woe * shown)


@dataclass(kw_only=True, eq=False, repr=False)
class UsesEdges(Check):
    """A check that bins columns.

    Parameters
    ----------
    edges : sequence of float or mapping, optional
        The bin edges, in place of quantiles. A mapping gives each column its own bins: a list of
        cuts, a list of groups of levels, or a mapping with the keys ``cuts``, ``closed`` ("right"
        or "left"), ``special`` (codes with bins of their own), ``groups`` and ``missing_as``
        (missing values go into the bin of this value). A column that is not in the mapping is
        binned as usual.
    """

    edges: Edges | None = role()

    def validate_params(self) -> None:
        super().validate_params()
        read_edges(self.edges)

    def columns_read(self, sample: Sample, *, fitting: bool = False) -> list[Hashable]:
        """List the columns that the check will read, refusing edges of an absent one."""
        edges, known = self._edges(sample), set(map(str, sample.source.columns))
        for column in read_edges(edges):
            if column not in known:
                sample.source.require(column, "edges")
        return super().columns_read(sample, fitting=fitting)

    def given_bins(self, sample: Sample, column: Hashable) -> GivenBins | None:
        """Give what a mapping of edges says about a column."""
        edges = self._edges(sample)
        if not isinstance(edges, Mapping):
            return None
        own = {name: entry for name, entry in edges.items() if str(name) == str(column)}
        return read_edges(own).get(str(column))

    def bins_of(
        self,
        sample: Sample,
        column: Hashable,
        n_bins: int,
        *,
        labelled: bool = False,
        from_top: bool = False,
    ) -> Bins:
        """Give a column's own bins if it has any, and otherwise those of ``Sample.bins``."""
        if given := self.given_bins(sample, column):
            return given.on(sample, column, n_bins, labelled=labelled, from_top=from_top)
        cuts = None if isinstance(self.edges, Mapping) else self.edges
        return sample.bins(column, n_bins, cuts, labelled=labelled, from_top=from_top)

    def _edges(self, sample: Sample) -> Edges | None:
        if self.edges is None and not isinstance(sample.roles.edges, Mapping | None):
            raise InputError(
                "In a suite, edges must map each column to its bins, such as {'dti': [0.2, 0.35]}."
            )
        return sample.roles.edges


@dataclass(kw_only=True, eq=False, repr=False)
class UsesTerms(UsesEdges):
    """A check of features that reads each one that has ``edges`` as its weights of evidence.

    The weights are those of the reference, or else of the sample itself. They need a target of two
    classes, without which the features are read as they are.
    """

    target: Hashable = role()
    pos_label: Hashable = role()

    def learn(self, sample: Sample) -> Any:
        """Weigh the bins of the features that have edges."""
        if not isinstance(sample.roles.edges, Mapping) or sample.roles.target is None:
            return None
        try:
            sample = with_known_outcomes(sample)
            return {
                name: Term.of(sample, name, self.bins_of(sample, name, 10, labelled=True))
                for name in sample.features
                if self.given_bins(sample, name)
            }
        except (InputError, NotApplicable, Undefined):
            # The checks of the target and of the bins report what is wrong with them.
            return None

    def in_terms(self, sample: Sample) -> tuple[Sample, str]:
        """Put the weights of evidence in place of the features, and give a remark that says so."""
        terms = self.learned or UsesTerms.learn(self, sample) or {}
        names = [name for name in sample.features if name in terms]
        if not names:
            return sample, ""
        others = [name for name in sample.numeric_features if name not in terms]
        try:
            keys = [sample.binned(name, terms[name].bins) for name in names]
            columns, weights = sample.rows(*keys, *map(Number, others)), sample.row_weights()
        except NeedsRows:
            return sample, ""
        table = dict(zip([*names, *others], columns, strict=True))
        for name in names:
            woe = terms[name].woe
            table[name] = np.append(woe[:-1], woe[terms[name].bins.missing_bin])[
                table[name].astype(int)
            ]
        features = [name for name in sample.features if name in table]
        kind = None if weights is None else sample.roles.weight_kind
        coded = Sample.of(table, sample_weight=weights, features=features, weight_kind=kind)
        return coded, "the variables with edges are read as their weights of evidence"
