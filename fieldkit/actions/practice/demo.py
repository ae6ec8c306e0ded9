"""The practice project: a few racks at different stages, with faults to find."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from fieldkit.actions.approvals import approving, asking, redeeming
from fieldkit.actions.instruments import register
from fieldkit.actions.instruments.manager import PRACTICE_INSTRUMENTS
from fieldkit.actions.outputs import labels, signoff
from fieldkit.actions.plans import editing, edits, importing
from fieldkit.actions.practice.autopilot import WRENCH, Autopilot
from fieldkit.actions.practice.trays import add_wet_rack
from fieldkit.actions.project import saving
from fieldkit.actions.project.key_files import LAPTOP_KEY, SUPERVISOR_KEYS
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE
from fieldkit.actions.steps import hold, level
from fieldkit.actions.steps.log import plant_dead_nvlink
from fieldkit.actions.sync.create import found
from fieldkit.actions.work import punch, replacing
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.errors import NotSaved, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import asset, clear_away, remove, rename
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import StepProgress
from fieldkit.rules.model.schedule import CREW, FINISH, START

FIRST_RACK = "A01"
_EVENTFUL_RACK = "A03"
# The step at which each rack is left. The other racks have not begun.
_STAGES = {_EVENTFUL_RACK: "quarantine", "A02": "nvlink", "A04": "label-cables", FIRST_RACK: "level"}
_UNATTENDED_SPEED = 1500


def open_demo(folder: Path, report: Reporter = silent) -> Workstation:
    """Open the practice project. It is built on first use and kept, so a learner can come back."""
    if not holds_project(folder):
        _build(folder, report)
    project = Workstation(folder)
    if not project.practice:
        project.close()
        raise Refused(f"{folder} holds a real project. Name another folder with --data.")
    # Simulators forget their faults when the app closes.
    for rack in project.store.index.summaries(name=FIRST_RACK):
        steps = project.progress(rack.id).steps
        for step, fault in (("level", tilt), ("pressure-hold", leak)):
            if step in steps and not any(
                attempt.verdict != "inconclusive" for attempt in steps[step].attempts
            ):
                fault(project)
    return project


def discard(folder: Path, *, whole: bool = True) -> None:
    """Delete a practice project, never a real one. Unless `whole`, other files in the folder stay."""
    if holds_project(folder):
        with Workstation(folder) as project:
            if not project.practice:
                raise Refused(f"{folder} holds a real project. Name another folder.")
        try:
            remove(folder if whole else folder / SUPERVISOR_KEYS)
            for name in (LAPTOP_KEY, f"{DATABASE}-wal", f"{DATABASE}-shm", DATABASE):
                remove(folder / name)
        except OSError as error:
            raise NotSaved(
                f"Cannot clear {folder}: {error.strerror}. Close the demo, and try again."
            ) from error


def run_unattended(out: Path, tell: Callable[[StepProgress], None], *, force: bool = False) -> RackProgress:
    """Take one rack from its first step to both signatures, past a tilt, a leak and a dirty connector."""
    for name in ("labels.pdf", "signoff.pdf"):
        saving.check(out / name, force=force)
    discard(out / "data", whole=False)
    with _founded(out / "data") as project:
        rack = project.rack(FIRST_RACK)
        for other in project.racks():
            if other.id != rack:
                edits.remove_rack(project, other.id)
        labels.save(project, labels.Job(racks=(rack,)), out / "labels.pdf", force=force)
        tilt(project)
        leak(project)
        Autopilot(project, rack, live_fibre=True, ports=True).work(tell=tell)
        signoff.save_report(project, rack, out / "signoff.pdf", force=force)
        return project.progress(rack)


def _build(folder: Path, report: Reporter) -> None:
    partial = folder.with_name(f"{folder.name}.partial")
    clear_away(partial)
    with _founded(partial) as project:
        for done, (name, step) in enumerate(_STAGES.items()):
            report(done, len(_STAGES))
            if name == _EVENTFUL_RACK:
                _meet_exceptions(project, name)
            Autopilot(project, project.rack(name)).work(until=step)
        plant_dead_nvlink(project, project.rack("A02"))
        add_wet_rack(project)
        _schedule(project)
    try:
        if folder.exists():
            folder.rmdir()
        rename(partial, folder)
    except OSError as error:
        clear_away(partial)
        raise NotSaved(f"Cannot put the demo in {folder}: {error.strerror}. Name another folder.") from error


def _meet_exceptions(project: Workstation, name: str) -> None:
    """Raise a punch item, have its grade lowered from afar, and replace a trunk."""
    rack = project.rack(name)
    crew = Autopilot(project, rack)
    crew.work(until="position")
    dent = punch.add(project, rack, "Rear door dented", grade="A", owner="Carrier")
    request = asking.ask(
        project, lambda key: punch.regrade(project, dent.id, "B", reason="It still latches", supervisor=key)
    )
    seen = approving.examine(project, request)
    redeeming.redeem(project, approving.approve(project, seen, project.unlock(PRACTICE_PASSPHRASE)))
    crew.work(until="inspect-clean")
    swap = replacing.replace_part(
        project, rack, f"{name}-T2", "Crushed jacket", serial="TR-88213", lot="2436"
    )
    crew.scan("label-cables", [swap.replacement.part.id])


def _schedule(project: Workstation) -> None:
    """Give each wave two days and a crew, so that the board and the daily report have a plan to show."""
    today = project.clock.now().date()
    for at, crew in enumerate(("Red crew", "Blue crew", "Red crew")):
        days = {START: today + timedelta(2 * at), FINISH: today + timedelta(2 * at + 1)}
        racks = editing.racks_chosen(project, (), str(at + 1))
        editing.set_figures_of(project, racks, {CREW: crew, **{name: str(day) for name, day in days.items()}})


def _founded(folder: Path) -> Workstation:
    clock = Clock(_UNATTENDED_SPEED, behind=timedelta(days=1))
    project = found(
        folder, "Hall 1 to Hall 2", "Supervisor", PRACTICE_PASSPHRASE,
        practice=True, details={"customer": "Example Cloud", "order": "CHG-1042"}, clock=clock,
    )  # fmt: skip
    project.switch_person("Technician")
    tools = [(str(one.sort), one.serial, one.model, one.accuracy) for one in PRACTICE_INSTRUMENTS]
    tools.append(("wrench", WRENCH, "Practice torque wrench", Decimal(4)))
    tools.append(("continuity", "900007", "Practice continuity tester", Decimal("0.2")))
    today = clock.now().date()
    with project.writing():
        for sort, serial, model, accuracy in tools:
            register.enter(
                project, sort, serial, model, today - timedelta(30), today + timedelta(700), accuracy
            )
    request = importing.Request(
        tuple(asset("demo", f"{name}.csv") for name in ("racks", "devices", "cables"))
    )
    importing.apply(project, importing.preview(project, project.folder, request))
    return project


def tilt(project: Workstation) -> None:
    """Make the simulated rack lean."""
    level.tilt_simulator(project, level.PRACTICE_TILT_DEG)


def leak(project: Workstation) -> None:
    """Make the simulated loop leak."""
    hold.practice_gauge(project).leak(hold.PRACTICE_LEAK_BAR_PER_MINUTE)
