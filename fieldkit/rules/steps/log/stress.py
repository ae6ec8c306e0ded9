"""Stress and soak. The time must be shown by the log itself, under load, on every GPU."""

import re
from collections.abc import Iterator
from decimal import Decimal
from statistics import median

from fieldkit.common.text import format_duration
from fieldkit.rules.steps.log.diagnostic import check_diagnostic
from fieldkit.rules.steps.log.gpus import Gpu, check_count, check_series, faults
from fieldkit.rules.steps.log.outputs import Output, Outputs, showing
from fieldkit.rules.steps.log.requirements import (
    LogFindings,
    LogRequirements,
    grouped,
    listed,
    named,
)

WARM_C, HOT_C = 85, 90
MARGIN_K = 5
LOADED_SHARE = 90  # percent of the samples in a stretch
_SLOW_SHARE = Decimal("0.85")  # of the median GPU
_STALL_SECONDS, _STALL_PERCENT = 300, 90  # a shorter burn finishes too few products to tell
_COOLING = "Check its cooling."
_RUN_AGAIN = "Look for Xid errors in dmesg, and run it again."
_BURN_ADVICE = (
    (
        "(?i)compare|file.not.found",
        "No GPU is at fault. Run it from its own folder, which holds the compare kernel.",
    ),
    ("(?i)PTX|kernel image|shared libraries", "No GPU is at fault. Build it for this node's CUDA and GPUs."),
    ("(?i)out.of.memory|low mem", "End the other jobs on the GPUs, and run it again."),
)


