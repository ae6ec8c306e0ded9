"""Commissioning steps, judged from the nodes' logs. `check log` opens no project, so the store loads late."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from fieldkit.actions.project import saving
from fieldkit.actions.steps.log.check_file import check_file
from fieldkit.actions.steps.log.load import read_members, read_paths
from fieldkit.actions.steps.log.practice import synthetic_logs
from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.steps.log import KIND
from fieldkit.rules.steps.log.checks import check_name
from fieldkit.rules.steps.log.commands import COLLECTOR, Command, commands
from fieldkit.rules.steps.log.earlier_attempts import EarlierAttempts

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project
    from fieldkit.actions.steps.log.record import Given

__all__ = [
    "check_file",
    "from_script",
    "give_practice_logs",
    "plant_dead_nvlink",
    "step_commands",
    "write_collector",
]

_DEAD_NVLINK = "practice.dead-nvlink"


def from_script(project: "Project", rack: str, step: Step, supplied: Supplied) -> Recorded:
    from fieldkit.actions.steps.log.record import give

    if not supplied.files:
        raise Refused(f"{step.id} is judged from logs, so a tick cannot pass it. Give them with file=.")
    if supplied.answers:
        raise BadInput(f"{step.id} takes only file= and item=. Leave out {', '.join(supplied.answers)}.")
    logs = read_paths(supplied.files)
    taken = give(project, rack, step.id, logs, supplied.item)
    return Recorded(taken.attempts, [*taken.skipped, *logs.unrecognised])


def give_practice_logs(
    project: "Project", rack: str, step_id: str, dead_nvlink: bool | None = None
) -> "Given":
    """Record made-up logs. By default they show a planted dead NVLink until it is reseated."""
    from fieldkit.actions.steps.log.record import give

    if not project.practice:
        raise Refused("Only a practice project takes synthetic logs. Collect real ones.")
    progress = project.progress(rack)
    check = check_name(progress[step_id].step)
    if dead_nvlink is None:
        planted = check == "nvlink" and project.store.preferences.get(_DEAD_NVLINK) == rack
        dead_nvlink = planted and not _reseated(progress, step_id)
    when = project.clock.now() + timedelta(seconds=project.version % 3600, microseconds=project.version)
    swaps = {
        one.part.id: one.serial or f"SYN{one.record.id[:8].upper()}"
        for one in progress.history.replacements.all
    }
    members = synthetic_logs(progress.plan, check, when, dead_nvlink, swaps)
    return give(project, rack, step_id, read_members(members, f"The plan of {progress.name}"))


def plant_dead_nvlink(project: "Project", rack: str) -> None:
    project.store.preferences.set(_DEAD_NVLINK, rack)


def _reseated(progress: RackProgress, step_id: str) -> bool:
    step = progress[step_id]
    fails = [attempt for attempt in step.attempts if attempt.verdict is Verdict.FAIL]
    if not step.step.rework or not progress.applies(step.step.rework):
        return bool(fails)
    repairs = [attempt for attempt in progress[step.step.rework].attempts if attempt.passed]
    return any(fail.bit & repair.seen for fail in fails for repair in repairs)


def step_commands(progress: RackProgress, step_id: str) -> list[Command]:
    """The commands that gather a step's logs. A node with no known host name is given by its ID."""
    if progress[step_id].step.rules is not KIND:
        return []
    hosts = [host or slot for slot, host in EarlierAttempts(progress).hosts().items()]
    return commands(check_name(progress[step_id].step), progress.plan, hosts)


def write_collector(path: Path, *, force: bool = False) -> Path:
    path = path / COLLECTOR if path.is_dir() else path
    saving.save(path, saving.collector(), force=force)
    return path


ACTIONS = StepActions(
    from_script,
    check_file,
    lambda project, rack, step: give_practice_logs(project, rack, step.id),
    answers="file=LOGS",
)
