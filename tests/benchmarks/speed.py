"""Time skvalid beside its peers: ``python -m tests.benchmarks.speed [name ...]``.

The peers are Evidently and the ``bench`` extra. Each case checks that the values agree.
All times are CPU times, which other work on the machine disturbs less than the clock.
"""

import compileall
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn import metrics as sk

import skvalid
from skvalid import checks, metrics

MILLION = 1_000_000


@dataclass
class Race:
    """Our work and the peers'. A peer that does only a part of the work has a ``scale``."""

    work: str
    ours: object
    peers: dict
    agree: object = None
    scale: float = 1


def cpu_seconds():
    """This process's CPU time, with that of the processes that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def fastest(function, budget=3.0):
    """The best of as many runs as fit in the budget, and the value. Slow work runs once."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = cpu_seconds()
        value = function()
        times.append(cpu_seconds() - start)
    return min(times), value


def scores(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.05
    return y.astype(np.int64), special.expit(rng.normal(size=n_rows) + y - 3.45)


def features(n_rows, n_features, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({f"x{i}": rng.normal(size=n_rows) for i in range(n_features)})


def book(n_rows, n_features, seed=0):
    rng, (y, p) = np.random.default_rng(seed), scores(n_rows, seed + 100)
    grades = np.array(list("ABCDEFG"))[np.searchsorted([0.01, 0.02, 0.03, 0.05, 0.08, 0.15], p)]
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=n_rows), "D")
    return features(n_rows, n_features, seed + 200).assign(y=y, p=p, grade=grades, date=dates)


def validated(reference, current, **settings):
    names = [name for name in current if name.startswith("x")]
    roles = {"target": "y", "prediction": "p", "grade": "grade", "date": "date", "features": names}
    report = skvalid.validate(current, reference, **roles | settings)
    assert not report.skipped
    assert all(result.light != "grey" for result in report.values())
    return report


def gini():
    import rapidstats

    y, p = scores(MILLION)
    peers = {
        "scikit-learn": lambda: 2 * sk.roc_auc_score(y, p) - 1,
        "rapidstats": lambda: 2 * rapidstats.metrics.roc_auc(y, p) - 1,
    }
    return Race("Gini, 1M rows", lambda: metrics.gini_score(y, p), peers, 1e-9)


def bootstrap():
    import rapidstats

    y, p = scores(100_000)

    def with_scipy():
        found = stats.bootstrap(
            (y, p),
            sk.roc_auc_score,
            paired=True,
            vectorized=False,
            n_resamples=1_000,
            batch=10,
            method="percentile",
            rng=0,
        )
        return 2 * found.confidence_interval.low - 1

    def with_rapidstats():
        resampler = rapidstats.Bootstrap(
            1_000, method="percentile", sampling_method="multinomial", seed=0
        )
        return 2 * resampler.roc_auc(y, p)[0] - 1

    peers = {"scipy with scikit-learn": with_scipy, "rapidstats": with_rapidstats}
    ours = partial(metrics.bootstrap_gini_score, y, p)
    # The draws differ, so the percentiles agree to within the bootstrap's own noise.
    return Race("Bootstrap Gini, 100k rows × 1,000", ours, peers, 0.003)


def psi():
    import polars as pl
    import polars_ds
    import rapidstats

    before, now = features(MILLION, 50), features(MILLION, 50, seed=1) + 0.2
    old, new = pl.from_pandas(before), pl.from_pandas(now)

    def with_rapidstats():
        def one(name):
            edges = np.quantile(old[name].to_numpy(), np.arange(1, 10) / 10).tolist()
            return rapidstats.drift.psi(old[name], new[name], bins=[-np.inf, *edges, np.inf])

        return [one(name) for name in before]

    def with_polars_ds():
        both = new.hstack(old.rename(lambda name: f"old {name}"))
        return both.select(
            polars_ds.psi(name, f"old {name}", n_bins=10).alias(name) for name in before
        ).row(0)

    def ours():
        return checks.FeaturePSI().fit(before).evaluate(now).table["value"]

    peers = {"rapidstats": with_rapidstats, "polars-ds": with_polars_ds}
    return Race("PSI, 50 features, 1M against 1M", ours, peers, 1e-4)


