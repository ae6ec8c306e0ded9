"""Imports a rack's fibre results in bulk, and lists what still needs attention."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.fibre.sort_files import FibreResult, Stray, files_at, gather
from fieldkit.actions.steps.fibre.trunks import (
    entry_for,
    flag_reuse,
    repeats,
    standing,
    without_needless_links,
)
from fieldkit.actions.work import attempts
from fieldkit.actions.work.submission import EvidenceCheck
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.readers.archives import ArchiveFile
from fieldkit.readers.column_choices import Choice, ColumnsInDoubt, Question
from fieldkit.readers.fibre_tables.mapping import load_choices, save_choice
from fieldkit.readers.fibre_tables.result import UNKNOWN, declared_in
from fieldkit.rules.engine.judging import judge_stored
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import ItemState, State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.fibre import by_budget, terms_of
from fieldkit.rules.steps.fibre.file_names import TrunkNames
from fieldkit.rules.steps.fibre.loss import FAILED, MISSING, judge_fibres
from fieldkit.rules.steps.fibre.shots import Cords
from fieldkit.rules.steps.fibre.whole_link import POLARITIES


class NoneMatched(BadInput):
    """No file is for a trunk of this rack. They can be given again with `item`."""


class NeedsAnswer(BadInput):
    """A loss tester's results leave out something that the person who took them can say."""

    def __init__(self, title: str, question: Question) -> None:
        super().__init__(title)
        self.question = question


@dataclass
class Imported:
    """The result of an import."""

    recorded: list[Attempt] = field(default_factory=list)
    unchanged: list[Attempt] = field(default_factory=list)  # these held the same results already
    strays: list[Stray] = field(default_factory=list)
    unused: list[Stray] = field(default_factory=list)  # files that are left out and need no look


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
    save: bool = False,
    report: Reporter = silent,
) -> Imported:
    """Record one attempt for each trunk with new results, in one transaction.

    `serial` is for files that name no instrument. With `ask`, an ambiguous column raises ColumnsInDoubt
    and a missing reference or polarity NeedsAnswer, in place of making the result inconclusive.
    `save` keeps the choice of columns for tables with the same header.
    """
    choice = choice or {}
    declared_in(choice)
    progress = project.progress(rack)
    step = progress.procedure.step(step_id)
    if item or not progress.plan.trunks:
        attempts.check_item(progress, step, item)
    members = files_at(files) if isinstance(files, Path) else files
    names = TrunkNames(progress.plan, (other.name for other in project.racks()))
    gathered = gather(members, names, item, report, choice, load_choices(project.folder))
    if ask and gathered.question:
        raise ColumnsInDoubt(gathered.question.text, gathered.question)
    if ask:
        _ask_what_is_missing(progress.plan, gathered.trunks, choice)
    result = Imported(strays=gathered.strays, unused=gathered.unused)
    if not gathered.trunks:
        cause = gathered.strays[0].cause if gathered.strays else "They are for other trunks."
        raise NoneMatched(
            f"None of these results is for {progress.plan.item_name(item or progress.name)}. {cause}"
        )

    with project.writing():
        progress = project.progress(rack)
        trunks = {
            trunk: [
                _declared(one, cords or Cords(), serial)
                for one in without_needless_links(terms_of(step, progress.plan, trunk), found)
            ]
            for trunk in progress.plan.trunks
            if (found := _not_yet_used(progress, step, trunk, gathered.trunks.get(trunk, ()), result.strays))
        }
        entries = []
        for trunk, found in flag_reuse(project, progress, step, trunks).items():
            last = standing(progress, step, trunk)
            if last and repeats(last, found) and not _settled_since(progress, step, last):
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
    if save:
        save_choice(project.folder, gathered.headers, choice)
    return result


def _ask_what_is_missing(plan: RackPlan, trunks: Mapping[str, Sequence[FibreResult]], choice: Choice) -> None:
    links = [(plan.trunks[item], one.shot.link) for item in trunks for one in trunks[item] if one.shot.link]
    undecided = (link for trunk, link in links if not (by_budget(plan) and trunk.budget_db))
    if "reference" not in choice and any(not link.reference for link in undecided):
        text = "These are losses of whole links. Only a one-cord reference measures the pairs at both ends."
        answers = {"One cord": "1-cord", "Two cords": "2-cord", "Three cords": "3-cord", "Not known": UNKNOWN}
        options = [(label, {"reference": answer}) for label, answer in answers.items()]
        raise NeedsAnswer("How was the reference set?", Question(text, options))
    planned = (link for trunk, link in links if trunk.polarity in POLARITIES)
    if "found_polarity" not in choice and any(not link.polarity for link in planned):
        text = "The plan gives a polarity, and these results do not. Import unlike trunks apart."
        answers = {f"Type {one}": one for one in POLARITIES} | {"Not known": UNKNOWN}
        options = [(label, {"found_polarity": answer}) for label, answer in answers.items()]
        raise NeedsAnswer("Which polarity did the tester show?", Question(text, options))


def _settled_since(progress: RackProgress, step: Step, last: Attempt) -> bool:
    """Whether its readings get another verdict now than then, as when the method has been changed."""
    if "links" not in last.readings:
        return False
    now, then = (
        judge_stored(step, plan, last.data) for plan in (progress.plan, progress.history.edits.at(last.seen))
    )
    return now.verdict is not then.verdict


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
