"""Checks of NVLinks, link by link. They are copper, so the advice never points at fibre."""

import re
from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.rules.steps.log.gpus import Gpu, check_count, unread
from fieldkit.rules.steps.log.outputs import Output, Outputs, showing, shows
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, grouped, listed, named

_BLACKWELL = re.compile(r"\bG?B[123]00\b")


def links_up(gpu: Gpu) -> int:
    """How many of a GPU's NVLinks are up."""
    return sum(map(len, gpu["up"].values()))


def check_nvlink(report: LogFindings, outputs: Outputs, spec: LogRequirements) -> None:
    """Check the number, rate and topology of each GPU's NVLinks."""
    report.doubts += unread(showing(outputs, "nvlink-counters", "gpu-details"))
    for output in showing(outputs, "nvlink-status", "nvlink-topology", "nvlink-counters"):
        check_count(report, output, spec)
        if spec.nvlinks is None:
            report.unset("nvlinks", "how many NVLinks each GPU should have")
        if shows(output, "nvlink-status"):
            _check_status(report, output, spec)
        elif shows(output, "nvlink-topology"):
            _check_topology(report, output, spec)
        elif short := [gpu["index"] for gpu in output["gpus"] if gpu["links"] < (spec.nvlinks or 0)]:
            report.doubts.append(
                f"{named('GPU', short)}: counters of fewer than {spec.nvlinks} links are shown."
            )


def _advice(spec: LogRequirements) -> str:
    part = "the tray and its spine connector" if spec.spine else "the GPU board"
    return f"This is copper, not fibre: inspect and reseat {part}."


def _check_status(report: LogFindings, output: Output, spec: LogRequirements) -> None:
    for gpu in output["gpus"]:
        who, up = f"GPU {gpu['index']}", links_up(gpu)
        expected = spec.nvlinks or up + len(gpu["down"])
        if gpu["all_down"]:
            report.fails.append(f"{who}: every NVLink is inactive. {_advice(spec)}")
        elif gpu["down"] and up < expected:
            links = named("link", gpu["down"])
            report.fails.append(f"{who} {links} inactive: {up} of {expected} NVLinks up. {_advice(spec)}")
        elif up < expected:
            report.short(output, f"{who} lists only {up} of {expected} NVLinks. {_advice(spec)}")
        elif up > expected:
            report.fails.append(f"{who} has {up} NVLinks where {expected} are expected. Check the rack type.")
        elif gpu["down"] and output.get("unwired"):
            report.notes.append(
                f"Each GPU has {counted(len(gpu['down']), 'inactive link')} beyond the {up} expected, "
                "taken as not wired."
            )
        elif gpu["down"]:
            report.doubts.append(
                f"{who} has {up} NVLinks up, but {named('link', gpu['down'])} inactive. Check nvlinks."
            )
        floor = spec.nvlink_gbs or Decimal(50 if _BLACKWELL.search(gpu["name"]) else 25)
        for rate, slow in gpu["up"].items():
            if Decimal(rate) < floor:
                report.fails.append(
                    f"{who} {named('link', slow)} at {rate} GB/s, below {plain(floor)} GB/s. {_advice(spec)}"
                )
    gpus = output["gpus"]
    rates = [Decimal(rate) for gpu in gpus for rate in gpu["up"]]
    total = f" of {spec.nvlinks * (spec.gpus or len(gpus))}" if spec.nvlinks else ""
    report.summary.append(
        f"{sum(map(links_up, gpus))}{total} NVLinks up" + (f" at {min(rates)} GB/s" if rates else "")
    )


def _check_topology(report: LogFindings, output: Output, spec: LogRequirements) -> None:
    best, wanted = output["best"], f"NV{spec.nvlinks}"
    if spec.nvlinks is None:
        return
    if len(output["gpus"]) < 2:
        report.doubts.append("With one GPU, topo -m has no pair to show. Give nvidia-smi nvlink -s alone.")
    elif not spec.spine and 0 < max(output.get("peer_links", [0])) <= spec.nvlinks:
        _check_mesh(report, output, spec)
    elif best and best != wanted:
        report.short(output, f"The best-joined GPUs have {best}, not {wanted}. {_advice(spec)}")
    elif others := output["others"]:
        pairs = listed(f"{a}-{b} ({link})" for a, b, link in others)
        report.short(output, f"GPU pairs {pairs} are not joined by {wanted}. {_advice(spec)}")
    else:
        report.summary.append(f"{counted(sum(output['pairs'].values()), 'pair')} at {wanted}")


def _check_mesh(report: LogFindings, output: Output, spec: LogRequirements) -> None:
    """Judge a board with no switch, where each GPU's links are shared out among its peers."""
    short = [(at, str(links)) for at, links in enumerate(output["peer_links"]) if links != spec.nvlinks]
    for who, links in grouped(short):
        report.fails.append(f"{who}: {links} of {spec.nvlinks} NVLinks lead to other GPUs. {_advice(spec)}")
    if not short:
        report.summary.append(f"{spec.nvlinks} NVLinks from each GPU straight to its peers")
    if not short and output["best"] == f"NV{spec.nvlinks}":
        report.warnings.append(
            "The GPUs are joined only in pairs. That is right for bridged cards, but not with an NVSwitch."
        )