def check_load(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Judge stress logs. A fault in any log fails, and one log that covers the time is enough."""
    lacks = [_check_burn(report, output, spec) for output in showing(outputs, "burn")]
    lacks += [_check_telemetry(report, output, spec) for output in showing(outputs, "telemetry")]
    for output in showing(outputs, "diagnostic"):
        check_diagnostic(report, output, spec)
        if spec.seconds and not lacks:
            report.doubts.append(
                "dcgmi diag does not show how long it ran. Add telemetry from the same time."
            )
    if all(lacks):
        report.doubts += [doubt for doubts in lacks for doubt in doubts]


def _check_burn(report: LogFindings, output: Output, spec: LogRequirements) -> list[str]:
    if "error" in output:
        advice = next((text for sign, text in _BURN_ADVICE if re.search(sign, output["error"])), _RUN_AGAIN)
        report.doubts.append(f'gpu_burn says "{output["error"]}". {advice}')
    if output.get("listed", 0) >= (spec.gpus or 0) > 1:
        report.doubts.append(f"gpu_burn ran on 1 of the {output['listed']} GPUs. Run it without -i.")
    elif output["gpus"] or "error" not in output:
        check_count(report, output, spec)
    gpus, asked, between = output["gpus"], output["asked_seconds"], output["summary_seconds"]
    # Summaries come at each tenth, so they span most of a run that lasted as long as was asked.
    seconds = (
        asked if asked and (between is None or between >= asked * 0.7 or asked < _STALL_SECONDS) else between
    )
    seconds = None if "error" in output else seconds
    usual = Decimal(median([gpu.get("gflops") or 0 for gpu in gpus] or [0]))
    for gpu in gpus:
        who, temp = f"GPU {gpu['index']}", gpu.get("temp", 0)
        stalled = (seconds or 0) >= _STALL_SECONDS and Decimal(gpu.get("worked_to", 0)) < _STALL_PERCENT
        if gpu.get("verdict") == "FAULTY" or gpu["errors"]:
            report.fails.append(
                f"{who} gave wrong results in gpu_burn. Reseat it, and replace it if that recurs."
            )
        elif gpu.get("died"):
            report.fails.append(f"{who}: its gpu_burn worker died. Look for Xid errors in dmesg.")
        elif not output["complete"] or Decimal(output["percent"] or 0) < 99:
            continue
        elif stalled or not gpu.get("gflops"):
            report.fails.append(f"{who} stopped working before gpu_burn ended. Look for Xid errors in dmesg.")
        elif gpu["gflops"] < usual * _SLOW_SHARE:
            report.warnings.append(
                f"{who} ran at {gpu['gflops']} Gflop/s, and its peers at {usual:.0f}. {_COOLING}"
            )
        if temp > WARM_C:
            (report.fails if temp >= HOT_C else report.warnings).append(
                f"{who} reached {temp} °C. {_COOLING}"
            )
    if output["complete"] and Decimal(output["percent"] or 0) < 99:
        report.doubts.append(f"gpu_burn's progress stops at {output['percent'] or 0}%. Run it to its end.")
    hottest = max((gpu.get("temp", 0) for gpu in gpus), default=0)
    report.facts["seconds"] = seconds
    report.summary.append("gpu_burn" + (f" for {format_duration(seconds)}" if seconds else ""))
    report.summary += [f"at most {hottest} °C"] if hottest else []
    if spec.seconds and seconds is None:
        return (
            []
            if "error" in output
            else ["gpu_burn does not show how long it ran. Give its whole log, or add telemetry."]
        )
    if spec.seconds and seconds is not None and seconds < spec.seconds:
        return [
            f"gpu_burn shows {format_duration(seconds)} of the {format_duration(spec.seconds)} needed. "
            "Run it for longer."
        ]
    return []


def _telemetry_faults(gpu: Gpu) -> Iterator[str]:
    yield from faults(gpu)
    if xids := gpu.get("xids"):
        yield f"{named('Xid error', xids)} during the run. Look it up in dmesg."
    if gpu.get("margin", MARGIN_K) < MARGIN_K:
        yield f"only {gpu['margin']} K below its thermal limit, where {MARGIN_K} K is wanted. {_COOLING}"
    elif "margin" not in gpu and gpu.get("temp", 0) > WARM_C:
        yield f"reached {gpu['temp']} °C, above {WARM_C} °C. {_COOLING}"


def _lack(gpu: Gpu, needed: Decimal | None) -> str:
    if gpu["samples"] < 2:
        return "one sample cannot show a time under load. Log it for the whole run."
    if "span" not in gpu:
        return "the samples carry no time, so a gap would not show. Log them with timestamps."
    if missing := [title for name, title in _COLUMNS.items() if name not in gpu]:
        return f"the samples lack {listed(missing)}. Log that too."
    if gpu["seconds"] < (needed or 1):
        if gpu.get("clock_went_back"):
            cause = "The clock went back."
        elif "gap" in gpu:
            cause = f"The log has a gap of {format_duration(gpu['gap'])}."
        else:
            cause = "The load stopped." if gpu["span"] >= (needed or 1) else "The log is too short."
        wanted = f" of the {format_duration(needed)} needed" if needed else ""
        return f"{format_duration(gpu['seconds'])} of unbroken load{wanted}. {cause} Run it again in full."
    if gpu["loaded_percent"] < LOADED_SHARE:
        return f"under load for only {gpu['loaded_percent']}% of the time. Keep it busy throughout."
    return ""


_COLUMNS = {"load": "utilisation", "temp": "temperature", "watts": "power"}


def _check_telemetry(report: LogFindings, output: Output, spec: LogRequirements) -> list[str]:
    gpus = output["gpus"]
    # Telemetry has no closing line, so a GPU that it lacks may only have been left out.
    check_count(report, output | {"complete": False}, spec)
    check_series(report, output)
    found = [(gpu["index"], text) for gpu in gpus for text in _telemetry_faults(gpu)]
    report.fails += [f"{who}: {text}" for who, text in grouped(found)]
    for who, code in grouped((gpu["index"], str(gpu["old_xid"])) for gpu in gpus if "old_xid" in gpu):
        report.doubts.append(
            f"{who}: Xid {code} was already showing, and would hide a repeat. Reset and run again."
        )
    if len(gpus) < (spec.gpus or 1):
        report.doubts.append(f"The telemetry covers {len(gpus)} of {spec.gpus or 'the'} GPUs. Log every one.")
    if seconds := min((gpu["seconds"] for gpu in gpus), default=0):
        report.facts["seconds"] = max(seconds, report.facts.get("seconds") or 0)
        temp, watts = (max(gpu[name] for gpu in gpus) for name in ("temp", "watts"))
        report.summary += [f"{format_duration(seconds)} under load", f"at most {temp} °C", f"{watts} W"]
    lacks = ((gpu["index"], _lack(gpu, spec.seconds)) for gpu in gpus)
    return [f"{who}: {text}" for who, text in grouped(lack for lack in lacks if lack[1])]
