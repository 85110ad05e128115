"""How do clients move between grades?"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import special

from skvalid.core import Measurement, Spec, UsesGrade, UsesModel
from skvalid.core.charts import category_axis
from skvalid.core.parameters import counting, role
from skvalid.core.spec import FAULT_SCALE, in_presets
from skvalid.data import Sample
from skvalid.data.grades import declared_scale, grade_name, numeric_scale
from skvalid.data.labels import as_label, require_one_spelling, show_labels
from skvalid.data.limits import MAX_GRADES
from skvalid.data.requests import Level
from skvalid.data.roles import describe
from skvalid.exceptions import InputError, NotApplicable, Undefined
from skvalid.results import Axis, Heatmap
from skvalid.results.formatting import PERCENT, count_of, format_value, percent
from skvalid.stats.arrays import Floats, effective_size, ratio
from skvalid.stats.rates.design_effects import share_effect
from skvalid.stats.summaries.groups import GroupSums

# A number this close to the other grades may follow a few grades that are empty.
_NEAR = 10


@in_presets("pd_model", "lgd_model", "monitoring")
@dataclass(kw_only=True, eq=False, repr=False)
class Migration(UsesGrade, UsesModel):
    """The migration matrix, with the ECB's matrix weighted bandwidths and z-tests.

    The value is the share of clients who moved by ``jump`` grades or more. It has no light unless
    you set ``thresholds``. ``details`` has ``upper_bandwidth`` (for the downgrades) and
    ``lower_bandwidth``. A small ``p_value`` in the table marks a cell that has more clients than
    the next cell towards the diagonal.

    Clients who defaulted or left still count in the total of their row. The figure has a column for
    each of these two groups, and the table gives their shares of the row as ``defaulted`` and
    ``left``. Give clients who left a missing ``grade``, or a label that ``grade_order`` does not
    list. Without ``grade_order`` or a master scale, the check asks you for the order if a label
    looks like a code for default or exit.

    Parameters
    ----------
    default_grade : hashable, optional
        The label of clients in default. If omitted, it is the grade of the master scale with a PD
        of 1. Clients who started in this grade are left out.
    jump : int, default 2
        A move counts in the value if it is by at least this many grades. With 1, every move counts.

    References
    ----------
    MathWorks, documentation of ``risk.validation.matrixWeightedBandwidth``.
    https://ww2.mathworks.cn/help/risk/risk.validation.risk.validation.matrixweightedbandwidth.html

    Examples
    --------
    Compare each client's grade with the grade one year earlier. Clients leave this panel only when
    they default, which about 5% do in a year.

    >>> from skvalid import checks, datasets
    >>> panel = datasets.make_credit_panel(2_000, months=13)
    >>> grades = panel.pivot(index="client", columns="date", values="grade").fillna("default")
    >>> scale = {"grade_order": list("ABCDEFG"), "default_grade": "default"}
    >>> check = checks.Migration(previous_grade="before", grade="now", **scale)
    >>> result = check.evaluate({"before": grades["2022-01-01"], "now": grades["2023-01-01"]})
    >>> print(round(result.details["defaulted"], 2))
    0.05
    """

    spec = Spec(
        title="Migration",
        formula="The share that moved two grades or more from `previous_grade`, with the matrix, "
        "both bandwidths and the z-tests",
        reading="Most clients should stay on the diagonal, and the shares should decrease with the "
        "distance from it. A bandwidth near 1 means that clients move by many grades.",
        needs=("grade", "previous_grade"),
        p_side="one-sided",
        percent_details=("stayed", "left", "defaulted"),
        **FAULT_SCALE,
    )
    previous_grade: Hashable = role()
    default_grade: Hashable = None
    jump: Annotated[int, counting(1, MAX_GRADES)] = 2

    def validate_params(self) -> None:
        if not isinstance(self.default_grade, Hashable):
            raise InputError("default_grade takes one label. Use the same label for all defaults.")

    def measure(self, sample: Sample) -> Measurement:
        before = sample.level(sample.column_of("previous_grade"), "previous_grade", MAX_GRADES)
        every = sample.sums(by=[before, Level(sample.grade.column, keep_missing=True)])
        default = self._default_name(sample)
        sums = every.take(np.flatnonzero([grade_name(g) != default for g in every.labels]))
        if not len(sums):
            raise Undefined("no row has a previous grade")
        if bands := sample.roles.bands:
            sums = _spelt_as(sums, [band.grade for band in bands.rows])
        else:
            order = sample.roles.grade_order
            sums = _spelt_as(sums, sample.scale.labels if order is None else map(as_label, order))
        grades = self._grades(sample, list(dict.fromkeys(sums.labels)), default)
        exits = [*dict.fromkeys(now for _, now in sums.levels if now not in grades)]
        for grade in grades:
            require_one_spelling([grade, *exits], "the grades")
        labels, count = [*grades, *exits], len(grades)
        weight, squares = (
            sums.spread(part, grades, labels) for part in (sums.weight, sums.squares)
        )
        totals, moves = weight.sum(axis=1), weight[:, :count]
        shares = ratio(moves, totals[:, np.newaxis])
        effects = {grade: share_effect(part)[0] for grade, part in sums.split(0).items()}
        sizes = effective_size(totals, squares.sum(axis=1)) / [effects.get(g, 1) for g in grades]
        z = migration_z(shares, sizes)
        upper, lower = bandwidths(moves)
        stayed = moves.trace() / totals.sum()
        in_default = np.array([grade_name(label) == default for label in exits], dtype=bool)
        gone = {"defaulted": weight[:, count:][:, in_default].sum(axis=1)} if default else {}
        gone["left"] = weight[:, count:][:, ~in_default].sum(axis=1)
        overall = {name: part.sum() / totals.sum() for name, part in gone.items()}
        gone = {name: ratio(part, totals) for name, part in gone.items() if default or exits}
        starts, ends = sums.cells(grades, labels)
        summary = (
            f"{percent(stayed)} of the clients kept their grade, and the "
            f"bandwidth is {_shown(upper)} for downgrades and {_shown(lower)} for upgrades"
        )
        others = [label for label in exits if grade_name(label) != default]
        return Measurement(
            value=sums.share((abs(ends - starts) >= self.jump) & (ends < count)),
            n_rows=sums.n_rows,
            dropped_because="for lack of a previous grade"
            + (" or as already in default" if len(sums) < len(every) else ""),
            subject=f"The share of clients who moved by {count_of(self.jump, 'grade')} or more",
            statement=summary if self.thresholds is None else None,
            remarks=[summary, *_departures(overall, others)],
            table={
                "from": [grade for grade in grades for _ in grades],
                "to": grades * count,
                "n": moves.ravel(),
                "share": shares.ravel(),
                "z": z.ravel(),
                "p_value": special.ndtr(z).ravel(),
                **{name: part.repeat(count) for name, part in gone.items()},
            },
            percent=("share", *gone),
            details={"upper_bandwidth": upper, "lower_bandwidth": lower, "stayed": stayed}
            | overall,
            chart=Heatmap(
                category_axis("Grade now"),
                category_axis("Previous grade"),
                Axis("Share of the row", PERCENT),
                [*grades, *map(str.capitalize, gone)],
                grades,
                np.column_stack([shares, *gone.values()]),
            ),
        )

    def _default_name(self, sample: Sample) -> str:
        """Spell the label of the default grade, which is empty if there is none."""
        label, bands = self.default_grade, sample.roles.bands
        if label is None and bands:
            label = bands.default_grade
        return "" if label is None else grade_name(label)

    def _grades(self, sample: Sample, earlier: list[Hashable], default: str) -> list[Hashable]:
        def performing(labels: Iterable[Hashable]) -> list[Hashable]:
            return [label for label in labels if grade_name(label) != default]

        if bands := sample.roles.bands:
            return performing(band.grade for band in bands.rows)
        if (order := sample.roles.grade_order) is not None:
            what = describe(sample.column_of("previous_grade"))
            labels = declared_scale(list(order), earlier, what).labels
            return performing(
                one
                for place, one in enumerate(labels)
                if grade_name(one) not in map(grade_name, labels[:place])
            )
        current = performing(sample.scale.require_order().labels)
        if set(earlier) <= set(current):
            return self._without_doubt(sample, current)
        every = list(dict.fromkeys([*current, *earlier]))
        require_one_spelling(every, "the two grade columns")
        scale = numeric_scale(every) if len({isinstance(g, str) for g in every}) == 1 else None
        if scale is None:
            raise NotApplicable(
                f"Some previous grades ({show_labels(list(set(earlier) - set(current)))}) do not "
                "occur now. Pass grade_order=, from safest to riskiest."
            )
        return self._without_doubt(sample, list(scale.labels))

    def _without_doubt(self, sample: Sample, grades: list[Hashable]) -> list[Hashable]:
        """Refuse an inferred scale that may hold a code for default or exit."""
        # A segment's few rows often lack the best or the worst grade.
        whole, keys = (
            Sample(sample.source.whole, sample.roles),
            [Level(sample.roles.previous_grade)],
        )
        moves = _spelt_as(whole.sums(by=[*keys, Level(sample.grade.column, True)]), grades)
        before, now = set(moves.labels), set(whole.levels(sample.grade.column).labels)
        held = [place for place, grade in enumerate(grades) if grade in before]
        beyond = [grade for grade in (*grades[: held[0]], *grades[held[-1] + 1 :]) if grade in now]
        if doubtful := beyond or _far_codes(grades) or _reached_from_afar(moves, grades):
            also = "" if beyond else ", and leave out the clients who started with such a code"
            raise NotApplicable(
                f"It is unclear whether {show_labels(doubtful)} is a grade or a code for default "
                f"or exit. Pass grade_order= with the grades alone, from safest to riskiest{also}."
            )
        return grades


def _spelt_as(sums: GroupSums, grades: Iterable[Hashable]) -> GroupSums:
    """Name the grades of both columns as a scale does, so that 1 and "1" are one grade."""
    names: dict[str, Hashable] = {}
    for grade in (*grades, *(label for level in sums.levels for label in level[::-1])):
        names.setdefault(grade_name(grade), grade)
    levels = [tuple(names[grade_name(label)] for label in level) for level in sums.levels]
    return replace(sums, levels=levels)


def _reached_from_afar(moves: GroupSums, grades: list[Hashable]) -> list[Hashable]:
    """Find an end of the scale that distant grades move to or from, and pass its neighbour by."""
    if len(grades) < 5:
        return []
    moves = moves.take(np.flatnonzero([set(level) <= set(grades) for level in moves.levels]))
    counts, found = moves.spread(moves.n_clients, grades, grades), []
    for end, turned in ((grades[0], counts), (grades[-1], counts[::-1, ::-1])):
        # Against the sizes of the two grades, since a large one draws more rows by chance.
        far, sizes = (turned + turned.T)[3:, :2].sum(axis=0), (turned + turned.T)[:2].sum(axis=1)
        if far[0] >= 10 and far[0] * sizes[1] >= 5 * (far[1] + 1) * sizes[0] > 0:
            found.append(end)
    return found


def _departures(shares: Mapping[str, float], exits: list[Hashable]) -> list[str]:
    """Say how many clients defaulted and left. ``exits`` are the labels of those who left."""
    said = []
    if "defaulted" in shares:
        said.append(f"{percent(shares['defaulted'])} defaulted")
    if exits:
        codes = [label for label in exits if label is not None]
        named = f" ({show_labels(codes)})" if codes else ""
        said.append(f"{percent(shares['left'])} left the scale{named}")
    return said


def _far_codes(grades: list[Hashable]) -> list[Hashable]:
    """Find the whole numbers that lie far from a run of grades, as 99 does from 1 to 7."""
    if not all(str(grade).removeprefix("-").isdecimal() for grade in grades):
        return []
    numbers = np.array([float(str(grade)) for grade in grades])
    runs = np.split(np.sort(numbers), np.flatnonzero(np.diff(np.sort(numbers)) > 1) + 1)
    run = max(runs, key=len)
    if len(run) < 3 or 2 * len(run) <= len(grades):
        return []
    distances = np.maximum(run[0] - numbers, numbers - run[-1])
    return [grades[place] for place in np.flatnonzero(distances > max(len(grades), _NEAR))]


def _shown(bandwidth: float) -> str:
    return "undefined" if math.isnan(bandwidth) else format_value(bandwidth)


def bandwidths(moves: Floats) -> tuple[float, float]:
    """Give the mean length of the downgrades and of the upgrades, over the longest possible."""
    origin, destination = np.indices(moves.shape)
    longest = np.maximum(origin, len(moves) - 1 - origin)
    upper, lower = (
        float(
            ratio((np.abs(destination - origin) * moves)[side].sum(), (longest * moves)[side].sum())
        )
        for side in (destination > origin, destination < origin)
    )
    return upper, lower


def migration_z(shares: Floats, sizes: Floats) -> Floats:
    """Give the z of each cell's share against its neighbour's nearer the diagonal."""
    origin, destination = np.indices(shares.shape)
    nearer = shares[origin, destination - np.sign(destination - origin)]
    spread = shares * (1 - shares) + nearer * (1 - nearer) + 2 * shares * nearer
    z = ratio(nearer - shares, np.sqrt(ratio(spread, sizes[:, np.newaxis]).clip(0)))
    return np.where(origin == destination, np.nan, z)
