"""The results of a suite, with what was validated."""

import copy
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import pandas as pd

from skvalid.caching import cached_property
from skvalid.exceptions import InputError, ValidationError, did_you_mean
from skvalid.results.answers import QUESTIONS, Answer, Ground, answers_as_they_stand
from skvalid.results.light import Light, worst_light
from skvalid.results.plain import FilePath, plain, plain_table, write_whole
from skvalid.results.report_json import SampleRecord, read_report, write_report
from skvalid.results.result import Result
from skvalid.results.review import Remark, Review, remarks_of
from skvalid.results.vocabulary import CREDIT


class Report(Mapping[str, Result]):
    """A read-only mapping from the names of checks to their results.

    Parameters
    ----------
    results : iterable of Result
        The results, in the order of display.
    skipped : mapping, optional
        The checks that could not run, each with its reason.
    skipped_titles : mapping, optional
        The title of each of those checks.
    answers : mapping, optional
        An ``Answer`` to each question. By default every result counts with its own light.
    assumptions : sequence of str, optional
        Sentences on how the rows were read, such as which column was taken for the client.
    default_limits : iterable of str, optional
        The names of the results whose thresholds are a preset's, and not the user's.
    samples : mapping, optional
        A ``SampleRecord`` under ``"current"`` and, if there was one, ``"reference"``.
    segments : mapping, optional
        A report for each level of the column ``by``.
    by : str, optional
        The name of that column.
    title : str
        The heading of the HTML page.
    fields : mapping, optional
        Your own entries for the page's header, such as a model id or an owner.
    versions : mapping, optional
        The versions of the packages that computed the results.
    review : Review or mapping, optional
        The validator's review. See ``reviewed``.

    Examples
    --------
    ``validate`` and ``Suite.evaluate`` return a report.

    >>> from skvalid import Suite, checks
    >>> loans = {"default": [0, 0, 1, 0, 1] * 100, "pd": [0.1, 0.2, 0.3, 0.4, 0.9] * 100}
    >>> suite = Suite([checks.Gini(thresholds=(0.5, 0.3))], target="default", prediction="pd")
    >>> report = suite.evaluate(loans)
    >>> round(report["gini"].value, 2)
    0.67
    >>> print(report.light)
    green
    """

    def __init__(
        self,
        results: Iterable[Result],
        *,
        skipped: Mapping[str, str] | None = None,
        skipped_titles: Mapping[str, str] | None = None,
        answers: Mapping[str, Answer] | None = None,
        assumptions: Sequence[str] = (),
        default_limits: Iterable[str] = (),
        samples: Mapping[str, SampleRecord] | None = None,
        segments: Mapping[Hashable, "Report"] | None = None,
        by: str | None = None,
        title: str = "Model validation report",
        fields: Mapping[str, object] | None = None,
        versions: Mapping[str, str] | None = None,
        review: Review | Mapping[str, Any] | None = None,
    ) -> None:
        self._results: dict[str, Result] = {}
        for result in results:
            if self._results.setdefault(result.name, result) is not result:
                raise InputError(f"Two results are named {result.name!r}. Set name= on one check.")
        self._skipped = dict(skipped or {})
        self._skipped_titles = dict(skipped_titles or {})
        self._answers = (
            answers_as_they_stand(list(self.values())) if answers is None else dict(answers)
        )
        self._assumptions = tuple(assumptions)
        self._default_limits = frozenset(default_limits)
        self._segments = dict(segments or {})
        self._samples = copy.deepcopy(dict(samples or {}))
        self._by, self._title = by, str(title)
        self._fields: dict[str, Any] = plain(fields or {})
        self._versions = dict(versions or {})
        self._review = review if isinstance(review, Review | None) else Review.from_dict(review)
        self._remarks = remarks_of(self._review, self._parts()) if self._review else ()

    def _parts(self) -> list[Remark]:
        """List all that a review can name."""
        titles = self._skipped_titles
        return [
            Remark("verdict", "verdict", "The verdict", self.light),
            *(Remark("answer", q, QUESTIONS.get(q, q), a.light) for q, a in self.answers.items()),
            *(Remark("check", name, r.title or name, r.light) for name, r in self.items()),
            *(Remark("skipped", name, titles.get(name, name), None) for name in self._skipped),
        ]

    def __getitem__(self, name: str) -> Result:
        if name in self._skipped:
            raise KeyError(f"{name!r} was skipped. {self._skipped[name]}")
        if name not in self._results:
            raise KeyError(f"The report has no {name!r}.{did_you_mean(name, self._results)}")
        return self._results[name]

    def get(self, name: str, default: Result | None = None) -> Result | None:  # type: ignore[override]
        """Give a check's result, without failing if it did not run.

        Parameters
        ----------
        name : str
            The check's name.
        default : Result, optional
            What to give if the report lacks it.
        """
        return self._results.get(name, default)

    def __contains__(self, name: object) -> bool:
        # Mapping would try the look-up, whose error searches for a similar name.
        return name in self._results

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Report) else NotImplemented

    @property
    def title(self) -> str:
        """The heading of the HTML page."""
        return self._title

    @property
    def fields(self) -> dict[str, Any]:
        """Your own entries for the page's header."""
        return copy.deepcopy(self._fields)

    @property
    def samples(self) -> dict[str, SampleRecord]:
        """The records that identify the "current" sample and, if there was one, the "reference"."""
        return copy.deepcopy(self._samples)

    @property
    def versions(self) -> dict[str, str]:
        """The versions of the packages that computed the results."""
        return dict(self._versions)

    @property
    def by(self) -> str | None:
        """The column whose levels are the ``segments``."""
        return self._by

    @property
    def positives(self) -> str:
        """What the report's words call the positive class."""
        return next((result.positives for result in self.values()), CREDIT)

    @property
    def skipped(self) -> dict[str, str]:
        """The checks that could not run, each with its reason."""
        return dict(self._skipped)

    @property
    def skipped_titles(self) -> Mapping[str, str]:
        """The titles of the checks that could not run, by their names."""
        return MappingProxyType(self._skipped_titles)

    @property
    def review(self) -> Review | None:
        """The validator's review, if ``reviewed`` added one."""
        return self._review

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """The review's comments and overrides, each with the title and light of what it names."""
        return self._remarks

    @property
    def segments(self) -> Mapping[Hashable, "Report"]:
        """A report for each level of ``by``."""
        return MappingProxyType(self._segments)

    @property
    def answers(self) -> Mapping[str, Answer]:
        """A light and a sentence for each question that applies, such as ``"calibration"``."""
        return MappingProxyType(self._answers)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Sentences on how the rows were read."""
        return self._assumptions

    @property
    def default_limits(self) -> frozenset[str]:
        """The names of the results whose thresholds are a preset's, and not the user's."""
        return self._default_limits

    @cached_property
    def grounds(self) -> tuple[Ground, ...]:
        """Everything that counts in the verdict: the results in order, then any other grounds."""
        places = {name: place for place, name in enumerate(self)}
        grounds = (ground for answer in self._answers.values() for ground in answer.grounds)
        return tuple(
            sorted(grounds, key=lambda ground: places.get(ground.check or "", len(places)))
        )

    def counts_as(self, name: str, *, proven: bool = False) -> Light | None:
        """Give the light with which a result counts in the verdict.

        Parameters
        ----------
        name : str
            The result's name in the report.
        proven : bool, default False
            If True, give the most severe light that sampling noise does not explain.

        Returns
        -------
        Light or None
            ``None`` if the result does not count.
        """
        own = (ground for ground in self.grounds if ground.check == name)
        return worst_light(ground.proven if proven else ground.light for ground in own)

    def limits_of(self, name: str) -> Literal["user", "default"] | None:
        """Tell whether a result's light comes from the user's limits or from a preset's.

        Parameters
        ----------
        name : str
            The result's name in the report.

        Returns
        -------
        {"user", "default"} or None
            ``None`` if no limits apply to the result.
        """
        if self[name].thresholds is None and self[name].light in (None, Light.GREY):
            return None
        return "default" if name in self._default_limits else "user"

    @property
    def counted(self) -> list[Result]:
        """The results that count in the verdict."""
        return [result for name, result in self.items() if self.counts_as(name)]

    @property
    def light(self) -> Light | None:
        """The verdict: the worst answer's light, or ``None`` if nothing was judged."""
        return worst_light(answer.light for answer in self._answers.values())

    @property
    def findings(self) -> list[Result]:
        """The results that count as yellow or red beyond sampling noise, worst first."""
        proven = {name: self.counts_as(name, proven=True) for name in self}
        return [
            self[name]
            for light in (Light.RED, Light.YELLOW)
            for name in self
            if proven[name] == light
        ]

    def summary(self) -> pd.DataFrame:
        """Tabulate the results, a row for each check, indexed by its name.

        Returns
        -------
        DataFrame
            The columns are ``value``, the interval's ``low`` and ``high``, ``p_value``, the limits
            ``yellow`` and ``red``, ``light``, ``conclusive``, ``advisory``, ``message``, ``limits``
            and ``counts_as``.
        """
        unknown = (math.nan, math.nan)
        columns = ["value", "low", "high", "p_value", "yellow", "red"]
        columns += ["light", "conclusive", "advisory", "message", "limits", "counts_as"]
        rows = [
            (
                result.value,
                *(result.interval or unknown),
                math.nan if result.p_value is None else result.p_value,
                *(result.thresholds or unknown),
                result.light,
                result.conclusive,
                result.advisory,
                result.message,
                self.limits_of(result.name),
                self.counts_as(result.name),
            )
            for result in self.values()
        ]
        table = plain_table({name: [row[i] for row in rows] for i, name in enumerate(columns)})
        return table.set_axis(pd.Index(list(self), name="check"))

    def segment_lights(self) -> pd.DataFrame:
        """Tabulate the lights, a row for each check that has one and a column for each segment."""
        parts = self._segments.values()
        names = [name for name in self if any(name in part and part[name].light for part in parts)]
        return pd.DataFrame(
            [
                [plain(part[name].light) if name in part else None for part in parts]
                for name in names
            ],
            index=pd.Index(names, name="check"),
            columns=pd.Index(list(self._segments), name=self.by, dtype=object),
            dtype=object,
        )

    def raise_on(self, light: str = "red", *, conclusive_only: bool = False) -> None:
        """Raise an error if the verdict is ``light`` or worse, or if anything is grey.

        A report that judged nothing never passes.

        Parameters
        ----------
        light : {"red", "yellow"}, default "red"
            The least severe light that fails.
        conclusive_only : bool, default False
            If True, accept a yellow or red that sampling noise could explain, and a grey that only
            means too little evidence. A check that could not be judged at all still fails.

        Raises
        ------
        ValidationError
            With the message of every check that failed.
        """
        if light not in (Light.YELLOW, Light.RED):
            raise InputError(f"raise_on takes 'yellow' or 'red', not {light!r}.")
        failing = {Light(light), Light.RED}
        failed = [g for g in self.grounds if g.fails(failing, conclusive_only=conclusive_only)]
        failures = list(dict.fromkeys(map(self._failure, failed)))
        if not self:
            failures.append("- no check could run: see the report's skipped")
        elif not self.grounds:
            failures.append("- no check that counts has a light, so nothing was judged")
        if failures:
            raise ValidationError("\n".join(["The model did not pass validation:", *failures]))

    def _failure(self, ground: Ground) -> str:
        if ground.check is None:
            return f"- {ground.light}: {ground.reason}."
        result, light = self[ground.check], self.counts_as(ground.check)
        verb = "is" if light == result.light else "counts as"
        why = f"{ground.reason}." if ground.reason and result.light == Light.GREEN else ""
        return f"- {result.name} {verb} {light}: {why or result.message}"

    def reviewed(self, review: Review | Mapping[str, Any]) -> "Report":
        """Copy the report with a validator's review, in place of any that it has.

        The lights, the findings and ``raise_on`` stay as they were computed.

        Parameters
        ----------
        review : Review or mapping
            A mapping is read by ``Review.from_dict``.

        Returns
        -------
        Report
            The copy.

        Raises
        ------
        InputError
            If the review names an answer or a check that the report lacks.
        """
        return self.with_header(review=review)

    def with_header(self, **header: Any) -> "Report":
        """Copy the report, and change some of its parameters.

        Parameters
        ----------
        **header
            Any parameter of ``Report``, such as ``title`` or ``fields``.

        Returns
        -------
        Report
            The copy.
        """
        names = (
            "answers",
            "default_limits",
            "samples",
            "segments",
            "by",
            "title",
            "fields",
            "versions",
            "skipped",
            "skipped_titles",
            "assumptions",
            "review",
        )
        kept = {name: getattr(self, name) for name in names}
        return Report(**{"results": self.values(), **kept, **header})

    def to_html(
        self,
        path: FilePath | None = None,
        *,
        title: str | None = None,
        fields: Mapping[str, object] | None = None,
    ) -> str:
        """Render one self-contained page that opens offline.

        Parameters
        ----------
        path : path-like, optional
            Where to write it.
        title : str, optional
            A title to use instead of the report's own.
        fields : mapping, optional
            Header entries to add to the report's own.

        Returns
        -------
        str
            The page.
        """
        from skvalid.render.html.page import render_page

        page = render_page(self, title or self.title, {**self.fields, **plain(fields or {})})
        if path is not None:
            write_whole(path, page.encode())
        return page

    def to_excel(self, path: FilePath) -> None:
        """Write a workbook with a summary sheet and each check's table.

        Parameters
        ----------
        path : path-like
            Where to write it.
        """
        from skvalid.render.excel.workbook import render_workbook

        write_whole(path, render_workbook(self))

    def to_docx(
        self, path: FilePath, template: FilePath | None = None, *, annex: bool = False
    ) -> None:
        """Write the Word document that a committee reads and signs, of about twelve pages or fewer.

        It needs the extra ``word``.

        Parameters
        ----------
        path : path-like
            Where to write it.
        template : path-like, optional
            A .docx or .dotx file whose styles, page layout and content are kept. The report takes
            the place of its paragraph ``{{report}}``, or else follows its content.
        annex : bool, default False
            Whether to add a table of contents, and every check with its figure and its table.
        """
        require_word(path, template)
        from skvalid.render.word.document import render_document

        write_whole(path, render_document(self, template, annex=annex))

    def to_json(self, path: FilePath | None = None) -> str:
        """Serialise the whole report as strict JSON.

        Parameters
        ----------
        path : path-like, optional
            Where to write it.

        Returns
        -------
        str
            The JSON text.
        """
        text = write_report(self)
        if path is not None:
            write_whole(path, text.encode())
        return text

    @classmethod
    def from_json(cls, source: FilePath) -> "Report":
        """Read what ``to_json`` wrote. Nothing in it is executed.

        Parameters
        ----------
        source : str or path-like
            The JSON text itself, or the path of a file.

        Returns
        -------
        Report
            A report equal to the one that was written.
        """
        return read_report(source, cls)

    def __repr__(self) -> str:
        from skvalid.render.text import report_text

        return report_text(self)

    def _repr_html_(self) -> str:
        from skvalid.render.html.page import report_html

        return report_html(self)


def require_word(path: FilePath, template: FilePath | None) -> None:
    """Refuse to write a Word document without its library, or over its template."""
    if find_spec("docx") is None:
        raise ImportError("to_docx needs python-docx. Run: pip install python-docx")
    if template is not None and Path(template).resolve() == Path(path).resolve():
        raise InputError("The document would overwrite its template. Choose another path.")
