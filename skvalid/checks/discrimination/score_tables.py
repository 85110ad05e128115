"""How are the defaults spread over the range of the score?"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import integrate

from skvalid.checks.discrimination.ranking import direction_remark
from skvalid.core import Measurement, ModelCheck, Spec
from skvalid.core.charts import DEFAULT_RATE, cap_plot, charted
from skvalid.core.parameters import BinCount
from skvalid.core.spec import in_presets
from skvalid.data import Sample
from skvalid.data import requests as ask
from skvalid.data.limits import MAX_BINS, require_between, require_count
from skvalid.data.roles import Attached
from skvalid.exceptions import InputError, Undefined
from skvalid.results.formatting import PERCENT, count_of, list_some, percent
from skvalid.stats.arrays import Floats, ratio
from skvalid.stats.bins.binning import NumericBins
from skvalid.stats.disclosure import outwards, rounded
from skvalid.stats.ranks.ranking_intervals import Auc
from skvalid.stats.summaries.distribution import Distribution


def score_bands(
    negatives: Distribution, positives: Distribution, bins: NumericBins, *, highest_first: bool
) -> dict[str, Floats]:
    """Give each occupied band's weight, lowest, highest and mean score, and positives."""
    if not (negatives.rows or positives.rows):
        raise Undefined("no row has both an outcome and a prediction")
    count = len(bins) - 1
    weights, scores = np.zeros((2, count)), np.zeros(count)
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    for weight, part in zip(weights, (negatives, positives), strict=True):
        ends = np.append(np.searchsorted(part.values, bins.cuts, side="right"), len(part.values))
        starts = np.append(0, ends[:-1])
        held = ends > starts
        if held.any():
            mass = part.masses
            weight[held] = np.add.reduceat(mass, starts[held])
            scores[held] += np.add.reduceat(mass * part.values, starts[held])
            lowest[held] = np.minimum(lowest[held], part.values[starts[held]])
            highest[held] = np.maximum(highest[held], part.values[ends[held] - 1])
    n = weights.sum(axis=0)
    bands = np.flatnonzero(n)[:: -1 if highest_first else 1]
    return {
        "n": n[bands],
        "min_score": lowest[bands],
        "max_score": highest[bands],
        "mean_score": scores[bands] / n[bands],
        "defaults": weights[1, bands],
    }


