"""Replacing a cable, hose, node or switch tray."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fieldkit.actions.plans import edits
from fieldkit.actions.project.mistyped import refuse_garbled
from fieldkit.actions.project.project import Project
from fieldkit.actions.work.attempts import MAX_REASON
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import counted, some
from fieldkit.common.user_input import line
from fieldkit.rules.engine.calibration import lot_id
from fieldkit.rules.engine.history import MAKE_SAFE, UNPLACED, History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.replacements import Replacement
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.parts import RackPart, Sort, device_of, parts_called, parts_of, resting_directly
from fieldkit.rules.model.plan import End, RackPlan
from fieldkit.rules.model.step import ENERGISED, PRESSURISED
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind, ReplaceData
from fieldkit.rules.signoff.revisions import revisions
from fieldkit.rules.steps.log.removed_node import NodeNames


@dataclass(frozen=True)
class Reopened:
    """A step to do again, wholly or for these items: it had passed, or the old part had failed it."""

    rack: str  # its name
    step: str
    title: str
    items: tuple[str, ...]  # their names; empty for a step that has none
    each: str

    @property
    def which(self) -> str:
        return counted(len(self.items), self.each) if len(self.items) > 2 else ", ".join(self.items)


@dataclass(frozen=True)
class Replaced:
    """What a replacement did."""

    replacement: Replacement
    racks: list[str]  # the names of the racks that hold the part
    reopened: list[Reopened]
    superseded: list[str]  # the titles of sign-offs


def replaced_parts(history: History) -> list[Replacement]:
    """Every part replaced in a rack, in any run, oldest first."""
    return list(history.replacements.all)


def part_called(plan: RackPlan, typed: str) -> RackPart:
    """The one part with this label code, ID or name."""
    found = parts_called(plan, typed)
    if len(found) > 1:
        raise BadInput(f"Several parts are called {typed}. Use an ID: {some((one.id for one in found), 12)}.")
    if not found:
        examples = {one.sort: one.name for one in reversed(parts_of(plan))}
        raise BadInput(
            f"{plan.name} has no cable, hose, node or switch tray called {typed[:60]!r}. Name one such as "
            f"{', '.join(reversed(examples.values())) or 'its plan lists'}, or add it to the rack's plan."
        )
    return found[0]


def hosts_to_choose(progress: RackProgress, part: RackPart) -> list[str] | None:
    """The known host names, perhaps none, if this node's slot does not tell which one it is."""
    if part.sort is not Sort.NODE:
        return None
    names = NodeNames(progress)
    return names.hosts() if names.in_doubt(part.id) else None


def _taken_out(progress: RackProgress, typed: str, host: str) -> tuple[RackPart, str]:
    """The part that came out and, for a node whose slot was in doubt, its host name."""
    plan = progress.plan
    if not parts_called(plan, typed) and (slot := NodeNames(progress).slot_of(typed)):
        typed, host = slot, host or typed
    part = part_called(plan, typed)
    if part.sort is not Sort.NODE:
        if host:
            raise BadInput(f"Only a node has a host name, and {part.name} is a {part.noun}. Leave it out.")
        return part, ""
    slot, host = NodeNames(progress).removed(part.id, host)
    part = part_called(plan, slot)
    # A slot that logs chose says nothing to a reader. Its name stays only if trunks are planned to it.
    if host and part.name == slot and not any(fold(end.device) == slot for end in _trunk_ends(plan)):
        part = replace(part, name=host)
    return part, host


def _trunk_ends(plan: RackPlan) -> Iterator[End]:
    return (end for one in plan.trunks.values() for end in (one.a, one.b, *one.new_ends))


def holders(project: Project, rack: str, part: RackPart) -> list[str]:
    """This rack, then the one at a cable's other end."""
    others = project.racks_with(part.id) if part.id in project.plan(rack).cables else ()
    return [rack, *sorted(set(others) - {rack, UNPLACED})]


def dangers(progress: RackProgress, part: RackPart) -> list[str]:
    """The hazards that must end before this part comes out."""
    steps = resting_directly(progress.procedure, progress.plan, part)
    unsafe = {hazard for step in steps for hazard in progress.procedure.steps[step].unsafe_while}
    if part.wet:
        unsafe |= {ENERGISED, PRESSURISED}
    elif part.sort in (Sort.CORD, Sort.NVLINK):
        unsafe.add(ENERGISED)
    found = sorted(progress.hazards & unsafe)
    return found or (["found not to be safe"] if unsafe and progress.history.found_unsafe else [])


