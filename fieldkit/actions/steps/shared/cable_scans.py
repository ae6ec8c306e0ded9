"""Records a cable's scan where it is unplugged or plugged in, and checks it against a port's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fieldkit.actions.project.project import Project
from fieldkit.actions.work import attempts
from fieldkit.actions.work.blocks import blockers
from fieldkit.actions.work.runs import ensure_run
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import some
from fieldkit.rules.engine.cable_scans import Demand, track, unmet
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.engine.judging import FIRST_RULES
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import SCAN_DEMAND
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import Cable, End, RackPlan
from fieldkit.rules.model.ports import NOUNS, Handling, handling, is_called, is_in, port_id
from fieldkit.rules.records.ids import CABLE, PORT, fold, id_in
from fieldkit.rules.records.kinds import NoteData, RecordKind, ScanData, SettingData
from fieldkit.rules.records.signing import SigningKey

_UNKNOWN = "a port that no plan names"


@dataclass(frozen=True)
class ScannedPort:
    """A port that was scanned or named."""

    id: str
    end: End | None  # None if no plan on this laptop has it
    cables: tuple[str, ...]  # the names of those that belong in it
    scanned: bool = True

    def __str__(self) -> str:
        return str(self.end) if self.end else _UNKNOWN

    @property
    def takes(self) -> str:
        """A sentence on what belongs in it."""
        if self.cables:
            return f"{self} takes {some(self.cables, 3)}."
        return f"No cable is planned for {self.end or 'that port'}."


@dataclass(frozen=True)
class Scanned:
    """The outcome of one cable's scan."""

    cable: Cable
    port: ScannedPort | None
    wrong: str = ""  # if the port is wrong: where the cable belongs, and what belongs there
    attempt: Attempt | None = None  # at a step that is done for each cable
    repeated: bool = False

    def __str__(self) -> str:
        if self.wrong or self.repeated:
            return self.wrong or f"{self.cable.name} was scanned already."
        return f"{self.cable.name} is in {self.port}, as planned." if self.port else self.cable.name


def set_demand(project: Project, demand: Demand, *, supervisor: SigningKey | None = None) -> None:
    """Set what must be scanned before a step that handles cables can pass. Earlier passes stand."""
    with project.writing():
        endorser = project.require(supervisor, "change which scans are demanded")
        project.append(
            None, RecordKind.SETTING, SettingData(name=SCAN_DEMAND, value=demand), endorser=endorser
        )


def demand_of(project: Project) -> str:
    settings = project.state.scan_demands
    return str(settings[-1].data["value"]) if settings else Demand.NONE


def handling_at(progress: RackProgress, step_id: str) -> Handling:
    if does := handling(progress[step_id].step):
        return does
    steps = ", ".join(step.id for step in progress.procedure.steps.values() if handling(step))
    raise BadInput(f"No cable is unplugged or plugged in at {step_id}. Those steps are: {steps or 'none'}.")


def port_called(project: Project, rack: str | None, typed: str, *, new: bool = True) -> ScannedPort | None:
    """Find a port by its label, or one of this rack's by name. `new` is for after the move."""
    permanent, own = id_in(typed), [project.plan(rack)] if rack else []
    if permanent is None:
        ends = (end for plan in own for cable in plan.cables.values() for end in _ends(cable))
        found = {port_id(project.id, end): end for end in ends if is_called(end, typed)}
        if len(found) > 1:
            raise BadInput(f"{typed} could be {' or '.join(map(str, found.values()))}. Give its rack too.")
        return _port(project, own, next(iter(found)), new, scanned=False) if found else None
    if not permanent.startswith(PORT):
        return None
    port = _port(project, own, permanent, new)
    # Every plan is read only for a port that is none of this rack's.
    return port if port.cables else _port(project, [*project.plans(), project.plan(UNPLACED)], permanent, new)


def _ends(cable: Cable) -> list[End]:
    return [end for end in dict.fromkeys((cable.a, cable.b, *cable.new_ends)) if end.port]


