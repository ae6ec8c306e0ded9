"""Error counters. They are cumulative, so only their growth between captures is judged."""

from collections.abc import Sequence
from itertools import pairwise

from fieldkit.common.text import counted, format_duration
from fieldkit.rules.steps.log.requirements import (
    LogRequirements,
    Output,
    Outputs,
    Report,
    listed,
    tool,
)

CLEAN = "Clean both ends of its trunk and reseat the module."
_RESEAT = "This is copper, not fibre: inspect and reseat."


def captures(outputs: Outputs) -> dict[tuple[str, str], list[Output]]:
    """For each tool and port or link, its captures from first to last."""
    found: dict[tuple[str, str], list[Output]] = {}
    for output in outputs:
        for place in output.get("counters", ()):
            found.setdefault((output["format"], place), []).append(output)
    for series in found.values():
        if all(output["time"] is not None for output in series):
            series.sort(key=lambda output: output["time"])
    return found


def span(series: Sequence[Output]) -> int | None:
    times = [output["time"] for output in series if output["time"] is not None]
    return max(times) - min(times) if len(times) > 1 else None


def check_growth(report: Report, outputs: Outputs) -> None:
    """Whatever was captured twice must not have grown."""
    for (source, place), series in captures(outputs).items():
        grown: dict[str, int] = {}
        for earlier, later in pairwise(series):
            before, after = earlier["counters"][place], later["counters"][place]
            if earlier["counted"] != later["counted"]:
                report.doubts.append(
                    f"The captures of {tool(later)} list different counters. Capture both again."
                )
                continue
            for name in later["counted"]:
                if (change := after.get(name, 0) - before.get(name, 0)) > 0:
                    grown[name] = grown.get(name, 0) + change
                elif change < 0:
                    report.doubts.append(
                        f"{place}: {name} went down, so it was reset or the captures are out of order. "
                        "Start again."
                    )
        if grown:
            growth = listed(f"{name} grew by {change}" for name, change in grown.items())
            report.fails.append(f"{place}: {growth}. {_RESEAT if source == 'nvlink-errors' else CLEAN}")


def check_watched(report: Report, outputs: Outputs, terms: LogRequirements) -> None:
    """Every port and link was captured twice, and far enough apart."""
    found = captures(outputs)
    for output in outputs:
        if output.get("counted") == [] and not found:
            report.doubts.append(f"{tool(output)} shows no physical error counter. Run it on a fabric port.")
        if full := output.get("full"):
            report.doubts.append(
                f"{listed(full)}: at the largest value, so growth cannot show. Clear it first."
            )
    if once := [place for (_, place), series in found.items() if len(series) < 2]:
        report.doubts.append(
            f"One capture of {listed(once)} shows no growth. Give one from before the load and one after."
        )
    spans = [span(series) for series in found.values() if len(series) > 1]
    shortest = min((seconds for seconds in spans if seconds is not None), default=None)
    if terms.seconds and None in spans:
        report.doubts.append(
            "The captures do not show when they were taken. Run date before each, or use the collector."
        )
    elif terms.seconds and shortest is not None and shortest < terms.seconds:
        report.doubts.append(
            f"The captures are {format_duration(shortest)} apart, not {format_duration(terms.seconds)}. "
            "Take them across the soak."
        )
    sources = {source for source, _ in found if source != "nvlink-errors"}
    ports = max((sum(source == other for other, _ in found) for source in sources), default=0)
    if terms.ports and ports < terms.ports and (sources or not found):
        report.doubts.append(
            f"The counters of {ports} of {terms.ports} fabric ports are shown. Capture every port."
        )
    if spans:
        nvlinks = sum(source == "nvlink-errors" for source, _ in found)
        watched = [counted(count, noun) for count, noun in ((ports, "port"), (nvlinks, "NVLink")) if count]
        report.summary.append(
            " and ".join(watched) + " watched" + (f" for {format_duration(shortest)}" if shortest else "")
        )
