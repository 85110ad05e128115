"""What do a regression's errors look like?"""

from dataclasses import dataclass, replace

import numpy as np

from skvalid.core import Measurement, RegressionCheck, Spec
from skvalid.core.spec import OF_AMOUNTS, in_presets
from skvalid.data import Sample
from skvalid.exceptions import Undefined
from skvalid.results import Axis, Heatmap, Layer, Panels, Plot
from skvalid.results.formatting import format_value
from skvalid.stats.arrays import Floats
from skvalid.stats.bins.edges import even_edges
from skvalid.stats.summaries.distribution import Distribution
from skvalid.storable import storable

# 900 cells, so that a fitted check keeps fewer than a thousand points.
_GRID = 30
_ERROR_BINS = 40
_SUMMARY = ("n", "mean_error", "std", "5%", "50%", "95%")


@storable("error_picture")
@dataclass(frozen=True, eq=False)
class ErrorPicture:
    """One sample's errors and its scatter, binned over a range with the outliers at its ends."""

    error_edges: Floats
    error_density: Floats
    edges: Floats
    cells: Floats
    summary: tuple[float, ...]
    rows: int

    @classmethod
    def of(cls, sample: Sample) -> "ErrorPicture":
        """Bin the rows."""
        actual, predicted = sample.rows(sample.actual, sample.forecast)
        weights = sample.row_weights()
        mass = np.ones(len(actual)) if weights is None else weights
        kept = ~(np.isnan(actual) | np.isnan(predicted)) & (mass > 0)
        if not kept.any():
            raise Undefined("no row has both a target and a prediction")
        actual, predicted, mass = actual[kept], predicted[kept], mass[kept]
        if not sample.sums(of=[sample.actual, sample.forecast]).shown.all():
            raise Undefined(f"it would show the values of {sample.too_few}")
        ranges = [sample.inner_range(Distribution.of(column)) for column in (actual, predicted)]
        edges = even_edges(float(np.min(ranges)), float(np.max(ranges)), _GRID)
        down, across = (column.clip(edges[0], edges[-1]) for column in (actual, predicted))
        cells = np.histogram2d(down, across, (edges, edges), weights=mass)[0]
        errors = Distribution.of(actual - predicted, None if weights is None else mass)
        error_edges = even_edges(
            *sample.inner_range(Distribution(errors.values, errors.rows)), _ERROR_BINS
        )
        with np.errstate(over="ignore"):
            inside = errors.values.clip(error_edges[0], error_edges[-1])
            counts = np.histogram(inside, error_edges, weights=errors.weights)[0]
            density = counts / errors.total / np.diff(error_edges)
        spread = errors.interpolated([0.05, 0.5, 0.95]).clip(error_edges[0], error_edges[-1])
        summary = (errors.total, *errors.moments(), *spread)
        return cls(error_edges, density, edges, cells, summary, errors.rows)

    def scatter(self) -> Heatmap:
        """Draw actual against predicted."""
        middles, ends = self.edges[:-1] + np.diff(self.edges) / 2, self.edges[[0, -1]]
        return Heatmap(
            Axis("Predicted"),
            Axis("Actual"),
            Axis("Rows"),
            middles,
            middles,
            np.where(self.cells > 0, self.cells, np.nan),
            "density",
            layers=(Layer("guide", "Perfect model", ends, ends),),
        )

    def outline(self, name: str) -> Layer:
        """Draw the histogram of the errors."""
        edges = [self.error_edges[0], *self.error_edges]
        return Layer("step", name, edges, [0.0, *self.error_density, 0.0])


def _pictured(pictures: dict[str, ErrorPicture]) -> Measurement:
    outlines = tuple(picture.outline(name.capitalize()) for name, picture in pictures.items())
    histogram = Plot(Axis("Error (actual − predicted)"), Axis("Density"), outlines)
    scatters = {
        "Actual against predicted" + (f": {name}" if len(pictures) > 1 else ""): picture.scatter()
        for name, picture in pictures.items()
    }
    spans = [
        f"between {format_value(picture.summary[3])} and {format_value(picture.summary[5])}"
        + (f" in the {name} sample" if len(pictures) > 1 else "")
        for name, picture in pictures.items()
    ]
    columns = np.transpose([picture.summary for picture in pictures.values()])
    return Measurement(
        n_rows=pictures["current"].rows,
        statement=f"Nine errors in ten lie {', and '.join(spans)}",
        table={"sample": list(pictures), **dict(zip(_SUMMARY, columns, strict=True))},
        chart=Panels(("Errors", *scatters), (histogram, *scatters.values())),
    )


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class Residuals(RegressionCheck):
    """A histogram of the errors, and a density plot of the actual against the predicted values.

    Examples
    --------
    The estimates are unbiased, and the errors have a standard deviation of about 0.2.

    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_loss_portfolio(5_000)
    >>> result = checks.Residuals(target="lgd", prediction="estimate").evaluate(loans)
    >>> result.table["std"].round(1).tolist()
    [0.2]
    """

    spec = Spec(
        title="Residuals",
        formula="The histogram of target − prediction, and actual against predicted",
        reading="The errors should be centred on zero, for low predictions as for high ones.",
        registry_ids=("rvc_10_Reg_Error_Analysis",),
        response="predict",
    )

    def measure(self, sample: Sample) -> Measurement:
        return _pictured({"current": ErrorPicture.of(sample)})


@in_presets(*OF_AMOUNTS)
@dataclass(kw_only=True, eq=False, repr=False)
class ResidualComparison(RegressionCheck):
    """The figures of ``Residuals`` for both the reference and the current sample.

    Examples
    --------
    The current estimates are too low, so the current errors are higher.

    >>> from skvalid import checks, datasets
    >>> reference = datasets.make_loss_portfolio(5_000)
    >>> current = datasets.make_loss_portfolio(5_000, bias=0.4, random_state=1)
    >>> check = checks.ResidualComparison(target="lgd", prediction="estimate")
    >>> result = check.fit(reference).evaluate(current)
    >>> result.table["mean_error"].abs().round(1).tolist()
    [0.0, 0.1]
    """

    spec = replace(
        Residuals.spec,
        title="Residuals against the reference",
        formula="The same for the reference and the current sample",
        reading="The current errors should have the same centre as the errors of the reference, "
        "and no larger spread.",
        registry_ids=("rvc_9_Regression_Performance",),
        reference="required",
    )

    def learn(self, sample: Sample) -> ErrorPicture:
        return ErrorPicture.of(sample)

    def measure(self, sample: Sample) -> Measurement:
        measurement = _pictured({"reference": self.learned, "current": ErrorPicture.of(sample)})
        if drawn := self.fitted_.notes.get("reference_row_sample"):
            measurement.remarks = [
                f"it read a random sample of {drawn['rows']:,} of the reference's "
                f"{drawn['of']:,} rows"
            ]
        return measurement
