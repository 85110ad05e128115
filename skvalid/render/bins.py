"""Each feature's bins as a table and, where two samples are compared, as a chart."""

from typing import NamedTuple

from skvalid.render.digits import is_number
from skvalid.render.figures.doubts import shown_table
from skvalid.render.tables import BIN_UNITS, Badge, Column, badge_of, feature_bins, format_columns
from skvalid.render.units import has_sampling_weights, weighted_headings
from skvalid.results import Axis, Layer, Light, Plot, Result
from skvalid.results.formatting import PERCENT
from skvalid.results.vocabulary import Vocabulary


class FeatureBins(NamedTuple):
    """A feature with its light, the table of its bins and their chart, if they have one."""

    feature: str
    badge: Badge | None
    columns: list[Column]
    chart: Plot | None


def bins_worst_first(result: Result, most: int) -> list[FeatureBins]:
    """Give the bins of a result's ``most`` worst features."""
    tables = feature_bins(result)
    if not tables:
        return []
    table = shown_table(result)
    names = list(map(str, table.get("feature", ())))
    lights, conclusive, values = (
        dict(zip(names, table.get(column, ()), strict=False))
        for column in ("light", "conclusive", "value")
    )
    badges = {name: badge_of(lights.get(name), conclusive.get(name)) for name in tables}

    def badness(name: str) -> tuple[int, float]:
        badge, value = badges[name], values.get(name, 0)
        size = value if is_number(value) else 0
        severity = Light(badge.light).severity if badge else 0
        return severity, -size if result.direction == "higher" else abs(size)

    units, headings = BIN_UNITS | result.units, weighted_headings(result)
    share = Axis("Share of weights" if has_sampling_weights(result) else "Share of rows", PERCENT)
    features = []
    for name in sorted(tables, key=badness, reverse=True)[:most]:
        bins, chart = tables[name], None
        if bins.keys() >= {"bin", "reference", "current"}:
            bars = tuple(
                Layer("bars", sample.capitalize(), bins["bin"], bins[sample])
                for sample in ("reference", "current")
            )
            chart = Plot(Axis(name, scale="category"), share, bars)
        columns = format_columns(bins, units, headings=headings)
        columns = [
            one._replace(heading=Vocabulary(result.positives)(one.heading)) for one in columns
        ]
        features.append(FeatureBins(name, badges[name], columns, chart))
    return features
