"""Checks of nccl-tests runs. Every run is judged, and "OK" says nothing of speed."""

from collections.abc import Iterable
from decimal import Decimal

from fieldkit.common.numbers import plain, rounded
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.outputs import Output, Outputs, showing
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, listed

_LINKS = "Check the nvlink, fabric and pcie steps for a slow link."


def all_reduces(outputs: Outputs) -> list[Output]:
    """The runs that are all-reduce tests and have results."""
    return [
        run
        for run in showing(outputs, "all-reduce")
        if run["test"] in (None, "all_reduce_perf") and run["busbw"]
    ]


def check_values(report: LogFindings, outputs: Outputs) -> None:
    """Fail runs that crashed or gave wrong values."""
    for run in showing(outputs, "all-reduce"):
        name = run["test"] or "The test"
        report.fails += [f'{name} failed: "{line}". Run it with NCCL_DEBUG=INFO.' for line in run["failures"]]
        if wrong := run["wrong"] or run["out_of_bounds"]:
            report.fails.append(
                f"{name} gave {wrong} wrong values. Run it on half the nodes at a time to find which."
            )
        report.doubts += [f'A run was aborted: "{line}". Run it again.' for line in run.get("crashes", ())]
        report.warnings += [f'NCCL warns: "{line}".' for line in run.get("warnings", ())]
        if not run["checked"]:
            report.doubts.append(f"{name} did not check its results. Run it with -c 1.")
    if showing(outputs, "all-reduce") and not all_reduces(outputs):
        report.doubts.append("The log holds no all-reduce results. Run all_reduce_perf.")


def check_ranks(report: LogFindings, run: Output, spec: LogRequirements, hosts: Iterable[str]) -> None:
    """Require the run to cover every GPU of every node of this rack."""
    wanted = (spec.nodes or 0) * (spec.gpus or 0)
    ran = {fold(host) for host in run["hosts"]}
    if missing := [host for host in hosts if fold(host) not in ran]:
        report.doubts.append(
            f"The all-reduce does not list {listed(missing)}. Run it on every node of this rack."
        )
    elif run["ranks"] != wanted or len(ran) != spec.nodes:
        report.doubts.append(
            f"The all-reduce lists {run['ranks']} ranks on {len(ran)} nodes, not {wanted} on {spec.nodes}. "
            "Run it with one rank for each GPU of this rack."
        )
    elif uneven := [host for host, ranks in run["hosts"].items() if ranks != spec.gpus]:
        report.doubts.append(f"{listed(uneven)} did not run {spec.gpus} ranks each. Run one for each GPU.")


def check_bandwidth(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Compare bus bandwidth with the plan's floor and with the baseline."""
    before = dict(spec.baseline.get("busbw", ()))
    runs = sorted(all_reduces(outputs), key=lambda run: Decimal(run["busbw"][-1][1]), reverse=True)
    if runs and not before and spec.min_busbw is None:
        report.unset("min_busbw", "what bandwidth to expect, and OK says nothing of speed")
    said = len(report.summary)
    for run in runs:  # the slowest comes last, and gives the facts
        size, speed = run["busbw"][-1][0], Decimal(run["busbw"][-1][1])
        report.facts |= {"busbw": speed, "ranks": run["ranks"]}
        report.summary[said:] = [f"all-reduce {speed} GB/s at {_size(size)}"]
        if not run["complete"]:
            continue
        if spec.min_busbw is not None and speed < spec.min_busbw:
            report.fails.append(
                f"All-reduce reaches {speed} GB/s at {_size(size)}, below the floor of "
                f"{plain(spec.min_busbw)}. {_LINKS}"
            )
        if before:
            _compare(report, dict(run["busbw"]), before, spec)


def _compare(report: LogFindings, now: dict[int, str], before: dict[int, str], spec: LogRequirements) -> None:
    # Small messages measure latency, so compare at the baseline's largest size, or at 1 GiB and over.
    size = max(now.keys() & before.keys(), default=0)
    if size < min(max(before), 2**30) or not Decimal(before[size]):
        report.doubts.append(f"The baseline was taken at {_size(max(before))}. Run the test up to that size.")
        return
    speed, old = Decimal(now[size]), Decimal(before[size])
    change = f"{rounded(100 * (speed - old) / old, Decimal('0.1')):+}"
    report.facts |= {"busbw": speed, "baseline_busbw": old, "change_percent": change}
    report.facts["changes"] = [
        {"what": "All-reduce", "before": f"{old} GB/s", "after": f"{speed} GB/s ({change}%)"}
    ]
    report.summary[-1:] = [f"all-reduce {speed} GB/s at {_size(size)}, {change}% on the baseline"]
    limit = plain(100 * spec.bandwidth_loss)
    loss = f"All-reduce fell from {old} to {speed} GB/s ({change}%), and the limit is {limit}%."
    if speed < old * (1 - spec.bandwidth_loss):
        report.fails.append(f"{loss} {_LINKS}")
    elif speed < old * (1 - spec.bandwidth_loss * Decimal("0.8")):
        report.warnings.append(loss)


def _size(size: int) -> str:
    for unit, title in ((2**30, "GiB"), (2**20, "MiB")):
        if size >= unit:
            return f"{size / unit:.3g} {title}"
    return f"{size} B"
