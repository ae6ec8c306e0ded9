"""Imports a rack's fibre results in bulk, and lists what still needs attention."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.fibre.sort_files import FibreResult, Stray, files_at, gather
from fieldkit.actions.steps.fibre.trunks import entry_for, flag_reuse, repeats, standing
from fieldkit.actions.work import attempts
from fieldkit.actions.work.submission import EvidenceCheck
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.readers.archives import ArchiveFile
from fieldkit.readers.column_choices import Choice, ColumnsInDoubt
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import ItemState, State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.fibre import terms_of
from fieldkit.rules.steps.fibre.file_names import TrunkNames
from fieldkit.rules.steps.fibre.loss import FAILED, MISSING, judge_fibres
from fieldkit.rules.steps.fibre.shots import Cords


class NoneMatched(BadInput):
    """No file is for a trunk of this rack. They can be given again with `item`."""


@dataclass
class Imported:
    """The result of an import."""

    recorded: list[Attempt] = field(default_factory=list)
    unchanged: list[Attempt] = field(default_factory=list)  # these held the same results already
    strays: list[Stray] = field(default_factory=list)


@dataclass(frozen=True)
class Outstanding:
    """A trunk or file that still needs attention."""

    kind: str  # a stray's, or failed, missing, doubtful, stale or conflict
    item: str | None
    cause: str


def import_results(
    project: Project,
    rack: str,
    step_id: str,
    files: Path | Sequence[ArchiveFile],
    *,
    item: str | None = None,
    cords: Cords | None = None,
    serial: str = "",
    choice: Choice | None = None,
    ask: bool = False,
    report: Reporter = silent,
) -> Imported:
    """Record one attempt for each trunk with new results, in one transaction.

    `serial` is for files that name no OTDR. With `ask`, an ambiguous column raises ColumnsInDoubt
    in place of making the result inconclusive.
    """
    progress = project.progress(rack)
    step = progress.procedure.step(step_id)
    if item or not progress.plan.trunks:
        attempts.check_item(progress, step, item)
    members = files_at(files) if isinstance(files, Path) else files
    names = TrunkNames(progress.plan, (other.name for other in project.racks()))
    gathered = gather(members, names, item, report, choice)
    if ask and gathered.question:
        raise ColumnsInDoubt(gathered.question.text, gathered.question)
    result = Imported(strays=gathered.strays)
    if not gathered.trunks:
        cause = gathered.strays[0].cause if gathered.strays else "They are for other trunks."
        raise NoneMatched(
            f"None of these results is for {progress.plan.item_name(item or progress.name)}. {cause}"
        )

    with project.writing():
        progress = project.progress(rack)
        trunks = {
            trunk: [_declared(one, cords or Cords(), serial) for one in found]
            for trunk in progress.plan.trunks
            if (found := _not_yet_used(progress, step, trunk, gathered.trunks.get(trunk, ()), result.strays))
        }
        entries = []
        for trunk, found in flag_reuse(project, progress, step, trunks).items():
            last = standing(progress, step, trunk)
            if last and repeats(last, found):
                result.unchanged.append(last)
            elif (blocks := progress.obstacles(step.id, trunk)) and not _fails(progress, step, trunk, found):
                result.strays.append(
                    Stray("blocked", f"{progress.plan.item_name(trunk)}: {' '.join(blocks)}")
                )
            else:
                entry = entry_for(project, last, trunk, found, Source.FILE)
                spent = EvidenceCheck(project, progress, step, entry).spent_on_a_pass()
                result.strays += [Stray("spent", f"{progress.plan.item_name(trunk)}: {why}") for why in spent]
                entries += [] if spent else [entry]
        if not entries and not result.unchanged:
            raise Refused(f"Nothing was recorded at {step.id} on {progress.name}. {result.strays[-1].cause}")
        result.recorded = attempts.record_many(project, rack, step.id, entries)
    return result


def _declared(one: FibreResult, cords: Cords, serial: str) -> FibreResult:
    # What a file says of its OTDR comes first, or naming another would get round a lapsed calibration.
    return replace(one, shot=replace(cords.on(one.shot), serial=one.shot.serial or serial.strip()))


def _not_yet_used(
    progress: RackProgress, step: Step, item: str, found: Sequence[FibreResult], strays: list[Stray]
) -> list[FibreResult]:
    staleness, users = progress.staleness(step.id), progress.history.users
    files = {one.file.mark: one.file.name for one in found if one.file and one.file.mark in users}
    spent = {mark: why[0] for mark, name in files.items() if (why := staleness.spent(item, mark, name))}
    strays += [Stray("spent", why) for why in spent.values()]
    return [one for one in found if not one.file or one.file.mark not in spent]


def _fails(progress: RackProgress, step: Step, item: str, found: Sequence[FibreResult]) -> bool:
    """Whether any fibre fails. A fail is recorded even where the step is blocked."""
    fibres = judge_fibres(terms_of(step, progress.plan, item), [one.shot for one in found])
    return any(fibre.fails for fibre in fibres)


def outstanding(progress: RackProgress, step_id: str, strays: Sequence[Stray] = ()) -> list[Outstanding]:
    """List the trunks that have not passed and the files that need a look, fails first."""
    cells = progress[step_id].cells.values()
    found = [one for cell in cells if cell.state is not State.PASSED for one in _wrong_with(cell)]
    found += [Outstanding(stray.kind, None, stray.cause) for stray in strays]
    return sorted(found, key=lambda one: (one.kind != "failed", one.cause == _UNTESTED))


_UNTESTED = "No results yet."


def _wrong_with(cell: ItemState) -> list[Outstanding]:
    if cell.state in (State.STALE, State.CONFLICT):
        return [Outstanding(cell.state.value, cell.item, cell.why[0])]
    if cell.latest is None or cell.state is State.RUNNING:
        return [Outstanding("missing", cell.item, _UNTESTED)]
    letters = cell.latest.facts.get("map", "")
    kind = "failed" if cell.state is State.FAILED else "missing" if MISSING in letters else "doubtful"
    found = [Outstanding(kind, cell.item, cell.why[0] if cell.why else "")]
    if FAILED in letters and MISSING in letters:
        found += [Outstanding("missing", cell.item, why) for why in cell.why if ": missing" in why]
    return found
