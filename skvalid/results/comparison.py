"""Named reports side by side: models, samples, years, months or folds."""

import datetime
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from skvalid.exceptions import InputError, ValidationError, did_you_mean
from skvalid.results.folds import FoldReports
from skvalid.results.formatting import count_of, format_apart, format_value, gap_unit, list_some
from skvalid.results.light import Light
from skvalid.results.plain import FilePath, plain_table, write_whole
from skvalid.results.report import Report, require_word
from skvalid.results.review import Day, read_day
from skvalid.results.vocabulary import without_hints

OVERVIEW = ("name", "verdict", "validator", "reason", "opinion", "open_actions", "overdue_actions")
_UNKNOWN = (math.nan, math.nan)


@dataclass(frozen=True)
class Difference:
    """A challenger's value minus the champion's, on the same rows.

    For a measure that is best at zero, such as a bias, it is the difference of the magnitudes.

    Attributes
    ----------
    value, standard_error : float
        The difference and its paired standard error.
    interval : tuple of float or None
        Its 95% confidence interval. ``None`` if the sample is too small for one.
    joint_interval : tuple of float or None
        A wider interval. These are simultaneous 95% confidence intervals for all challengers.
    """

    value: float
    standard_error: float = math.nan
    interval: tuple[float, float] | None = None
    joint_interval: tuple[float, float] | None = None

    def gains(self, direction: str | None) -> tuple[float, float]:
        """Give the least and the most that the challenger gains, by the joint interval."""
        low, high = self.joint_interval or _UNKNOWN
        return (low, high) if direction == "higher" else (-high, -low)


