"""Write the table of what counts into docs/verdict.md: ``python docs/make_counting.py``."""

import re
from pathlib import Path

from skvalid.checks.catalogue import get_check
from skvalid.core.counting import COUNTS

PAGE = Path(__file__).with_name("verdict.md")


def row(name, counts):
    """Describe how one check counts."""
    ways = counts.ways()
    title = "`PSI` of the grades" if name == "grade_psi" else f"`{get_check(name).__name__}`"
    questions = ", ".join(dict.fromkeys(way.question for way in ways))
    each = ([way.because] if isinstance(way.because, str) else way.because for way in ways)
    reasons = "; ".join(dict.fromkeys(why for some in each for why in some if why))
    return f"| {title}{' (main)' * counts.is_main} | {questions} | {reasons} |"


def page():
    """Give the page with a current table."""
    names = sorted(COUNTS, key=lambda name: (COUNTS[name].question, not COUNTS[name].is_main, name))
    rows = (
        row(name, COUNTS[name]) for name in names if COUNTS[name].words and "overall" not in name
    )
    heading = "| Check | Answer | Why an alarm may count as less |\n| --- | --- | --- |"
    table = "\n".join([heading, *rows])
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?<=make_counting.py -->\n\n).*?(?=\n\n)", lambda _: table, text, flags=re.S)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
