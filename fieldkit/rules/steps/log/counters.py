"""Links and their error counters. These are cumulative, so only their growth between captures fails."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from fieldkit.common.text import counted, format_duration
from fieldkit.rules.steps.log.outputs import Output, Outputs, showing, shows, tool
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, listed

CLEAN = "Clean both ends of its trunk and reseat the module."
_RESEAT = "This is copper, not fibre: inspect and reseat."
_MOST_BER = Decimal("1e-12")  # after FEC
_MOST_RAW_BER = Decimal("2.4e-4")  # about all that RS(544,514) corrects
_MOST_DROPS = 5  # cabling and reboots take a sound link down a few times


def not_understood(fields: Sequence[str]) -> str:
    """The reason for fields that may show a fault, and that no check knows."""
    return f"{listed(fields)}. fieldkit cannot tell if that is sound. A supervisor can waive it."


def check_links(report: LogFindings, outputs: Outputs) -> None:
    """Report what any tool says is wrong with a live link, though another may show it as up."""
    for output in showing(outputs, "ports"):
        for port in output["ports"]:
            if fault := port.get("fault"):
                advice = "Return it to normal with mlxlink." if fault == "test" else CLEAN
                name = f"Port {port['name']}".strip()
                report.fails.append(f"{name} is not up ({port['state']}). {advice}")
        if fields := output.get("unread"):
            names = listed(port["name"] for port in output["ports"][:1] if port["name"])
            who = tool(output) if shows(output, "every-port") or not names else f"Port {names}"
            report.doubts.append(f"{who}: {not_understood(fields)}")
        if error := output.get("error"):
            report.doubts.append(f'{tool(output)} stopped with "{error}". Put that right, and run it again.')


def _check_history(report: LogFindings, place: str, series: Sequence[Output]) -> None:
    """Judge what a port has counted since it was last cleared. A second capture would show if it is old."""
    last = series[-1]
    rates = {name: Decimal(rate) for name, rate in last.get("ber", {}).items()}
    again = "Clear the counters (mlxlink --pc), load the link, and capture it again."
    if rates.get("raw", 0) > _MOST_RAW_BER:
        report.warnings.append(f"{place}: the raw BER of {rates['raw']:E} is more than FEC corrects. {CLEAN}")
    if rates.get("effective", 0) > _MOST_BER:
        (report.warnings if len(series) > 1 else report.doubts).append(
            f"{place}: the BER after FEC is {rates['effective']:E}, above {_MOST_BER}. {again}"
        )
    if len(series) == 1 and "ber" in last:
        counts = last["counters"][place].items()
        if seen := [f"{name} is {n}" for name, n in counts if n > (_MOST_DROPS if "Link" in name else 0)]:
            report.warnings.append(f"{place}: {listed(seen)}. One capture does not show if that is old.")


def captures(outputs: Outputs) -> dict[tuple[str, str], list[Output]]:
    """Group outputs by format and by port or link, oldest first."""
    found: dict[tuple[str, str], list[Output]] = {}
    for output in outputs:
        for place in output.get("counters", ()):
            found.setdefault((output["format"], place), []).append(output)
    for series in found.values():
        if all(output["time"] is not None for output in series):
            series.sort(key=lambda output: output["time"])
    return found


def span(series: Sequence[Output]) -> int | None:
    """Seconds from the first capture to the last. None without two dated ones."""
    times = [output["time"] for output in series if output["time"] is not None]
    return max(times) - min(times) if len(times) > 1 else None


def check_growth(report: LogFindings, outputs: Outputs) -> None:
    """Fail any error counter that grew between captures."""
    for (_, place), series in captures(outputs).items():
        grown: dict[str, int] = {}
        _check_history(report, place, series)
        for earlier, later in pairwise(series):
            before, after = earlier["counters"][place], later["counters"][place]
            if earlier["counted"] != later["counted"]:
                report.doubts.append(
                    f"The captures of {tool(later)} list different counters. Capture both again."
                )
                continue
            others = earlier.get("other_counters", {})
            if risen := [
                f"{name} grew by {count - others.get(name, 0)}"
                for name, count in later.get("other_counters", {}).items()
                if count > others.get(name, 0)
            ]:
                report.doubts.append(f"{place}: {not_understood(risen)}")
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
            advice = _RESEAT if shows(series[0], "nvlink-counters") else CLEAN
            report.fails.append(f"{place}: {growth}. {advice}")


def check_watched(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Require two captures of every port and link, far enough apart."""
    found = captures(outputs)
    check_links(report, outputs)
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
    if spec.seconds and None in spans:
        report.doubts.append(
            "The captures do not show when they were taken. Run date before each, or use the collector."
        )
    elif spec.seconds and shortest is not None and shortest < spec.seconds:
        report.doubts.append(
            f"The captures are {format_duration(shortest)} apart, not {format_duration(spec.seconds)}. "
            "Take them across the soak."
        )
    sources = Counter(name for (name, _), series in found.items() if not shows(series[0], "nvlink-counters"))
    ports = max(sources.values(), default=0)
    if spec.ports and ports < spec.ports and (sources or not found):
        report.doubts.append(
            f"The counters of {ports} of {spec.ports} fabric ports are shown. Capture every port."
        )
    if spans:
        nvlinks = len(found) - sources.total()
        watched = [counted(count, noun) for count, noun in ((ports, "port"), (nvlinks, "NVLink")) if count]
        report.summary.append(
            " and ".join(watched) + " watched" + (f" for {format_duration(shortest)}" if shortest else "")
        )
