"""The models that a verdict must pass, and those that it must not.

Each case makes a report from a seed, and says whether that report is as it should be.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

from skvalid import validate
from skvalid.datasets import FEATURES, make_credit_panel, make_credit_portfolio

MODEL = {"target": "default", "prediction": "pd", "grade": "grade", "date": "date"}
ALL = {**MODEL, "features": list(FEATURES)}
ALARMS = ("yellow", "red")


@dataclass(frozen=True)
class Case:
    name: str
    report: object
    holds: object
    # How many times dearer a run is than an ordinary one, so that it is repeated less often.
    cost: int = 1


def books(seed, n=20_000, before=None, **now):
    shared = {name: now[name] for name in ("default_rate",) if name in now}
    return (
        make_credit_portfolio(n, random_state=2 * seed + 1, **{"start": "2025-01-01", **now}),
        make_credit_portfolio(n, random_state=2 * seed, **shared | (before or {})),
    )


def changed(change, n=20_000, roles=ALL, reference=None, **now):
    """Validate a book after a change to its current sample, and perhaps to its reference."""

    def report(seed):
        rng, (current, before) = np.random.default_rng(seed), books(seed, n, **now)
        before = reference(before, rng) if reference else before
        return validate(change(current, rng), before, **roles)

    return report


def same(frame, rng):
    return frame


def unflagged(report):
    """Count every answer. A grey is a false alarm too, unless there are under 30 defaults."""
    defaults = report.samples["current"].defaults
    return report.light == "green" or (report.light == "grey" and (defaults or 0) < 30)


def verdict(*lights):
    return lambda report: report.light in lights


def answer(question, *lights):
    return lambda report: report.answers[question].light in lights


def panel(coding=None, **roles):
    def report(seed):
        current, before = (
            make_credit_panel(start=start, random_state=2 * seed + step)
            for step, start in ((1, "2023-01-01"), (0, "2019-01-01"))
        )
        if coding:
            # The last window that has closed is that of the thirteenth snapshot.
            is_open = current["date"] > np.unique(current["date"])[12]
            left = current.groupby("client")["date"].transform("max") < current["date"].max()
            known = (current["default"] == 1) & left
            current["default"] = current["default"].where(~is_open, coding(known))
        features = [c for c in current if c not in ("client", *MODEL.values())]
        return validate(current, before, **MODEL, features=features, **roles)

    return report


def scaled(factor):
    return lambda frame, rng: frame.assign(pd=frame["pd"] * factor)


def blurred(frame, rng, noise):
    """Weaken the ranking by noise in the outcomes, and keep the PD right."""
    centre = special.logit(frame["pd"].mean())
    chance = special.expit(centre + (special.logit(frame["pd"]) - centre) * noise)
    return frame.assign(pd=chance, default=(rng.random(len(frame)) < chance).astype(int))


def with_default_grade(frame, rng):
    defaulted = frame.sample(len(frame) // 10, random_state=0)
    return pd.concat(
        [frame, defaulted.assign(pd=1.0, default=1, grade="X", age=lambda f: f["age"] + 1)]
    )


def shuffled(column):
    return lambda frame, rng: frame.assign(**{column: rng.permutation(frame[column].to_numpy())})


def labels(cutoff):
    return lambda frame, rng: frame.assign(pd=(frame["pd"] > cutoff).astype(int))


def amounts(seed, n=3_000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"])
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n), "D")
    y = 10 + X["a"] + X["b"] + rng.normal(size=n)
    return X.assign(
        y=y, kind=pd.cut(y, [-np.inf, 9, 11, np.inf], labels=[*"xyz"]).astype(str), date=dates
    )


def monitored(model, target):
    def report(seed):
        before, current = amounts(2 * seed), amounts(2 * seed + 1).drop(columns=["y", "kind"])
        fitted = model.fit(before[[*"abc"]], before[target])
        return validate(
            current, before, preset="monitoring", estimator=fitted, target=target, date="date"
        )

    return report


def wild_regressor(seed):
    frame = amounts(seed)
    noise = np.random.default_rng(seed + 10**6).normal(0, 24, len(frame))
    return validate(frame.assign(p=frame["y"] + noise), target="y", prediction="p")


def decaying(seed):
    current = make_credit_portfolio(40_000, months=24, random_state=seed)
    rng, quarter = np.random.default_rng(seed), current["date"].dt.to_period("Q").factorize()[0]
    # Shuffling a share of the PDs takes that share off a Gini of about 63%.
    lost = rng.random(len(current)) < quarter * 0.03 / 0.63
    current.loc[lost, "pd"] = rng.permutation(current.loc[lost, "pd"].to_numpy())
    return validate(current, target="default", prediction="pd", date="date")


def random_segment(frame, rng):
    small = rng.random(len(frame)) < 0.04
    frame.loc[small, "pd"] = rng.permutation(frame.loc[small, "pd"].to_numpy())
    return frame.assign(product=np.where(small, "boat", frame["product"]))


def shifted_in_june(frame, rng):
    return frame.assign(dti=frame["dti"] + 0.25 * (frame["date"].dt.month == 6))


def coded(share, code):
    return lambda frame, rng: frame.assign(
        income=frame["income"].mask(rng.random(len(frame)) < share, code)
    )


def dealers(prefix):
    def change(frame, rng):
        codes = np.char.add(prefix, rng.integers(100, size=len(frame)).astype(str))
        return frame.assign(purpose=frame["purpose"].mask(rng.random(len(frame)) < 0.45, codes))

    return change


def copied(share):
    def report(seed):
        current, before = books(seed, 5_000, start="2024-01-01")
        count = int(share * 5_000)
        return validate(
            pd.concat([before.sample(count, random_state=0), current[count:]]), before, **ALL
        )

    return report


def worse_in_the_last_quarter(frame, rng):
    factor = np.where(frame["date"].dt.quarter == 4, 1.9, 0.7)
    return frame.assign(default=(rng.random(len(frame)) < factor * frame["pd"]).astype(int))


def with_recoveries(frame, rng):
    return frame.assign(recoveries=frame["default"] * rng.lognormal(6, 1, len(frame)))


def trained_on_reference(seed):
    current, before = books(seed, 5_000)
    inputs = [name for name in FEATURES if name not in ("housing", "purpose")]
    model = HistGradientBoostingClassifier(random_state=0).fit(before[inputs], before["default"])
    roles = {"estimator": model, "target": "default", "date": "date"}
    return validate(current.drop(columns="default"), before, preset="monitoring", **roles)


def names_training_rows(report):
    result = report["estimated_gini"]
    return np.isnan(result.value) and "training rows" in result.message


def with_every_role(seed):
    """A right model and a right master scale, in a bank that treats its groups alike."""
    cuts, many = [0, 0.01, 0.025, 0.06, 0.15, 1], make_credit_portfolio(100_000)["pd"]
    means = many.groupby(pd.cut(many, cuts)).mean()
    scale = {n: (band.left, mean, band.right) for n, (band, mean) in enumerate(means.items(), 1)}

    def as_held(frame, rng):
        grade = np.searchsorted(cuts, frame["pd"], side="right")
        return frame.assign(
            grade=grade,
            earlier=(grade + rng.integers(-1, 2, len(frame))).clip(1, 5),
            ead=rng.lognormal(10, 1, len(frame)),
            region=rng.choice(["north", "south", "west"], len(frame), p=[0.5, 0.35, 0.15]),
        )

    roles = ALL | {"master_scale": scale, "previous_grade": "earlier", "exposure": "ead"}
    roles |= {"cutoff": 0.15, "group": "region", "challenger": "dti"}
    return changed(as_held, 10_000, roles, as_held, months=36)(seed)


HORIZON = {"horizon": 12}
FEW = {"n": 1_500, "default_rate": 5 / 1_500}
SOUND = [
    *(
        Case(
            f"A right PD: {n:,} rows, {rate:.0%} default",
            changed(same, n, default_rate=rate),
            unflagged,
            cost,
        )
        for n, rate, cost in [
            (300, 0.01, 1),
            (300, 0.35, 1),
            (2_000, 0.05, 1),
            (20_000, 0.01, 1),
            (20_000, 0.35, 1),
            (1_000_000, 0.05, 20),
        ]
    ),
    Case(
        "A right PD with a master scale, exposures, a cut-off and groups",
        with_every_role,
        unflagged,
    ),
    Case("A monthly panel of 2,000 clients, with `client`", panel(client="client"), unflagged, 2),
    Case("The same, with the id column merely present", panel(), unflagged, 2),
    Case(
        "The same with open windows coded 0, and `horizon`",
        panel(lambda known: known.astype(int), **HORIZON),
        unflagged,
        2,
    ),
    Case(
        "The same with open windows missing", panel(lambda known: np.nan, **HORIZON), unflagged, 2
    ),
    Case(
        "The same, missing but for known defaults",
        panel(lambda known: np.where(known, 1, np.nan), **HORIZON),
        unflagged,
        2,
    ),
    Case("1,500 obligors with about five defaults", changed(same, **FEW), unflagged),
    Case(
        "1,500 obligors with no default",
        changed(lambda f, rng: f.assign(default=0), **FEW),
        unflagged,
    ),
    Case(
        "A PD 3% too low on a million rows",
        changed(same, 1_000_000, MODEL, miscalibration=1 / 0.97 - 1),
        unflagged,
        10,
    ),
    Case(
        "A PD 8% too high on 300,000 rows",
        changed(same, 300_000, MODEL, miscalibration=1 / 1.08 - 1),
        unflagged,
        4,
    ),
    Case(
        "Gini rose by about twelve points",
        changed(same, reference=lambda f, rng: f.assign(default=blurred(f, rng, 0.75)["default"])),
        lambda report: (
            unflagged(report) and "performance_change" not in [r.name for r in report.findings]
        ),
    ),
    Case(
        "A default grade with PD 1 beside a sound book",
        changed(with_default_grade, reference=with_default_grade),
        unflagged,
    ),
    Case(
        "A classifier tuned for F1", changed(labels(0.15), 5_000, reference=labels(0.15)), unflagged
    ),
    Case(
        "`monitoring` of a regressor, with no drift",
        monitored(LinearRegression(), "y"),
        verdict("green"),
    ),
    Case(
        "`monitoring` of three classes, with no drift",
        monitored(LogisticRegression(), "kind"),
        verdict("green"),
    ),
]
NO_MODEL = {"target": "default", "grade": "grade"}
BROKEN = [
    Case("A PD a third too low on 20,000 rows", changed(same, miscalibration=0.5), verdict("red")),
    Case(
        "A PD at a quarter of the truth on 1,500 obligors",
        changed(same, **FEW, miscalibration=3),
        verdict("red"),
    ),
    Case(
        "A PD that is right in total, and half the truth in the last quarter",
        changed(worse_in_the_last_quarter, roles=MODEL),
        answer("calibration", *ALARMS),
    ),
    Case(
        "Random grades and no prediction",
        changed(shuffled("grade"), 5_000, NO_MODEL),
        verdict("red"),
    ),
    Case("A regressor with an R² of −200", wild_regressor, verdict("red")),
    Case(
        "A classifier on shuffled labels",
        changed(
            lambda f, rng: shuffled("default")(labels(0.15)(f, rng), rng),
            5_000,
            reference=labels(0.15),
        ),
        verdict("red"),
    ),
    Case(
        "Shuffled PDs beside a default grade",
        changed(lambda f, rng: with_default_grade(shuffled("pd")(f, rng), rng), 5_000),
        answer("ranking", "red"),
    ),
    Case("Gini falls by 3 points in each of eight quarters", decaying, answer("ranking", *ALARMS)),
    Case(
        "A feature's link to the outcome is reversed",
        changed(
            lambda f, rng: f.assign(
                dti=np.sort(f["dti"])[::-1][f["dti"].rank(method="first").astype(int) - 1]
            )
        ),
        lambda report: "dti runs the other way" in str(report.answers["ranking"]),
    ),
    Case(
        "Random scores in a segment of 4%",
        changed(random_segment, roles=MODEL | {"by": "product"}),
        lambda report: report.light == "yellow" and "boat" in str(report.answers["ranking"]),
        2,
    ),
    Case("A feature shifts in June only", changed(shifted_in_june), answer("stability", "yellow")),
    Case("10% of incomes become −999", changed(coded(0.1, -999), 5_000), answer("data", *ALARMS)),
    Case(
        "6% of incomes go from −999 to 0",
        changed(coded(0.06, 0), 5_000, reference=coded(0.06, -999)),
        answer("data", *ALARMS),
    ),
    Case(
        "45% of rows move to 100 new dealer codes",
        changed(dealers("new"), 5_000, reference=dealers("old")),
        verdict(*ALARMS),
    ),
    Case("The current sample is the reference", copied(1), answer("data", *ALARMS)),
    Case(
        "Half of the current sample is copied from the reference",
        copied(0.5),
        answer("data", *ALARMS),
    ),
    Case(
        "A feature gives the outcome away",
        changed(
            with_recoveries, 5_000, MODEL | {"features": ["dti", "recoveries"]}, with_recoveries
        ),
        answer("data", *ALARMS),
    ),
    Case(
        "`monitoring` fitted on a boosted model's training rows",
        trained_on_reference,
        names_training_rows,
    ),
]
