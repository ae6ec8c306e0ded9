"""The made-up fibres of a practice project, with one dirty connector in each rack to find."""

from collections.abc import Iterable
from typing import Any

from fieldkit.actions.instruments.manager import PRACTICE_INSTRUMENTS, OtdrSimulator
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.fibre.importing import Imported, import_results
from fieldkit.common.errors import Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.steps.fibre import is_baseline, terms_of
from fieldkit.rules.steps.fibre.shots import Cords
from fieldkit.rules.steps.fibre.trace import thousandths

CORDS = Cords(100_000, 100_000)  # as the simulator's
DIRTY_DB = "0.82"
SERIAL = next(one.serial for one in PRACTICE_INSTRUMENTS if one.sort is InstrumentType.OTDR)


def dirty_fibre(progress: RackProgress, step: Step) -> tuple[str, int] | None:
    """Fibre 7 of the third trunk, or the nearest to that, until it has been found and cleaned."""
    trunks = list(progress.plan.trunks)[:3]
    used = terms_of(step, progress.plan, trunks[-1]).used[:7] if trunks else []
    return (
        None
        if is_baseline(step) or not used or _cleaned(progress, step, trunks[-1])
        else (trunks[-1], used[-1])
    )


def _cleaned(progress: RackProgress, step: Step, item: str) -> bool:
    """Whether a step that this one depends on was redone after the trunk's last fail."""
    attempts_at = progress.history.attempts_at
    fails = [attempt for attempt in attempts_at(step.id, item).attempts if attempt.verdict is Verdict.FAIL]
    work = (done for other in step.rests_on for done in attempts_at(other, item).attempts)
    return bool(fails) and any(done.passed and done.seen & fails[-1].bit for done in work)


def _link(plan: RackPlan, step: Step, item: str, nm: int, *, dirty: bool) -> dict[str, Any]:
    pairs, length = plan.trunks[item].pairs, terms_of(step, plan, item).layout.length
    link = {"pairs": pairs, "length_m": thousandths(length or 30_000), "wavelength_nm": nm}
    return link | ({"losses_db": [DIRTY_DB, *["0.27"] * (pairs - 1)]} if dirty else {})


def plug_in(
    simulator: OtdrSimulator, progress: RackProgress, step: Step, item: str, fibre: int, nm: int
) -> None:
    """Connect the simulated OTDR to a fibre."""
    name = progress.plan.item_name(item)
    if _cleaned(progress, step, item):
        simulator.clean(name)
    dirty = dirty_fibre(progress, step) == (item, fibre)
    simulator.connect(name, fibre, **_link(progress.plan, step, item, nm, dirty=dirty))


def synthetic_traces(
    plan: RackPlan,
    step: Step,
    items: Iterable[str] | None = None,
    *,
    dirty: tuple[str, int] | None = None,
    serial: str = SERIAL,
    tiny: bool = True,
) -> list[ArchiveFile]:
    """A good trace for every fibre of these trunks, but for the `dirty` trunk and fibre. No two are alike."""
    return [
        ArchiveFile(
            f"{plan.item_name(item)}_F{fibre:02}_{nm}.sor".replace("/", "-"),
            write_sor(
                cable_id=item,
                fibre_id=fibre,
                serial=serial,
                tiny=tiny,
                **_link(plan, step, item, nm, dirty=dirty == (item, fibre)),
            ),
        )
        for item in (plan.trunks if items is None else items)
        for nm in plan.trunks[item].wavelengths_nm
        for fibre in terms_of(step, plan, item).used
    ]


def record_synthetic(
    project: Project,
    rack: str,
    step_id: str,
    items: Iterable[str] | None = None,
    *,
    dirt: bool = False,
    tiny: bool = False,
    report: Reporter = silent,
) -> Imported:
    """Record made-up traces for these trunks, or all not yet passed. `dirt` adds the dirty one."""
    if not project.practice:
        raise Refused("Only a practice project takes made-up traces. Give it the OTDR's own.")
    progress = project.progress(rack)
    step, cells = progress[step_id].step, progress[step_id].cells
    if items is None:
        items = [item for item in progress.plan.trunks if cells[item].state is not State.PASSED]
    dirty = dirty_fibre(progress, step) if dirt else None
    traces = synthetic_traces(progress.plan, step, items, dirty=dirty, tiny=tiny)
    return import_results(project, rack, step.id, traces, cords=CORDS, report=report)
