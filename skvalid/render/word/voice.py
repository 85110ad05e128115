"""The validator's remarks, beside what they are about."""

from skvalid.render.tables import Badge, badge_of
from skvalid.render.word.markup import Span, Text, paragraphs_of
from skvalid.render.word.writer import Writer
from skvalid.results import Remark

# A remark of fewer characters stays on one page with the figure that follows it.
SHORT_REMARK = 600


def beside(computed: Badge | None, remark: Remark | None, separator: str = "\n") -> Text:
    """Show a computed light, followed by the validator's own if there is one."""
    if not (remark and remark.override):
        return computed
    return [computed or "no light", f"{separator}Validator: ", badge_of(remark.override.light)]


def write_remark(writer: Writer, remark: Remark | None) -> None:
    """Add the reason for an override, and a comment."""
    if remark is None:
        return
    reason = remark.override.reason if remark.override else ""
    subject = f" on {remark.title}" if remark.kind in ("check", "skipped") else ""
    why = f"Why the validator says {remark.override.light if remark.override else ''}{subject}. "
    texts = {why: reason, f"Validator's comment{subject}. ": remark.comment}
    for label, text in texts.items():
        for place, part in enumerate(paragraphs_of(text)):
            lead = None if place else Span(label, "Strong")
            writer.paragraph([lead, part], "Report Comment", keeps_next=len(text) < SHORT_REMARK)
