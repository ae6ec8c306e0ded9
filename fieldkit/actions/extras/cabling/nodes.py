"""Passes a rack's nodes at `fabric` from a dump that shows all their ports up."""

from contextlib import suppress

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.log.earlier_attempts import EarlierAttempts
from fieldkit.actions.work import attempts
from fieldkit.common.errors import Refused
from fieldkit.rules.cabling.comparing import LinkIndex, Side
from fieldkit.rules.cabling.links import Role
from fieldkit.rules.engine.judging import judge
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import End
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.record import as_stored


def pass_nodes(
    project: Project, rack: str, step: Step, index: LinkIndex, dump: attempts.Submission
) -> list[Attempt]:
    """A dump shows no errors and no port that is down, so a node with trouble still needs its own logs."""
    progress, made = project.progress(rack), []
    past = EarlierAttempts(progress)
    for slot, host in past.hosts().items():
        cell = progress[step.id].cells.get(slot)
        if not (cell and host) or cell.state is State.PASSED or not all(one.passed for one in cell.current):
            continue
        sides = index.sides.get(index.resolve(End(progress.name, device=host)).device, [])
        sides = [side for side in sides if side.near.role in (Role.ADAPTER, Role.NAMED)]
        output = {
            "format": "fabric-dump",
            "tool": next((tool for tool in dump.readings["tools"] if tool.startswith("ib")), ""),
            "capabilities": ["ports"],
            "complete": True,
            "time": min(dump.readings.get("times", ()), default=None),
            "ports": list(map(_port, sides)),
        }
        readings: dict[str, object] = {
            "host": host,
            "ids": sorted(f"0x{side.near.guid}" for side in sides),
            "outputs": [output],
        }
        readings |= {"synthetic": True} if dump.readings.get("synthetic") else {}
        readings = as_stored(readings | {"baseline": past.baseline("fabric", slot)})
        if sides and judge(step, progress.plan, slot, readings).passed:
            with suppress(Refused):
                entry = attempts.Submission(readings, Source.FILE, slot, dump.files)
                made += attempts.record_many(project, rack, step.id, [entry])
    return made


def _port(side: Side) -> dict[str, object]:
    link = side.link
    state = "Active" if link.active else "Init"
    return {
        "name": side.near.name, "up": link.active, "state": state, "gbps": link.gbps, "layer": "InfiniBand",
        "guid": None, "firmware": None,
    }  # fmt: skip
