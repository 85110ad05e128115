"""Results and reports as plain text."""

from skvalid.results import Report, Result
from skvalid.results.formatting import format_interval, format_value


def result_text(result: Result) -> str:
    """Show a result's light and message."""
    return f"{result.name} [{result.light or 'no light'}] {result.message}"


def report_text(report: Report) -> str:
    """Show the verdict, and a line for each check."""
    lines = [f"{report.title}: {report.light or 'no light'}"]
    for result in report.values():
        value, interval = (
            format_value(result.value, result.unit),
            format_interval(result.interval, result.unit),
        )
        lines.append(f"  {result.light or '':7}{result.name:28}{value:>9}  {interval}".rstrip())
    lines += [f"  skipped {name}: {reason}" for name, reason in report.skipped.items()]
    return "\n".join(lines)