@in_presets("pd_model", exact_extremes=False)
@dataclass(kw_only=True, eq=False, repr=False)
class ScoreBands(ModelCheck):
    """A table of quantile bands of the score, riskiest first, with cumulative recall and lift.

    Parameters
    ----------
    n_bins : int, default 20
        The requested number of bands. There may be fewer, as tied scores are never split.
    edges : sequence of float, optional
        The boundaries of the bands, in place of quantiles.
    exact_extremes : bool, default True
        Whether to give each band's lowest and highest score in full, although each is one client's.
        Otherwise they are rounded, and a band of fewer than five clients shows no score. The
        presets set it to False.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> result = checks.ScoreBands(target="default", prediction="pd", n_bins=10).evaluate(loans)
    >>> len(result.table)
    10
    """

    spec = Spec(
        title="Score bands",
        formula="Rows, positives and cumulative recall, precision and lift per quantile band",
        reading="The default rate should fall steadily from the riskiest band to the safest.",
        registry_ids=("cvc_2_9_Barometers_by_bins",),
    )
    n_bins: BinCount = 20
    edges: Sequence[float] | None = None
    exact_extremes: bool = True

    def measure(self, sample: Sample) -> Measurement:
        column, safer = sample.prediction.column, sample.higher_is_safer
        bins = sample.bins(column, self.n_bins, self.edges, labelled=True, from_top=safer)
        assert isinstance(bins, NumericBins)
        classes = sample.classes()
        bands = score_bands(*classes, bins, highest_first=not safer)
        n, defaults = bands["n"], bands["defaults"]
        if not self.exact_extremes:
            cells = sample.sums(
                of=[sample.outcome, sample.prediction], by=[ask.Binned(column, bins)]
            )
            lows, highs = rounded([bands["min_score"], bands["max_score"]], 4)
            lows[lows.argmin()], highs[highs.argmax()] = outwards(lows.min(), highs.max())
            shown = cells.shown[:: 1 if safer else -1]
            scores = {"min_score": lows, "max_score": highs, "mean_score": bands["mean_score"]}
            bands |= {name: np.where(shown, column, np.nan) for name, column in scores.items()}
        passed, captured = np.cumsum(n), np.cumsum(defaults)
        table = {
            "band": np.arange(len(n)) + 1,
            **bands,
            "default_rate": defaults / n,
            "cumulative_n": passed,
            "cumulative_defaults": captured,
            "recall": ratio(captured, captured[-1]),
            "precision": captured / passed,
            "lift": ratio(captured / passed, captured[-1] / passed[-1]),
        }
        first, last = (percent(table["default_rate"][end]) for end in (0, -1))
        return Measurement(
            n_rows=sum(part.rows for part in classes),
            statement=f"Over {count_of(len(n), 'band')}, the default rate runs from {first} in "
            f"the riskiest to {last} in the safest",
            percent=("default_rate", "recall", "precision"),
            **charted(table, DEFAULT_RATE, "Band, riskiest first", bars="default_rate"),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class CapTable(ModelCheck):
    """The cumulative accuracy profile (CAP) at chosen cut-offs, for one model or several.

    Each row of the table counts the cases whose score is at its cut-off or riskier.
    ``details["accuracy_ratio"]`` has each model's accuracy ratio, computed from those points by the
    trapezoidal rule. The value is the accuracy ratio of the first model. ``skvalid.cap_records``
    converts the table to records for a validation store.

    Parameters
    ----------
    models : mapping, optional
        Maps each model's id to its score column. By default, only the prediction is used.
    model_names : mapping, optional
        Maps a model's id to its display name, which defaults to the id.
    cutoffs : int or sequence of float, default 100
        The cut-offs, or the number of equal steps into which each score's range is divided. Each
        step has a cut-off at its safer end. For integer scores, those cut-offs are rounded to
        distinct integers. At most 1,000 cut-offs are allowed.

    Examples
    --------
    >>> from skvalid import checks, datasets
    >>> loans = datasets.make_credit_portfolio(5_000)
    >>> check = checks.CapTable(
    ...     target="default", prediction="pd", cutoffs=[0.01, 0.02, 0.05, 0.1, 0.2]
    ... )
    >>> result = check.evaluate(loans)
    >>> round(result.value, 2)
    0.58
    """

    spec = Spec(
        title="CAP table",
        formula="Rows and defaults at each cut-off or riskier, and the accuracy ratio over them",
        reading="The nearer a curve lies to the perfect model's, the better that model ranks.",
        range=(-1, 1),
        unit=PERCENT,
        columns=("models",),
    )
    models: Mapping[Any, Hashable] | None = None
    model_names: Mapping[Any, str] | None = None
    cutoffs: int | Sequence[float] = 100

    @property
    def needs(self) -> tuple[str, ...]:
        return ("target",) if self.models else self.spec.needs

    def validate_params(self) -> None:
        if self.models is not None and not (isinstance(self.models, Mapping) and self.models):
            raise InputError("models must map each model's id to its score column.")
        if self.models and (unknown := set(self.model_names or ()) - set(self.models)):
            raise InputError(f"model_names has {unknown.pop()!r}, which is not an id in models.")
        if not hasattr(self.cutoffs, "__len__"):
            require_count("cutoffs", self.cutoffs, 1, MAX_BINS)
            return
        require_count("The number of cutoffs", np.size(self.cutoffs), 1, MAX_BINS)
        for cutoff in np.ravel(self.cutoffs).tolist():
            require_between("A cut-off", cutoff, -math.inf, math.inf)

    def measure(self, sample: Sample) -> Measurement:
        models = self.models
        if not models:
            column = sample.prediction.column
            models = {"model" if isinstance(column, Attached) else column: column}
        table: dict[str, list[Any]] = {}
        ratios, curves, rates, used = {}, {}, [], []
        for model, column in models.items():
            name = (self.model_names or {}).get(model, str(model))
            counts, rows = self._count(sample, sample.finite(column, "score").column)
            for heading, cells in {"model_id": str(model), "model_name": name, **counts}.items():
                table.setdefault(heading, []).extend(
                    np.broadcast_to(cells, len(counts["x"])).tolist()
                )
            x, y = (np.concatenate([[0], counts[axis], [1]]) for axis in "xy")
            rates.append(float(counts["defaults_total"] / counts["n_total"]))
            ratios[model] = float(
                np.clip((2 * integrate.trapezoid(y, x) - 1) / (1 - rates[-1]), -1, 1)
            )
            curves[name if name not in curves else f"{name} ({model})"] = (x, y)
            used.append(rows)
        found = [f"{percent(ratio)} for {model}" for model, ratio in ratios.items()]
        remarks = [
            direction_remark(self._auc(sample, models[model]), str(model), "check higher_is_safer")
            for model, ratio in ratios.items()
            if ratio < 0
        ]
        return Measurement(
            value=next(iter(ratios.values())),
            n_rows=min(used),
            statement=f"The accuracy ratio over the cut-offs is {list_some(found, 5)}",
            remarks=remarks,
            table=table,
            percent=("x", "y"),
            details={"accuracy_ratio": ratios},
            chart=cap_plot(curves, rates[0]),
        )

    @staticmethod
    def _auc(sample: Sample, column: Hashable) -> Auc:
        auc = sample.auc(column)
        return replace(auc, value=1 - auc.value) if sample.higher_is_safer else auc

    def _count(self, sample: Sample, column: Hashable) -> tuple[dict[str, Any], int]:
        goods, bads = sample.classes(column)
        if not (goods.rows and bads.rows):
            raise Undefined(f"the rows with an outcome and {column} do not hold both classes")
        cutoffs = self._cutoffs(sample, np.concatenate([goods.values, bads.values]))
        passed, caught = (
            part.weight_up_to(cutoffs)
            if sample.higher_is_safer
            else part.mirrored().weight_up_to(-cutoffs)
            for part in (goods, bads)
        )
        total = goods.total + bads.total
        counts = {
            "cutoff": cutoffs,
            "n_cumulative": passed + caught,
            "n_total": total,
            "defaults_cumulative": caught,
            "defaults_total": bads.total,
            "y": caught / bads.total,
            "x": (passed + caught) / total,
        }
        return counts, goods.rows + bads.rows

    def _cutoffs(self, sample: Sample, scores: Floats) -> Floats:
        step = 1 if sample.higher_is_safer else -1
        if not isinstance(self.cutoffs, Integral):
            return np.unique(np.asarray(self.cutoffs, dtype=float))[::step]
        riskiest, safest = (scores.min(), scores.max())[::step]
        cutoffs = np.linspace(riskiest, safest, int(self.cutoffs) + 1)[1:]
        whole = (scores == scores.round()).all()
        return np.unique(cutoffs.round() if whole else cutoffs)[::step]