def _port(
    project: Project, plans: Iterable[RackPlan], key: str, new: bool, scanned: bool = True
) -> ScannedPort:
    found, names = None, {}
    for cable in (cable for plan in plans for cable in plan.cables.values()):
        for end in _ends(cable):
            if port_id(project.id, end) == key:
                found = end
                if end in (cable.new_ends if new else (cable.a, cable.b)):
                    names[cable.id] = cable.name
    return ScannedPort(key, found, tuple(names.values()), scanned)


def cable_called(project: Project, progress: RackProgress, step_id: str, typed: str) -> Cable | None:
    """Find one of this step's cables by its label or name. Any other cable is refused."""
    does, plan, step = handling_at(progress, step_id), progress.plan, progress[step_id]
    named = [plan.cables[item] for item in plan.items_called(typed) if item in plan.cables]
    found = [one for one in named if one.kind in does.kinds and (not step.step.each or one.id in step.cells)]
    if len(found) > 1:
        raise BadInput(f"Several cables are called {typed}. Scan its label.")
    if not found and (named or (id_in(typed) or "").startswith(CABLE)):
        raise Refused(f"Not ticked: {whose(project, named[0].id if named else typed)}.")
    return found[0] if found else None


def whose(project: Project, code: str) -> str:
    """Name a cable that is not this step's."""
    permanent = id_in(code) or ""
    racks = project.racks_with(permanent) if permanent.startswith(CABLE) else []
    if not racks:
        return f"{code[:40]} is no cable of this project"
    plans = [project.plan(rack) for rack in racks]
    cable, owners = plans[0].cables[permanent], [plan.name for plan in plans if plan.id != UNPLACED]
    return f"{cable.name} is a {cable.kind} cable of {' and '.join(owners) or 'no rack yet'}"


def scan(
    project: Project,
    rack: str,
    step_id: str,
    cable_id: str,
    port: ScannedPort | None = None,
    *,
    scanned: bool = True,
    again: bool = False,
    answers: Mapping[str, str] | None = None,
    tick: bool = True,
) -> Scanned:
    """Record a cable, with the port that it is in if one was read. A step done for each cable is ticked.

    A wrong port is recorded and returned, not raised: it must outlive the transaction, to bar the tick.
    """
    with project.writing():
        progress = project.progress(rack)
        does, step, history = handling_at(progress, step_id), progress[step_id], progress.history
        cable, item = progress.plan.cables[cable_id], cable_id if step.step.each else None
        if item not in step.cells or step.frozen or step.cells[item].state is not State.PASSED:
            attempts.refuse(progress, step.step, blockers(project, progress, step.id, item))
        attempts.check_item(progress, step.step, item)
        cell = step.cells[item]
        done = cell.sound[-1] if cell.state is State.PASSED and not again else None
        known, ports = track(history, step.step, does, cable, done), does.ports(cable)
        data = ScanData(cable=cable.id, scanned=scanned)
        if done:
            data["late"] = True
        side = port and next((at for at, end in ports.items() if port_id(project.id, end) == port.id), None)
        if port:
            data |= {"port": port.id, "name": str(port), "port_scanned": port.scanned}
        if port and not side:
            return _wrong(project, rack, step.id, cable, ports, port, data)
        if known.misplaced and not port:
            raise Refused(f"Not ticked. {known.misplaced} Scan that port, then the cable.")
        news = (scanned and not known.scanned) or (port and (side not in known.checked or known.misplaced))
        ticks = tick and item is not None and done is None
        if news and (port or not ticks):  # a tick says by itself that it was a scan
            verb = "plugged in" if does.connects else "unplugged"
            text = f"The {NOUNS[cable.kind]} {cable.name} was {verb}" + (f" at {port}." if port else ".")
            _note(project, rack, step.id, text, data)
            if known.misplaced:
                _tell_other_end(project, rack, step.id, text, data)
        # Its other end may be left to check. That must not undo the note.
        if not ticks or (port and any(unmet(project.history(rack), step.step, does, item, scanned=scanned))):
            return Scanned(cable, port, repeated=not news)
        submission = attempts.Submission(answers or {}, Source.SCAN if scanned else Source.TICK, item)
        return Scanned(cable, port, attempt=attempts.record(project, rack, step.id, submission, again=True))


