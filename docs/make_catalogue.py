"""Write docs/catalogue.md from the checks' classes: ``python docs/make_catalogue.py``."""

import inspect
from pathlib import Path

from skvalid.checks.catalogue import built_in_checks
from skvalid.data.roles import ROLES
from skvalid.render.outline import TOPICS
from skvalid.scorers import scorer_name

PAGE = Path(__file__).with_name("catalogue.md")
SHARED = {*ROLES, "thresholds", "name", "advisory", "random_state"}

INTRODUCTION = """\
# Catalogue

<!-- Written by docs/make_catalogue.py. Edit the classes, then run it. -->

Every class is in `skvalid.checks`, and `help(checks.PSI)` explains its parameters.
`skvalid.get_check` finds one by its key or registry id, and `skvalid.list_checks()` gives this
list as a DataFrame. To choose among similar checks, start from [your question](questions.md).

**Light** is the good direction (↑ higher, ↓ lower, 0 nearer zero) and the default
`(yellow, red)`. A direction alone means no light until you set `thresholds`. The defaults are
common practice, not regulation. **%** marks a value that reports show as a percentage. Values and
thresholds are fractions all the same. **Needs** lists the roles without which a check cannot run;
"(reference)" means that it uses one if it is fitted.
"""


def labelled(**facts):
    """Give a line for each fact that is not empty."""
    return [f"*{label}:* {fact}" for label, fact in facts.items() if fact]


def row(check):
    """Describe one check."""
    spec, made = check.spec, check()
    light = {"higher": "↑", "lower": "↓", "zero": "0", None: ""}[spec.direction]
    if made.policy.thresholds:
        light += " ({:g}, {:g})".format(*made.policy.thresholds)
    elif made.thresholds == "auto":
        light = "per grade"
    elif hasattr(made, "higher_is_better"):
        light = "by `higher_is_better`"
    needs = [
        *spec.needs,
        *(["column"] if "column" in spec.columns and spec.topic != "drift" else []),
    ]
    needs += {"required": ["reference"], "optional": ["(reference)"], None: []}[spec.reference]
    own = [
        f"`{name}`" if item.default is None else f"`{name}={item.default!r}`"
        for name, item in inspect.signature(check).parameters.items()
        if name not in SHARED and name not in needs
    ]
    names = [f"**`{check.__name__}`**", f"`{check.key}`", *spec.registry_ids]
    value = f"% {spec.formula}" if spec.unit in ("%", "points") else spec.formula
    use = labelled(
        Needs=", ".join(dict.fromkeys(needs)),
        Parameters=", ".join(own),
        Scorer=spec.metric and f"`{scorer_name(check)}`",
        Function=spec.metric and f"`{spec.metric}`",
    )
    cells = names, [value, *labelled(Light=light)], use
    return f"| {' | '.join('<br>'.join(lines) for lines in cells)} |"


def catalogue():
    """Build the page."""
    checks = sorted(built_in_checks(), key=lambda c: (list(TOPICS).index(c.spec.topic), c.key))
    lines, topic = [INTRODUCTION.rstrip()], None
    for check in checks:
        if check.spec.topic != topic:
            topic = check.spec.topic
            lines += [
                f"\n## {TOPICS[topic]}\n",
                "| Class, key and registry ids | Value | Use |",
                "| --- " * 3 + "|",
            ]
        lines.append(row(check))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(catalogue(), encoding="utf-8")
