"""Rating grades: their order, and the master scale that gives their bands and PDs."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skvalid.data.labels import as_label, show_labels
from skvalid.data.limits import MAX_GRADES
from skvalid.exceptions import InputError, NotApplicable
from skvalid.stats.labels import natural_key

# In float32, a PD that is on an edge moves off it by up to this share of its value.
FLOAT32_ERROR = 2.0**-23
_EXAMPLE = "{'A': (0, 0.005, 0.01), 'B': (0.01, 0.03, 1)}"


class Band(NamedTuple):
    """One grade of a master scale."""

    grade: Hashable
    low: float
    pd: float
    high: float


def grade_name(grade: Hashable) -> str:
    """Spell a grade so that 1, 1.0 and "1" agree, since the keys of a config are always text."""
    return str(grade).removesuffix(".0")


@dataclass(frozen=True)
class Bands:
    """A checked master scale, from the safest grade to the riskiest."""

    rows: tuple[Band, ...]

    @classmethod
    def of(cls, given: Any) -> "Bands":
        """Read ``{grade: (low, pd, high)}``, in any order."""
        if not isinstance(given, Mapping) or not 2 <= len(given) <= MAX_GRADES:
            raise InputError(
                f"master_scale maps each of 2 to {MAX_GRADES} grades to (low, pd, high), such as "
                f"{_EXAMPLE}."
            )
        names = [grade_name(grade) for grade in given]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The master scale lists grade {repeated[0]} twice.")
        numbered = all(name.isdecimal() and str(int(name)) == name for name in names)
        grades: Sequence[Hashable] = list(map(int, names)) if numbered else list(map(str, given))
        rows = sorted(map(_band, grades, given.values()), key=lambda band: band[1:])
        _require_fractions(rows)
        for safer, riskier in pairwise(rows):
            _require_adjacent(safer, riskier)
        return cls(tuple(rows))

    @property
    def pds(self) -> dict[str, float]:
        """Each grade's PD, under its ``grade_name``."""
        return {grade_name(band.grade): band.pd for band in self.rows}

    @property
    def cuts(self) -> list[float]:
        """Where each grade after the first starts. A PD on an edge has the riskier grade."""
        return [band.low * (1 - FLOAT32_ERROR) for band in self.rows[1:]]

    @property
    def default_grade(self) -> Hashable:
        """The grade with a PD of 1, or ``None``."""
        return self.rows[-1].grade if self.rows[-1].pd == 1 else None

    def band_of(self, grade: Hashable) -> Band:
        """Find a grade, however it is spelt."""
        return self.rows[list(self.pds).index(grade_name(grade))]

    def spelt_as(self, found: Iterable[Hashable]) -> list[Hashable]:
        """List the grades in order, as a column that holds ``found`` spells them."""
        theirs = {grade_name(label): label for label in found}
        textual = any(isinstance(label, str) for label in theirs.values())
        return [
            theirs.get(grade_name(band.grade), str(band.grade) if textual else band.grade)
            for band in self.rows
        ]

    def require_order(self, order: Iterable[Hashable]) -> None:
        """Refuse a ``grade_order`` that says something else."""
        if list(map(grade_name, order)) != list(self.pds):
            raise InputError(
                f"grade_order differs from the order of the master scale, which is "
                f"{', '.join(self.pds)}. Leave grade_order out."
            )

    def require_range(self, low: float, high: float, what: str) -> None:
        """Refuse PDs that no band holds."""
        first, last = self.rows[0], self.rows[-1]
        if low < first.low * (1 - FLOAT32_ERROR) and first.low > 0:
            raise InputError(
                f"The master scale starts at {first.low:g}, but {what} holds lower PDs, which "
                f"have no grade. Let the band of grade {first.grade} start at 0."
            )
        if high > last.high * (1 + FLOAT32_ERROR) and last.high < 1:
            raise InputError(
                f"The master scale ends at {last.high:g}, but {what} holds higher PDs, which "
                f"have no grade. Let the band of grade {last.grade} end at 1, or add a grade."
            )


