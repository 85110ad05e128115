"""The package's templates, with the formatting that they share."""

from functools import cache
from typing import TYPE_CHECKING, Any

from skvalid.render import labels, outline, tables, wording
from skvalid.render.theme import FONT, LIGHTS
from skvalid.results import formatting

if TYPE_CHECKING:
    from jinja2 import Environment

LONGEST_LABEL = 22


def fill(template: str, **context: Any) -> str:
    """Render a template, escaping every value."""
    page = _environment().get_template(template).render(context)
    # A lone surrogate, left by a file read in the wrong encoding, cannot be written as UTF-8.
    return page.encode(errors="backslashreplace").decode()


def _cell_class(text: str) -> str:
    """Let long text wrap, and break inside a word only if that word would not fit in a column."""
    if labels.text_width(text) <= LONGEST_LABEL:
        return "label"
    is_unbroken = max(map(labels.text_width, text.split()), default=0) > LONGEST_LABEL
    return "text long unbroken" if is_unbroken else "text long"


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("skvalid.render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    environment.globals.update(
        title_of=outline.title_of,
        action_columns=outline.action_columns,
        LIGHTS_NOTE=outline.LIGHTS_NOTE,
        THRESHOLD_NOTE=outline.THRESHOLD_NOTE,
        tables=tables,
        wording=wording,
        formatting=formatting,
        LIGHTS=LIGHTS,
        FONT=FONT,
        cell_class=_cell_class,
        text_width=labels.text_width,
        zip=zip,
    )
    return environment