def fitted(progress: RackProgress, part: RackPart, host: str = "") -> tuple[str, str]:
    """The serial and lot of the part that is in now, as far as the records know them."""
    device = device_of(progress.plan, part)
    last = progress.history.replacements.fitted(part.id)[-1:]
    serial, lot = (last[0].serial, last[0].lot) if last else ("", "")
    return (device.serial if device else "") or serial or _logged_serial(progress.history, part, host), lot


def _logged_serial(history: History, part: RackPart, host: str) -> str:
    since = history.dag.mask(one.record for one in history.replacements.of(part.id))
    for attempt in reversed(history.replacements.attempts_of(part.id, host, history.by_item)):
        if attempt.passed and not attempt.void and not since & ~attempt.seen:
            for output in attempt.readings.get("outputs", ()):
                if isinstance(output.get("serial"), str):
                    return str(output["serial"])
    return ""


def replace_part(
    project: Project, rack: str, typed: str, reason: str, *, serial: str = "", lot: str = "", host: str = ""
) -> Replaced:
    """Record a new part, in each rack that holds it. What rested on the old one goes stale."""
    reason = line(reason, "The reason", MAX_REASON)
    serial = line(serial, "The serial") if serial.strip() else ""
    lot = line(lot, "The lot") if lot.strip() else ""
    with project.writing():
        project.require_not_revoked()
        part, host = _taken_out(project.progress(rack), typed, host.strip())
        racks = holders(project, rack, part)
        before = [project.progress(one) for one in racks]
        signed = [one.title for progress in before for one in revisions(progress) if one.current]
        old = fitted(before[0], part, host)
        _check(project, before, part, old[0], serial, lot)
        made = [_append(project, one, part, reason, old, (serial, lot), host) for one in racks]
        after = [project.progress(one) for one in racks]
        valid = {one.title for progress in after for one in revisions(progress) if one.current}
        return Replaced(
            made[0],
            [progress.name for progress in after],
            [one for pair in zip(before, after, strict=True) for one in _reopened(*pair, part)],
            [title for title in signed if title not in valid],
        )


def _check(
    project: Project, racks: list[RackProgress], part: RackPart, old: str, serial: str, lot: str
) -> None:
    for progress in racks:
        if found := dangers(progress, part):
            raise Refused(
                f"{progress.name} is {' and '.join(found)}. Do {MAKE_SAFE} first, "
                f"then replace the {part.noun} {part.name}."
            )
    refuse_garbled(serial, old)
    if serial and fold(serial) == fold(old):
        raise Refused(f"{part.name} has the serial {old} already. Give the new part's, or none.")
    if lot and (recall := project.state.register.recall_of(lot_id(lot), project.state.dag)):
        raise Refused(f"The lot {lot} is recalled: {recall.data['reason']}. Fit a part from another lot.")


def _append(
    project: Project,
    rack: str,
    part: RackPart,
    reason: str,
    old: tuple[str, str],
    new: tuple[str, str],
    host: str,
) -> Replacement:
    history = project.history(rack)
    data = ReplaceData(
        run=history.run.number or 1,
        part=part.id,
        sort=part.sort,
        name=part.name,
        wet=part.wet,
        reason=reason,
        old_serial=old[0],
        old_lot=old[1],
        serial=new[0],
        lot=new[1],
    )
    if host:
        data["host"] = host
    record = project.append(rack, RecordKind.REPLACE, data)
    if device := device_of(history.plan, part):  # the plan must not go on naming the old one
        edits.edit(project, [edits.Edit(rack, devices={device.name: replace(device, serial=new[0])})])
    return Replacement.of(record)


def _reopened(before: RackProgress, after: RackProgress, part: RackPart) -> Iterator[Reopened]:
    direct = resting_directly(after.procedure, after.plan, part)

    def tried(step: str, item: str | None, state: State) -> bool:
        # The test that the old part failed is the first that the new one needs.
        own = step in direct and ((items := direct[step]) is None or item in items)
        return state is State.PASSED or (own and state in (State.FAILED, State.INCONCLUSIVE, State.CONFLICT))

    for step in after.steps.values():
        done = (
            item for item, cell in before.steps[step.id].cells.items() if tried(step.id, item, cell.state)
        )
        lost = [item for item in done if item in step.cells and step.cells[item].state is not State.PASSED]
        if lost and (not step.frozen or step.step.labels_cables):
            names = tuple(after.plan.item_name(item) for item in lost if item)
            yield Reopened(after.name, step.id, step.step.title, names, step.step.each)
