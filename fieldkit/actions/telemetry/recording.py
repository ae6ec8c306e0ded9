"""Records what a reading shows outside any step: a leak, the baseline, a BMC that is given up."""

from collections.abc import Mapping
from dataclasses import replace

from fieldkit.actions.plans import edits
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.telemetry.racks import RackReading
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import counted
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.extras.redfish.evidence import SERVERS_ON
from fieldkit.rules.extras.redfish.replies import packed, unpacked_json
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.verdict import addressed, leaks_in
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import NoteData, RecordKind
from fieldkit.rules.records.signing import SigningKey


def leak_step(progress: RackProgress) -> str | None:
    """The step that a wet detector fails: the pressure hold, or `servers-on` in a rack that has none."""
    steps = progress.procedure.steps
    holds = (step.id for step in steps.values() if step.tests_for_leaks and progress.applies(step.id))
    return next(holds, SERVERS_ON if SERVERS_ON in steps else None)


def record_leak(project: Project, rack: str, trays: Mapping[str, Tray]) -> Attempt | None:
    """Report a leak if a detector is wet, with the replies that say so. One that stands is not repeated."""
    with project.writing():
        progress = project.progress(rack)
        where, step = leaks_in(progress.plan, trays), leak_step(progress)
        if not where or step is None:
            return None
        reason, state = f"Leak reported: {where}", progress[step]
        current = progress.history.attempts_at(step, None).current
        if state.state is State.FAILED and any(reason in one.reasons for one in current):
            return None
        raw = unpacked_json(packed({key: tray.capture for key, tray in trays.items() if tray.wet}))
        return attempts.fail(project, rack, step, reason, files=[Attachment("redfish.json", raw)])


def drop_address(project: Project, rack: str, name: str, *, supervisor: SigningKey | None = None) -> str:
    """Take a BMC that cannot be read out of the plan, so that the others still count. Returns its name."""
    with project.writing():
        if (device := addressed(project.plan(rack)).get(fold(name))) is None:
            raise BadInput(f"No device called {name!r} has a BMC address. `fieldkit rack show` lists them.")
        change = edits.Edit(rack, devices={device.name: replace(device, bmc_address="")})
        edits.edit(project, [change], supervisor=supervisor)
        return device.name


def takes_baseline(progress: RackProgress) -> bool:
    arrived = progress.run.begins_at or progress.history.attempts_for("receive").attempts
    return bool(progress.procedure.with_role("dispatch")) and not progress.dispatched and not arrived


def record_baseline(project: Project, rack: str, reading: RackReading) -> int:
    """Keep the serials and slots from before the move. Returns how many devices gave a serial."""
    with project.writing():
        progress = project.progress(rack)
        if not takes_baseline(progress):
            raise Refused(
                f"A baseline is taken before dispatch, and {progress.name} is not waiting for that."
            )
        if not (count := sum(bool(tray.serials) for tray in reading.trays.values())):
            raise Refused("No BMC gave a serial, so there is no baseline to keep. Check the cable and login.")
        project.require_not_revoked()
        text = f"Baseline of serials and slots, from {count} of {counted(len(reading.trays), 'BMC')}."
        data = NoteData(text=text, step=None, run=progress.run.number or 1, bmc_baseline=reading.evidence())
        project.append(rack, RecordKind.NOTE, data)
        return count