def vif():
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    frame = features(200_000, 50).cumsum(axis=1)
    design = np.column_stack([frame, np.ones(len(frame))])
    peers = {
        "statsmodels (2 features × 25)": lambda: [
            variance_inflation_factor(design, i) for i in (0, 1)
        ]
    }
    ours = lambda: checks.VIF().evaluate(frame).table["value"][:2]  # noqa: E731
    return Race("VIF, 50 features × 200k", ours, peers, 1e-7, scale=25)


def information_value():
    import polars as pl
    import polars_ds

    y, _ = scores(MILLION)
    frame = features(MILLION, 50, seed=1).add(0.3 * y, axis=0).assign(y=y)
    table, names = pl.from_pandas(frame), list(frame)[:-1]

    def with_polars_ds():
        values = (polars_ds.info_value(name, "y", n_bins=10).alias(name) for name in names)
        return table.select(values).row(0)

    def ours():
        return checks.FeatureInformationValue(target="y").evaluate(frame).table["value"]

    return Race("IV, 50 features × 1M", ours, {"polars-ds": with_polars_ds}, 1e-3)


def ks():
    y, p = scores(MILLION)
    goods, bads = p[y == 0], p[y == 1]
    peers = {"scipy": lambda: stats.ks_2samp(goods, bads).statistic}
    return Race("KS, 1M rows", lambda: metrics.ks_score(y, p), peers, 1e-9)


def scorer():
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Precomputed(ClassifierMixin, BaseEstimator):
        classes_ = np.array([0, 1])

        def predict_proba(self, X):
            return X

    y, p = scores(2_000)
    task = Precomputed(), np.column_stack([1 - p, p]), y
    ours, theirs = skvalid.get_scorer("gini"), sk.get_scorer("roc_auc")
    peers = {"scikit-learn": lambda: 2 * theirs(*task) - 1}
    return Race("Gini scorer, 2,000 rows", lambda: ours(*task), peers, 1e-9)


def small():
    before, now = book(10_000, 10), book(10_000, 10, seed=1)
    peers = {"`roc_auc_score` on its rows": lambda: sk.roc_auc_score(now["y"], now["p"])}
    work = "validate, 10 features, 10k against 10k"
    return Race(work, lambda: validated(before, now), peers)


