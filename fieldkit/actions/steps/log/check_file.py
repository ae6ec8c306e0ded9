"""Judging logs with no project."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from fieldkit.actions.steps.log.load import Logs, read_paths
from fieldkit.common.user_input import only
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.steps.log import node_matching
from fieldkit.rules.steps.log.checks import judge_alone
from fieldkit.rules.steps.log.outputs import CAPABILITIES, Output, shows, tool
from fieldkit.rules.steps.log.requirements import LogRequirements, listed

# The settings of `fieldkit check log`, and the figure that each is checked as.
SETTINGS = {
    **{
        name: name
        for name in ("gpus", "nvlinks", "nvlink_gbs", "ports", "port_gbps", "pcie_gen", "pcie_width")
    },
    "min_busbw": "min_busbw",
    "min_seconds": "stress_seconds",
}


def check_file(path: Path, settings: Mapping[str, str]) -> Judgement:
    """Judge a log file, folder or archive for `fieldkit check log`."""
    return judge_logs(read_paths([path]), settings)


def judge_logs(logs: Logs, settings: Mapping[str, str]) -> Judgement:
    """Judge each node in the logs separately, and give the worst verdict."""
    spec = _requirements(settings)
    groups: dict[str, dict[str, node_matching.NodeCapture]] = {}
    owners: dict[str, str] = {}
    for capture in sorted(logs.captures, key=lambda one: not one.host):
        known = next((owners[uuid] for uuid in sorted(capture.uuids) if uuid in owners), None)
        name = capture.host or known or (capture.file if capture.uuids else capture.file.rpartition("/")[0])
        owners |= dict.fromkeys(capture.uuids, name)
        groups.setdefault(name, {}).setdefault(capture.digest, capture)
    judged = {
        name or next(iter(group.values())).file: _judged(list(group.values()), spec)
        for name, group in groups.items()
    }
    if len(judged) == 1:
        (judgement,) = judged.values()
    else:
        each = [{"node": name, "verdict": one.verdict, **one.facts} for name, one in judged.items()]
        judgement = Judgement(
            Verdict.worst(one.verdict for one in judged.values()),
            tuple(f"{name}: {reason}" for name, one in judged.items() for reason in one.reasons),
            {"tool": listed(dict.fromkeys(node["tool"] for node in each)), "nodes": each},
            any(one.marginal for one in judged.values()),
        )
    notes = [f"Not recognised: {listed(logs.unknown)}."] if logs.unknown else []
    if any(capture.synthetic for capture in logs.captures):
        notes.append("SYNTHETIC: this is a practice log, and no machine produced it.")
        judgement = replace(judgement, facts={**judgement.facts, "synthetic": True})
    if logs.thinned:
        judgement = replace(judgement, facts={**judgement.facts, "thinned": list(logs.thinned.values())})
    verdict = Verdict.worst([judgement.verdict, *(Verdict.INCONCLUSIVE for _ in logs.damaged)])
    reasons = (*judgement.reasons, *logs.damaged, *notes)
    return Judgement(verdict, reasons, judgement.facts, judgement.marginal and verdict is Verdict.PASS)


def _judged(captures: list[node_matching.NodeCapture], spec: LogRequirements) -> Judgement:
    used = node_matching.current(captures, CAPABILITIES, int(spec.seconds or 1))
    outputs: list[Output] = [output for capture in used for output in capture.outputs]
    judgement = judge_alone(outputs, spec)
    main = next((output for output in outputs if not shows(output, "gpu-errors")), outputs[0])
    facts: dict[str, Any] = {"tool": tool(main), "format": main["format"]}
    listing = [len(output["gpus"]) for output in outputs if "gpus" in output]
    gpus = max(listing or [output.get("ranks", 0) for output in outputs])
    facts |= {"gpus": gpus} if gpus else {}
    facts |= {"host": used[0].host} if used[0].host else {}
    return replace(judgement, facts={**facts, **judgement.facts, "outputs": outputs})


def _requirements(settings: Mapping[str, str]) -> LogRequirements:
    only(settings, SETTINGS, "A log")
    values: dict[str, Any] = {}
    for name, typed in settings.items():
        if name.startswith("min_") and typed.strip() in ("0", "0.0"):
            value = Decimal(0)
        else:
            figure = replace(FIGURES[SETTINGS[name]], title=name, most=10_000_000)
            value = Decimal(figure.clean(typed))
        values["seconds" if name == "min_seconds" else name] = (
            int(value) if FIGURES[SETTINGS[name]].whole else value
        )
    return LogRequirements(**values)
