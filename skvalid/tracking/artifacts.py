"""A report's files, rendered into a folder before anything is sent."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

from skvalid.exceptions import TrackingError
from skvalid.render import static
from skvalid.render.one_light import one_light
from skvalid.results import Report
from skvalid.tracking.entries import main_names
from skvalid.tracking.keys import file_stems
from skvalid.tracking.steps import numbers_of

FigureFormat: TypeAlias = Literal["json", "html"]

_FEW_PICTURES = 4


class Artifacts:
    """The files of one report.

    Attributes
    ----------
    sha256 : str
        That of the file ``numbers``.
    numbers : Path
        The step's own ``report.json``, which holds no review.
    reports : Path
        The folder of ``report.html`` and of the whole ``report.json``.
    figures : Path
        The folder with the figures of what counts or, if ``full``, of every check.
    """

    def __init__(
        self, report: Report, folder: Path, figure_format: FigureFormat, png: bool, full: bool
    ) -> None:
        self.reports, self.figures = folder / "reports", folder / "figures"
        self.reports.mkdir()
        self.figures.mkdir()
        self.numbers, content = folder / "report.json", numbers_of(report)
        self.numbers.write_bytes(content)
        self.sha256 = hashlib.sha256(content).hexdigest()
        self.write_reports(report, None if report.review else content)
        stems = file_stems(report)
        self._results = {stems[name]: result for name, result in one_light(report).items()}
        drawn = list(report) if full else main_names(report)
        files = [f"{stems[name]}.{figure_format}" for name in drawn]
        if png:
            files += [f"{stems[name]}.png" for name in (drawn if full else _pictured(report))]
        for name in files:
            self._draw(self.figures / name)

    def write_reports(self, report: Report, content: bytes | None = None) -> None:
        """Write the files that people open. ``content`` is the report's JSON, if that is known."""
        (self.reports / "report.json").write_bytes(content or report.to_json().encode())
        report.to_html(self.reports / "report.html")

    def replace_figures(self, logged: Iterable[str], step: int) -> None:
        """Draw each logged figure anew, or put a notice in its place if this report lacks it.

        MLflow's client cannot delete an artifact, and an old figure would pass for this step's.
        """
        notice = f"Step {step} has no such figure. Earlier reports are in the folder steps."
        blanks = {
            ".json": json.dumps({"data": [], "layout": {"title": {"text": notice}}}),
            ".html": f"<!doctype html><title>No figure</title><p>{notice}</p>",
        }
        for path in (self.figures / Path(name).name for name in logged):
            if path.suffix in (*blanks, ".png") and not (path.exists() or self._draw(path)):
                blank = blanks.get(path.suffix)
                path.write_bytes(blank.encode() if blank else static.notice_png(notice))

    def _draw(self, path: Path) -> bool:
        """Write the figure that a file's name stands for, and tell whether there is one."""
        from skvalid.render.html.page import render_figure_page

        content, result = None, self._results.get(path.stem)
        if result is None or result.chart is None:
            return False
        if path.suffix == ".png":
            content = static.png(result)
        elif path.suffix == ".html":
            content = render_figure_page(result).encode()
        elif (figure := result.figure()) is not None:
            content = figure.to_json().encode()
        return bool(content and path.write_bytes(content))


def _pictured(report: Report) -> list[str]:
    """Choose each answer's worst figure, since a picture takes ten times as long as JSON."""
    names = [name for name in main_names(report) if report[name].chart]
    if len(names) <= _FEW_PICTURES:
        return names
    leads = []
    for answer in report.answers.values():
        worst_first = sorted(answer.grounds, key=lambda ground: -ground.light.severity)
        leads += [ground.check for ground in worst_first if ground.check in names][:1]
    return [*filter(None, leads)] or names[:_FEW_PICTURES]


@contextmanager
def rendered(
    report: Report, figure_format: FigureFormat, png: bool, full: bool
) -> Iterator[Artifacts]:
    """Keep a report's files in a temporary folder while the block runs."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            artifacts = Artifacts(report, Path(folder), figure_format, png, full)
        except OSError as error:
            raise TrackingError(
                f"Could not write the report's files to a temporary folder: {error}. Make room "
                "there, or name another folder in the environment variable TMPDIR."
            ) from error
        yield artifacts