def _wrong(
    project: Project,
    rack: str,
    step: str,
    cable: Cable,
    ports: Mapping[str, End],
    port: ScannedPort,
    data: ScanData,
) -> Scanned:
    if not ports:
        raise Refused(f"Not ticked: the plan gives {cable.name} no port to check. {port.takes}")
    # The end in the hand is the one planned for that rack, or else for a device of that name.
    found = port.end or End()
    in_rack = [side for side, end in ports.items() if found.rack and fold(end.rack) == fold(found.rack)]
    alike = [
        side for side in in_rack or ports if found.device and fold(ports[side].device) == fold(found.device)
    ]
    sides = alike or in_rack or list(ports)
    data["wrong"] = True
    if len(sides) == 1:
        data["end"] = sides[0]
    planned = " or ".join(str(ports[side]) for side in sides)
    said = f"Wrong port: {cable.name} belongs in {planned}. {port.takes}"
    _note(project, rack, step, said, data)
    history = project.history(rack)
    tried = (one for item in (cable.id, None) for one in history.attempts_at(step, item).attempts)
    if all(is_in(history.plan, ports[side]) for side in sides) and not any(one.passed for one in tried):
        data = data.copy()
        data["unmated"] = True
    _tell_other_end(project, rack, step, said, data)
    return Scanned(cable, port, said)


def _note(project: Project, rack: str, step: str, text: str, data: ScanData) -> None:
    note = NoteData(text=text, step=step, run=ensure_run(project, rack), scan=data)
    project.append(rack, RecordKind.NOTE, note)


def _tell_other_end(project: Project, rack: str, step: str, text: str, data: ScanData) -> None:
    """Copy a wrong port, or its mending, to the cable's other rack. It does not count as a scan there."""
    for other in sorted(set(project.racks_with(data["cable"])) - {rack, UNPLACED}):
        history = project.history(other)
        there = history.procedure.steps.get(step)
        if there and (does := handling(there)) and does.connects and history.rules > FIRST_RULES:
            copy = data.copy()
            copy["scanned"] = copy["port_scanned"] = False
            note = NoteData(text=text, step=step, run=history.run.number or 1, scan=copy)
            project.append(other, RecordKind.NOTE, note)


def scan_all(
    project: Project, rack: str, step_id: str, codes: Sequence[str], *, again: bool = False, tick: bool = True
) -> list[Scanned]:
    """Record a run of scans, in which a port is checked against the cable after it."""
    with project.writing():
        progress = project.progress(rack)
        does = handling_at(progress, step_id)
        pairs: list[tuple[Cable, ScannedPort | None, bool]] = []
        port = None
        for typed in codes:
            if cable := cable_called(project, progress, step_id, typed):
                pairs.append((cable, port, id_in(typed) is not None))
                port = None
            elif port:
                raise BadInput(f"{port} is followed by {typed[:40]}, which is no cable of {progress.name}.")
            elif not (port := port_called(project, rack, typed, new=does.connects)):
                raise BadInput(f"{typed[:40]} is no cable or port of {progress.name}. Check the label.")
        if port:
            raise BadInput(f"No cable follows {port}. Give each port before its cable.")
        found: list[Scanned] = []
        for cable, at, scanned in pairs:
            try:
                found.append(
                    scan(project, rack, step_id, cable.id, at, scanned=scanned, again=again, tick=tick)
                )
            except Refused as refusal:
                if not any(one.wrong for one in found):
                    raise
                # Raising would take back the wrong port that was found before it.
                found.append(Scanned(cable, at, str(refusal)))
        return found


def check_port(
    project: Project, rack: str, step_id: str, port: str, items: Sequence[str], again: bool
) -> None:
    """Check the `port=` of `fieldkit step`. Call it before the step's transaction, so a wrong one is kept."""
    if len(items) != 1 or not project.progress(rack)[step_id].step.each:
        raise BadInput(
            "port= goes with one item=. For several cables, or cords and hoses, use `fieldkit scan`."
        )
    for one in scan_all(project, rack, step_id, [port, *items], again=again, tick=False):
        if one.wrong:
            raise Refused(one.wrong)