class Comparison(Mapping[str, Report]):
    """A read-only mapping from names to reports, with one table and one page for them all.

    Parameters
    ----------
    reports : mapping or FoldReports
        The reports under their names, in the order of display. Names are kept as text. Folds are
        named ``fold_0``, ``fold_1`` and so on.
    series : bool, default False
        Whether the reports follow each other in time. The page then draws lines.
    title : str, default "Comparison"
        The heading of the page.
    champion : str, optional
        The report that ``differences`` are taken from. ``compare`` sets it.
    differences : mapping, optional
        For each challenger, a ``Difference`` under each check's name. ``compare`` sets it.
    notes : sequence of str, optional
        Sentences to show under the heading.

    Examples
    --------
    >>> from skvalid import Comparison, Report, Result
    >>> years = Comparison({
    ...     2024: Report([Result(name="gini", key="gini", value=0.61)]),
    ...     2025: Report([Result(name="gini", key="gini", value=0.55)]),
    ... })
    >>> years.summary()[["name", "check", "value"]]
       name check  value
    0  2024  gini   0.61
    1  2025  gini   0.55
    """

    def __init__(
        self,
        reports: Mapping[Any, Report] | FoldReports,
        *,
        series: bool = False,
        title: str = "Comparison",
        champion: str | None = None,
        differences: Mapping[str, Mapping[str, Difference]] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        if isinstance(reports, FoldReports):
            reports = {f"fold_{number}": report for number, report in enumerate(reports)}
        if isinstance(reports, Report) or not isinstance(reports, Mapping) or not reports:
            raise InputError(
                "A comparison takes reports under their names, such as "
                "{'2024': last_year, '2025': this_year}."
            )
        self._reports: dict[str, Report] = by_text(reports)
        for name, report in self._reports.items():
            if not isinstance(report, Report):
                raise InputError(
                    f"{name!r} is a {type(report).__name__}, not a Report. Call validate first, "
                    "or use skvalid.compare for models."
                )
        self._series, self._title, self._champion = bool(series), str(title), champion
        self._differences = {name: dict(own) for name, own in (differences or {}).items()}
        self._notes = tuple(notes)

    def __getitem__(self, name: Hashable) -> Report:
        if str(name) not in self._reports:
            raise KeyError(self._lacks(name))
        return self._reports[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._reports)

    def __len__(self) -> int:
        return len(self._reports)

    def _lacks(self, name: Hashable) -> str:
        return f"The comparison has no {name!r}. It has {list_some(list(map(repr, self)), 12)}."

    @property
    def title(self) -> str:
        """The heading of the page."""
        return self._title

    @property
    def series(self) -> bool:
        """Whether the reports follow each other in time."""
        return self._series

    @property
    def champion(self) -> str | None:
        """The name of the model that the others are compared with."""
        return self._champion

    @property
    def differences(self) -> dict[str, dict[str, Difference]]:
        """For each challenger, its paired difference from the champion in each measure."""
        return {name: dict(own) for name, own in self._differences.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on which rows were compared."""
        return self._notes

    def summary(self) -> pd.DataFrame:
        """Tabulate the results, a row for each name and check.

        Returns
        -------
        DataFrame
            With ``name``, ``check``, ``value``, ``low``, ``high`` and ``light``. From ``compare``
            it also has ``difference`` (the value minus the champion's), ``difference_low`` and
            ``difference_high``. All intervals are 95% intervals, with no multiple-testing
            correction.
        """
        columns = ["name", "check", "value", "low", "high", "light"]
        if self._champion is not None:
            columns += ["difference", "difference_low", "difference_high"]
        rows = []
        for name, report in self.items():
            for check, result in report.items():
                gap = self._differences.get(name, {}).get(check, Difference(math.nan))
                own = (name, check, result.value, *(result.interval or _UNKNOWN), result.light)
                rows.append((*own, gap.value, *(gap.interval or _UNKNOWN)))
        return plain_table({name: [row[i] for row in rows] for i, name in enumerate(columns)})

    def overview(self, as_of: Day = None) -> pd.DataFrame:
        """List the reports as an inventory of models, the worst verdict first.

        Among equal verdicts, more overdue actions and then more open ones come first. A report
        without a verdict ranks as a grey one.

        Parameters
        ----------
        as_of : date or str, optional
            An open action is overdue if it was due before this day. By default today.

        Returns
        -------
        DataFrame
            A row for each report, with its ``name``, its ``verdict``, the ``validator``'s override
            of that, the ``reason`` (the message of its worst answer), the ``opinion``, the numbers
            of ``open_actions`` and ``overdue_actions``, and each of the reports' own ``fields``.

        Examples
        --------
        >>> from skvalid import Comparison, Report, Result
        >>> def model(light, tier):
        ...     return Report([Result(name="gini", key="gini", light=light)], fields={"tier": tier})
        >>> inventory = Comparison({"cards": model("green", 2), "homes": model("red", 1)})
        >>> inventory.overview()[["name", "verdict", "tier"]]
            name verdict  tier
        0  homes     red     1
        1  cards   green     2
        """
        day = read_day(as_of, "date as_of") or datetime.date.today()
        rows = []
        for name, report in self.items():
            review = report.review
            worst = max(report.answers.values(), key=lambda one: one.light.severity, default=None)
            reason = without_hints(worst.message) if worst else ""
            if report.light == Light.GREEN:
                reason = "Every answer is green."
            override = review.overrides.get("verdict") if review else None
            pending = [one for one in review.actions if one.is_open] if review else []
            overdue = sum(one.is_overdue(day) for one in pending)
            voice = override and override.light, reason, review.opinion if review else ""
            row = dict(
                zip(OVERVIEW, (name, report.light, *voice, len(pending), overdue), strict=True)
            )
            own = {f"{k} (field)" if k in row else k: v for k, v in report.fields.items()}
            rows.append((((report.light or Light.GREY).severity, overdue, len(pending)), row | own))
        rows.sort(key=lambda pair: pair[0], reverse=True)
        names = dict.fromkeys(name for _, row in rows for name in row)
        return plain_table({name: [row.get(name) for _, row in rows] for name in names})

    def raise_unless_better(self, name: str, check: str | None = None, margin: float = 0.0) -> None:
        """Raise an error unless a challenger is significantly better than the champion.

        The test is corrected for the number of challengers. If none of them is truly better, the
        probability that any of them passes is at most 5%. It does not read the challenger's
        verdict, so call ``comparison[name].raise_on()`` as well.

        Parameters
        ----------
        name : str
            The challenger.
        check : str, optional
            The measure: "gini", "roc_auc", "brier", "log_loss", "mae", "rmse" or "r2". By default
            "gini", or "rmse" for a regression. Choose it before you see the results.
        margin : float, default 0
            The gain to exceed, in the measure's own unit: 0.02 is two points of Gini. A gain is
            an improvement, so for a measure such as RMSE it is a decrease. A negative margin gives
            a non-inferiority test: a challenger passes if its loss is proven to be smaller.

        Raises
        ------
        ValidationError
            If the gain is not proven, or could not be measured.
        """
        name, check = self._gated(name, check)
        if isinstance(margin, bool) or not isinstance(margin, Real) or not math.isfinite(margin):
            raise InputError(f"margin must be a finite number, not {margin!r}.")
        champion = str(self._champion)
        opening = f"{name!r} is not proven better than {champion!r} in {check}."
        gap = self._differences[name].get(check)
        if gap is None:
            raise ValidationError(f"{opening} {self._why_unmeasured(name, check)}")
        if gap.joint_interval is None:
            raise ValidationError(f"{opening} The sample is too small to tell.")
        ranking = self[champion].get("gini")
        if ranking and ranking.interval and ranking.interval[1] < 0:
            raise ValidationError(
                f"{opening} The champion ranks backwards, so that even chance would beat it. "
                "Check higher_is_safer and pos_label."
            )
        result, count = self[name][check], len(self._differences)
        least, _ = gap.gains(result.direction)
        if not least > margin:
            own, other = result.value, self[champion][check].value
            allowing = f", allowing for {count_of(count, 'challenger')}" if count > 1 else ""
            raise ValidationError(
                f"{opening} It has {format_apart(own, (other,), result.unit)} against "
                f"{format_apart(other, (own,), result.unit)}. The gain could be as low as "
                f"{format_value(least, gap_unit(result.unit))}{allowing}, and it must exceed "
                f"{format_value(margin, gap_unit(result.unit))}."
            )

    def _gated(self, name: str, check: str | None) -> tuple[str, str]:
        """Refuse a question that the gate cannot be asked, and choose the default measure."""
        if self._champion is None:
            raise InputError(
                "raise_unless_better needs models that were scored on the same rows. "
                "Use skvalid.compare."
            )
        if name not in self:
            raise InputError(self._lacks(name))
        if str(name) == self._champion:
            raise InputError(f"{name!r} is the champion. Name a challenger.")
        champion = self[self._champion]
        if check is None:
            check = "gini" if "gini" in champion or "gini" in champion.skipped else "rmse"
        if check in champion.skipped or (check in champion and self._lacks_value(name, check)):
            return str(name), check
        if check not in (known := list(self._differences[str(name)])):
            raise InputError(
                f"{check!r} has no paired interval here. Choose among "
                f"{list_some(known, len(known))}.{did_you_mean(check, known)} For another measure "
                "of a model that has a direction, pass its check to compare in checks=."
            )
        return str(name), check

    def _lacks_value(self, name: str, check: str) -> bool:
        results = (self[model].get(check) for model in (name, str(self._champion)))
        return any(result is None or not math.isfinite(result.value) for result in results)

    def _why_unmeasured(self, name: str, check: str) -> str:
        for model in (name, str(self._champion)):
            report = self[model]
            if check not in report:
                return f"It was skipped for {model!r}. {report.skipped[check]}"
            if not math.isfinite(report[check].value):
                break
        return f"For {model!r}: {report[check].message}"

    def to_html(
        self, path: FilePath | None = None, *, title: str | None = None, as_of: Day = None
    ) -> str:
        """Render one self-contained page that opens offline.

        Parameters
        ----------
        path : path-like, optional
            Where to write it.
        title : str, optional
            A title to use instead of the comparison's own.
        as_of : date or str, optional
            The day on which actions count as overdue. By default today.

        Returns
        -------
        str
            The page.
        """
        from skvalid.render.html.page import render_comparison

        page = render_comparison(self, title or self.title, as_of)
        if path is not None:
            write_whole(path, page.encode())
        return page

    def to_docx(
        self,
        path: FilePath,
        template: FilePath | None = None,
        *,
        main: Hashable = None,
        annex: bool = False,
    ) -> None:
        """Write one report's Word document, with the other reports' values beside its own.

        Parameters
        ----------
        path, template, annex
            As for ``Report.to_docx``.
        main : str, optional
            The report whose verdict and review the document gives. By default the one with the
            latest review, or else the last one. In a series it is the last one.
        """
        require_word(path, template)
        from skvalid.render.word.document import render_document

        def recency(name: str) -> tuple[bool, datetime.date]:
            review = None if self._series else self[name].review
            return review is not None, (review.date if review else None) or datetime.date.max

        name = max(reversed(list(self)), key=recency) if main is None else str(main)
        if name not in self:
            raise InputError(self._lacks(name))
        write_whole(path, render_document(self[name], template, annex=annex, among=(self, name)))

    def to_excel(self, path: FilePath, *, as_of: Day = None) -> None:
        """Write a workbook with the overview, the values side by side, the actions and the tables.

        Parameters
        ----------
        path : path-like
            Where to write it.
        as_of : date or str, optional
            The day on which actions count as overdue. By default today.
        """
        from skvalid.render.excel.workbook import render_comparison

        write_whole(path, render_comparison(self, as_of))

    def _repr_html_(self) -> str:
        from skvalid.render.html.page import comparison_html

        return comparison_html(self)

    def __repr__(self) -> str:
        from skvalid.render.text import comparison_text

        return comparison_text(self)


def by_text(named: Mapping[Any, Any]) -> dict[str, Any]:
    """Turn a mapping's names into text, refusing two that then read the same."""
    found: dict[str, Any] = {}
    for name, value in named.items():
        if str(name) in found:
            raise InputError(f"Two entries are named {str(name)!r}. Give each a name of its own.")
        found[str(name)] = value
    return found