def _band(grade: Hashable, entry: Any) -> Band:
    numbers = list(entry) if isinstance(entry, list | tuple | np.ndarray) else []
    if len(numbers) != 3 or not all(isinstance(x, Real) and math.isfinite(x) for x in numbers):
        raise InputError(
            f"Grade {grade} of the master scale needs three numbers, (low, pd, high), and has "
            f"{entry!r}."
        )
    return Band(grade, *map(float, numbers))


def _require_fractions(rows: Sequence[Band]) -> None:
    if any(max(band[1:]) > 100 for band in rows):
        raise InputError(
            "The master scale seems to have its bands in points, which it does not take. Give "
            "each band in PDs, as (low, pd, high). ScorecardScaler.inverse_transform turns points "
            "into PDs."
        )
    for band in rows:
        if max(band[1:]) > 1:
            raise InputError(
                f"The master scale seems to hold percentages: grade {band.grade} reaches "
                f"{max(band[1:]):g}. Give fractions from 0 to 1, so that 2% is 0.02."
            )
        if min(band[1:]) < 0:
            raise InputError(f"Grade {band.grade} of the master scale has a negative PD or edge.")
    for band in rows:
        if not band.low <= band.pd <= band.high:
            raise InputError(
                f"The PD of grade {band.grade} in the master scale, {band.pd:g}, lies outside its "
                f"own band, {band.low:g} to {band.high:g}. The order is (low, pd, high)."
            )


def _require_adjacent(safer: Band, riskier: Band) -> None:
    pair = f"{safer.grade} and {riskier.grade}"
    if not math.isclose(safer.high, riskier.low, rel_tol=FLOAT32_ERROR):
        fault = "a gap" if safer.high < riskier.low else "an overlap"
        raise InputError(
            f"The master scale has {fault} between grades {pair}: {safer.grade} ends at "
            f"{safer.high:.9g} and {riskier.grade} starts at {riskier.low:.9g}. Each band must "
            "start where the one before it ends."
        )
    if safer.pd == riskier.pd:
        raise InputError(f"Grades {pair} of the master scale have the same PD, {safer.pd:g}.")


@dataclass(frozen=True)
class GradeScale:
    """Grades from safest to riskiest.

    Parameters
    ----------
    labels : tuple
        Every grade of the sample, and the empty ones of a declared scale.
    ordered : bool
        False if nothing says which grade is riskier, and ``labels`` is in natural order.
    """

    labels: tuple[Hashable, ...]
    ordered: bool

    def require_order(self) -> "GradeScale":
        """Refuse to go on without a known order."""
        if not self.ordered:
            raise NotApplicable(
                "The order of the grades is unknown. Pass grade_order=, from safest to riskiest."
            )
        return self


def declared_scale(order: Sequence[Hashable], found: Sequence[Hashable], what: str) -> GradeScale:
    """Check an explicit order against the grades that occur."""
    labels = tuple(as_label(label) for label in order)
    if len(set(labels)) < len(labels):
        raise InputError("The order lists a level twice.")
    if unknown := [label for label in found if label not in labels]:
        raise InputError(
            f"The order given (as grade_order= or order=) lacks {show_labels(unknown)}, which "
            f"{what} holds."
        )
    return GradeScale(labels, True)


def require_on_scale(bands: Bands, found: Sequence[Hashable], what: str) -> None:
    """Refuse the grades that a master scale lacks."""
    known = bands.pds
    if unknown := [label for label in found if grade_name(label) not in known]:
        raise InputError(
            f"The master scale lacks {show_labels(unknown)}, which {what} holds. Add each grade "
            "to the scale, a default grade as (1, 1, 1), and set a code for no rating to missing."
        )


def numeric_scale(found: Sequence[Hashable]) -> GradeScale | None:
    """Order grades that are numbers, or digits stored as text."""
    if all(not isinstance(label, str) or label.isdecimal() for label in found):
        return GradeScale(tuple(sorted(found, key=natural_key)), True)
    return None
