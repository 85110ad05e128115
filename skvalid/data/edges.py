"""Read the ``edges`` that give a scorecard's own bins, and lay them on a column."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skvalid.data.limits import MAX_BINS, checked_edges, require_choice
from skvalid.data.roles import describe
from skvalid.data.sample import Sample
from skvalid.exceptions import InputError, did_you_mean
from skvalid.stats.bins.binning import Bins, NumericBins
from skvalid.stats.bins.given_bins import CodedBins, GroupedBins, without_codes
from skvalid.stats.labels import apart_from, natural_key, spelling_key

Edges: TypeAlias = Sequence[float] | Mapping[Any, Any]

_KEYS = ("cuts", "closed", "special", "groups", "missing_as")
_LISTS = (list, tuple, range, np.ndarray, pd.Index, pd.Series)


@dataclass(frozen=True)
class GivenBins:
    """What the user said about one column's bins.

    Parameters
    ----------
    cuts : list of float
        Without any, a numeric column is cut at its quantiles.
    closed_right : bool
        Whether a value on a cut belongs to the bin below.
    sets : dict
        The special codes, or the groups of levels, under each bin's label.
    by_level : bool
        Whether the column is grouped by its levels, and not cut.
    missing_as : hashable, optional
        The value whose bin missing values share.
    """

    cuts: list[float] = field(default_factory=list)
    closed_right: bool = True
    sets: dict[str, list[Any]] = field(default_factory=dict)
    by_level: bool = False
    missing_as: Any = None

    @classmethod
    def read(cls, entry: Any) -> "GivenBins":
        """Check one entry of the mapping."""
        if isinstance(entry, _LISTS):
            grouped = any(isinstance(item, (str, *_LISTS)) for item in entry)
            entry = {"groups" if grouped else "cuts": entry}
        if not isinstance(entry, Mapping) or not entry.keys() - {"closed"}:
            raise InputError(
                "Give a list of cuts, a list of groups of levels, or a mapping with 'cuts', "
                f"'special' or 'groups', not {entry!r}."
            )
        for key in entry:
            if key not in _KEYS:
                hint = did_you_mean(str(key), _KEYS) or f" The keys are {', '.join(_KEYS)}."
                raise InputError(f"There is no key {key!r}.{hint}")
        if "groups" in entry and entry.keys() & {"cuts", "closed"}:
            raise InputError("A column has either cuts or groups of levels, not both.")
        require_choice("closed", entry.get("closed", "right"), ("right", "left"))
        named = [pair for key in ("groups", "special") for pair in _named_sets(key, entry)]
        given = cls(
            checked_edges(entry.get("cuts")),
            entry.get("closed") != "left",
            dict(named),
            "groups" in entry,
            _plain_value(entry["missing_as"]) if "missing_as" in entry else None,
        )
        given._require_consistent([value for _, values in named for value in values], len(named))
        return given

    @property
    def values(self) -> list[Any]:
        """Every code or level that is listed."""
        return [value for values in self.sets.values() for value in values]

    def _require_consistent(self, values: list[Any], n_sets: int) -> None:
        if len(values) >= MAX_BINS:
            raise InputError(f"At most {MAX_BINS - 1} codes or levels can be listed.")
        if twice := [value for value in values if values.count(value) > 1]:
            raise InputError(f"{twice[0]!r} is listed twice, but a value has only one bin.")
        if len(self.sets) < n_sets:
            raise InputError("Two bins have the same name.")
        every = values if self.missing_as is None else [*values, self.missing_as]
        texts = [value for value in every if isinstance(value, str)]
        if texts and (self.cuts or len(texts) < len(every)):
            raise InputError(f"{texts[0]!r} is text, but the other values are numbers.")
        if self.by_level and self.missing_as is not None and self.missing_as not in values:
            raise InputError(f"missing_as is {self.missing_as!r}, which is in no group.")

    def require_suits(self, sample: Sample, column: Hashable) -> None:
        """Refuse a column that holds another type than the bins are for."""
        textual = any(isinstance(value, str) for value in (*self.values, self.missing_as))
        holds = {"number": "numbers", "category": "text", "date": "dates"}
        meant, found = "category" if textual else "number", sample.source.kind(column)
        if found in holds and found != meant and (found != "number" or sample.has_numbers(column)):
            raise InputError(
                f"The edges of {describe(column)} are for {holds[meant]}, but it holds "
                f"{holds[found]}."
            )

    def on(
        self, sample: Sample, column: Hashable, n_bins: int, *, labelled: bool, from_top: bool
    ) -> Bins:
        """Give the bins of a column. The other parameters are those of ``Sample.bins``."""
        self.require_suits(sample, column)
        if self.by_level:
            return self._groups(sample, column, self.sets)
        if any(isinstance(value, str) for value in (*self.values, self.missing_as)):
            # Special codes alone leave every other level a bin of its own.
            rest = sorted(sample.nameable(column) - set(self.values), key=natural_key)
            others = {apart_from(str(level), self.sets): [level] for level in rest}
            return self._groups(sample, column, others | self.sets)
        codes = {name: [float(code) for code in values] for name, values in self.sets.items()}
        if self.cuts:
            intervals = NumericBins.at(self.cuts, closed_right=self.closed_right)
        else:
            values = sample.distribution(column, labelled=labelled)
            values = without_codes(values, [float(code) for code in self.values])
            least = sample.min_named_rows(column)
            intervals = (
                NumericBins.fit(values, n_bins, min_rows=least, from_top=from_top)
                if len(values.values)
                else NumericBins(())
            )
        return CodedBins.of(intervals, codes, self.missing_as)

    def _groups(self, sample: Sample, column: Hashable, groups: dict[str, list[Any]]) -> Bins:
        found, listed = sample.levels(column), [v for group in groups.values() for v in group]
        present = set(found.labels)
        # A misspelt level would quietly fall in the bin of all the others.
        absent = {spelling_key(level): level for level in listed if level not in present}
        for level in sorted(sample.nameable(column) - set(listed), key=natural_key):
            if (key := spelling_key(level)) in absent:
                raise InputError(
                    f"The edges list {absent[key]!r}, but {describe(column)} spells it {level!r}."
                )
        if present and present.isdisjoint(listed):
            raise InputError(f"No level that the edges list occurs in {describe(column)}.")
        has_others = found.n_levels > len(present.intersection(listed))
        return GroupedBins.of(groups, self.missing_as, has_others=has_others)


def _plain_value(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, Real) and math.isfinite(value):
        return int(float(value)) if isinstance(value, float) and value.is_integer() else value
    raise InputError(
        f"A code or a level is a finite number or text, not {value!r}. Missing values have a bin "
        "of their own, unless missing_as names a value whose bin they share."
    )


def _named_sets(key: str, entry: Mapping[Any, Any]) -> list[tuple[str, list[Any]]]:
    """Read a list of values and lists of values, or a mapping from labels to such."""
    if key not in entry:
        return []
    given = entry[key]
    if not isinstance(given, (Mapping, *_LISTS)) or not len(given):
        raise InputError(f"{key} must be a list or a mapping that is not empty, not {given!r}.")
    pairs = given.items() if isinstance(given, Mapping) else ((None, item) for item in given)
    named = []
    for name, item in pairs:
        values = [_plain_value(value) for value in (item if isinstance(item, _LISTS) else [item])]
        if not values:
            raise InputError(f"{key} holds an empty list.")
        listed = ", ".join(map(str, values))
        label = f"special: {listed}" if key == "special" else listed
        named.append((label if name is None else str(name), values))
    return named


def read_edges(edges: Edges | None) -> dict[str, GivenBins]:
    """Check ``edges``, and give a mapping's entries under their columns' names as text.

    A config turns every key into text, so a column is always looked up by its text.
    """
    if not isinstance(edges, Mapping):
        checked_edges(edges)
        return {}
    entries = {}
    for column, entry in edges.items():
        try:
            entries[str(column)] = GivenBins.read(entry)
        except InputError as error:
            raise InputError(f"The edges of {column!r} cannot be read. {error}") from None
    return entries
