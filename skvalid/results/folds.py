"""The reports of a cross-validation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

import pandas as pd

from skvalid.results.light import Light, worst_light
from skvalid.results.report import Report
from skvalid.results.report_json import SampleRecord


class FoldReports(Sequence[Report]):
    """A sequence with a report for each fold, and a summary across them.

    ``cross_evaluate`` returns it. Its parameters are also its attributes.

    Parameters
    ----------
    reports : iterable of Report
        The reports, in the order of the folds.
    sample : SampleRecord, optional
        The record that identifies the data that was split.
    pooled : Report, optional
        The report on the out-of-fold predictions of all folds together, which gives the verdict.

    Examples
    --------
    >>> from skvalid import FoldReports, Report, Result
    >>> folds = FoldReports(Report([Result(name="gini", key="gini", value=v)]) for v in (0.5, 0.7))
    >>> folds.summary()[["mean", "min", "max"]]
           mean  min  max
    check
    gini    0.6  0.5  0.7
    """

    def __init__(
        self,
        reports: Iterable[Report],
        sample: SampleRecord | None = None,
        pooled: Report | None = None,
    ) -> None:
        self.reports = list(reports)
        self.sample = sample
        self.pooled = pooled

    @overload
    def __getitem__(self, fold: int) -> Report: ...
    @overload
    def __getitem__(self, fold: slice) -> list[Report]: ...
    def __getitem__(self, fold: int | slice) -> Report | list[Report]:
        return self.reports[fold]

    def __iter__(self) -> Iterator[Report]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    @property
    def light(self) -> Light | None:
        """The verdict on the pooled predictions or, without those, the worst of any fold."""
        return worst_light(report.light for report in self._judged)

    @property
    def _judged(self) -> list[Report]:
        return self.reports if self.pooled is None else [self.pooled]

    def raise_on(self, light: str = "red", *, conclusive_only: bool = False) -> None:
        """Raise an error if the verdict is ``light`` or worse, or if anything is grey.

        Parameters
        ----------
        light : {"red", "yellow"}, default "red"
            The least severe light that fails.
        conclusive_only : bool, default False
            As for ``Report.raise_on``.
        """
        for report in self._judged:
            report.raise_on(light, conclusive_only=conclusive_only)

    def summary(self) -> pd.DataFrame:
        """Tabulate each check across the folds.

        Returns
        -------
        DataFrame
            Indexed by check: the ``mean``, ``std``, ``min`` and ``max`` of the ``n_folds`` values
            that are defined, the worst ``light``, and the number of folds of each colour.
        """
        rows = {}
        for name in dict.fromkeys(name for report in self.reports for name in report):
            results = [report[name] for report in self.reports if name in report]
            values = pd.Series([result.value for result in results], dtype=float).dropna()
            finite = values.abs().max() != float("inf")
            lights = [result.light for result in results]
            rows[name] = {
                "mean": values.mean(),
                "std": values.std() if finite else float("nan"),
                "min": values.min(),
                "max": values.max(),
                "n_folds": len(values),
                "light": (worst := worst_light(lights)) and worst.value,
                **{f"n_{light}": lights.count(light) for light in Light},
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("check")

    def _repr_html_(self) -> str:
        basis = "the worst fold" if self.pooled is None else "the pooled out-of-fold predictions"
        table = (
            self.summary().fillna({"light": ""}).to_html(float_format="{:.4g}".format, na_rep="")
        )
        return (
            f"<p><b>{len(self)} folds, verdict: {self.light or 'none'}</b>, from {basis}.</p>"
            f"{'' if self.pooled is None else self.pooled._repr_html_()}"
            '<details class="tex2jax_ignore mathjax_ignore" open>'
            f"<summary>Across the folds</summary>{table}</details>"
        )

    def __repr__(self) -> str:
        answers = self.pooled.answers.items() if self.pooled else ()
        lines = [f"{question} ({answer.light}): {answer}" for question, answer in answers]
        heading = "\n".join([f"{len(self)} folds, verdict: {self.light or 'none'}", *lines])
        return f"{heading}\n{self.summary().to_string(float_format='{:.4g}'.format, na_rep='')}"