def pipeline():
    """Time the small report with a model as users have it, against that model's predictions."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    before, now = book(10_000, 10), book(10_000, 10, seed=1)
    numbers = [f"x{i}" for i in range(10)]
    inputs = [*numbers, "grade"]
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers), (OneHotEncoder(), ["grade"])
    )
    model = make_pipeline(prepare, LogisticRegression()).fit(before[inputs], before["y"])
    scored = [side.assign(p=model.predict_proba(side[inputs])[:, 1]) for side in (before, now)]
    peers = {"with its predictions in a column": lambda: validated(*scored)}
    ours = partial(validated, before, now, prediction=None, estimator=model)
    return Race("the small report with a pipeline as `estimator`", ours, peers)


def written(work, write):
    """Time an output of the small report against the making of that report."""
    before, now = book(10_000, 10), book(10_000, 10, seed=1)
    report, folder = validated(before, now), tempfile.TemporaryDirectory()
    peers = {"`validate`": lambda: validated(before, now)}
    return Race(f"{work} of the small report", lambda: write(report, Path(folder.name)), peers)


def logging():
    def log(report, folder):
        with contextlib.chdir(folder):
            skvalid.MlflowLogger(tracking_uri=f"sqlite:///{folder}/mlflow.db").log(report)

    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    return written("`logger.log`", log)


def word():
    return written("`to_docx`", lambda report, folder: report.to_docx(folder / "report.docx"))


def beside_evidently(n_rows=10_000):
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.presets import ClassificationPreset, DataDriftPreset

    before, now = book(n_rows, 10), book(n_rows, 10, seed=1)
    task = BinaryClassification(target="y", prediction_probas="p")

    def theirs():
        definition = DataDefinition(classification=[task])
        sides = (Dataset.from_pandas(side, data_definition=definition) for side in (now, before))
        report = Report([DataDriftPreset(method="psi"), ClassificationPreset()])
        return report.run(*sides).get_html_str(as_iframe=False)

    def ours():
        return validated(before, now).to_html()

    work = f"validate and HTML, 10 features, {n_rows // 1_000}k against {n_rows // 1_000}k"
    return Race(work, ours, {"Evidently": theirs})


def beside_evidently_large():
    return beside_evidently(500_000)


def suite():
    before, now = book(MILLION, 50), book(MILLION, 50, seed=1)
    # Grades are sorted as codes. Sorting their text would make the floor easier to meet.
    columns = [side[name].to_numpy() for side in (before, now) for name in side if name != "grade"]
    columns += [side["grade"].factorize()[0] for side in (before, now)]

    def floor():
        for column in columns:
            np.sort(column)

    peers = {"one np.sort of every column": floor}
    return Race(
        "validate and HTML, 50 features, 1M against 1M",
        lambda: validated(before, now).to_html(),
        peers,
    )


def with_column(work, role, make):
    """Time the suite with one more role against the suite without it."""
    before, now = (book(MILLION, 50, seed).assign(more=make(seed)) for seed in (0, 1))
    peers = {"the same without": lambda: validated(before, now, client=False)}
    ours = partial(validated, before, now, **{"client": False, role: "more"})
    return Race(work, ours, peers)


def clients():
    def ids(seed):
        return np.random.default_rng(seed).permutation(MILLION) // 10

    return with_column("validate with `client`, ten rows each", "client", ids)


def weights():
    def uneven(seed):
        return np.random.default_rng(seed).uniform(0.5, 2, MILLION)

    return with_column("validate with weights", "weight", uneven)


def segments():
    def levels(seed):
        return np.random.default_rng(seed).integers(100, size=MILLION)

    return with_column("validate with 100 segments", "by", levels)


def identified():
    """Time a table as systems export it, with two columns that have no role."""

    def exported(seed):
        rng, rows = np.random.default_rng(seed), book(500_000, 10, seed)
        times = rows["date"] + pd.to_timedelta(rng.integers(86_400, size=len(rows)), "s")
        return rows.assign(id=[f"L{seed}-{row:07}" for row in rows.index], time=times.astype(str))

    before, now = exported(0), exported(1)
    plain = [side.drop(columns=["id", "time"]) for side in (before, now)]
    peers = {"the same without": lambda: validated(*plain)}
    work = "validate with ids and times as text, 10 features, 500k against 500k"
    return Race(work, lambda: validated(before, now), peers)


def imported(code):
    # pip compiles what it installs, as it did for the peers, but not an editable checkout.
    compileall.compile_dir(Path(skvalid.__file__).parent, quiet=1)

    def start(code):
        return lambda: subprocess.run([sys.executable, "-c", code], check=True)

    peers = {"sklearn.metrics and pandas": start("import sklearn.metrics, pandas")}
    return Race(f"`{code}`", start(code), peers)


def importing():
    return imported("import skvalid")


def importing_all():
    return imported("from skvalid import validate")


CASES = [gini, bootstrap, psi, vif, information_value, ks, scorer, small, suite]
CASES += [pipeline, logging, word, beside_evidently, beside_evidently_large]
CASES += [clients, weights, segments, identified, importing, importing_all]


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def times(ratio):
    return (
        f"{ratio:,.{0 if ratio >= 20 else 1}f}× faster"
        if ratio >= 1
        else f"{1 / ratio:.2f}× as long"
    )


def main(names):
    # The first report loads the libraries that draw it.
    validated(book(3_000, 2), book(3_000, 2, seed=1)).to_html()
    print("| Work | skvalid | Peer | Peer's time | skvalid is |\n" + "| --- " * 5 + "|")
    for case in CASES:
        if names and case.__name__ not in names:
            continue
        race = case()
        ours, value = fastest(race.ours, 8.0)
        for name, function in race.peers.items():
            theirs, expected = fastest(function, 8.0)
            if race.agree is not None:
                np.testing.assert_allclose(value, expected, rtol=0, atol=race.agree, err_msg=name)
            theirs *= race.scale
            cells = race.work, seconds(ours), name, seconds(theirs), times(theirs / ours)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
