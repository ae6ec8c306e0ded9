"""Importing plan files: first a preview, which changes nothing, then all of it in one transaction."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldkit.actions.plans import editing, edits, superseding
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.readers.plans import PlanFiles, read_plans, template
from fieldkit.readers.plans.header_synonyms import OWN
from fieldkit.readers.plans.mapping import ColumnMap, labels, load_maps, mapped, save_maps
from fieldkit.readers.procedures import built_in_procedures, built_in_rack_types
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.plan import CableKind
from fieldkit.rules.plan_import.describe import Difference, differences
from fieldkit.rules.plan_import.diff import ImportOptions, PlanDiff, known_name, revise
from fieldkit.rules.plan_import.drafts import Notice
from fieldkit.rules.plan_import.planner import PlanChange, Planner
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.signing import SigningKey

MAPPINGS = "mappings.json"
_HEADINGS = 2  # the version of the headings that are understood. Release 0.1 stored none


@dataclass(frozen=True)
class Request:
    """The files to import, and how."""

    paths: tuple[Path, ...]
    maps: tuple[ColumnMap, ...] = ()  # on top of the saved ones
    kind: CableKind | None = None  # of cables whose rows do not tell
    rack_type: str = ""  # of racks that have none
    replace: bool = False  # remove what the files leave out, and clear the values of empty cells
    encoding: str = ""  # of the text files, in place of the detected one


@dataclass(frozen=True)
class RackEffect:
    """What an import would do to one rack."""

    name: str
    differences: list[Difference]
    reopens: list[str] = field(default_factory=list)  # step IDs
    guarded: list[str] = field(default_factory=list)  # what only a supervisor can change
    supersedes: list[str] = field(default_factory=list)  # the stages of signatures


@dataclass(frozen=True)
class Preview:
    """What an import would do. Pass it to `apply`."""

    request: Request
    files: PlanFiles
    revision: PlanDiff
    effects: list[RackEffect]
    version: int  # of the project that it was made against

    @property
    def supersedes(self) -> str:
        """The warning, if it would supersede a signature."""
        lost = [(effect.name, effect.supersedes) for effect in self.effects if effect.supersedes]
        return superseding.in_words(lost) if lost else ""

    @property
    def needs_supervisor(self) -> bool:
        return any(effect.guarded for effect in self.effects)


def preview(project: Project | None, folder: Path, request: Request, report: Reporter = silent) -> Preview:
    """Work out an import without storing it. `folder` holds the saved column mappings."""
    maps = (*load_maps(folder / MAPPINGS), *request.maps)
    files = read_plans(request.paths, maps, request.encoding)
    _check_maps(request, files)
    seen = _against(project, request, files, report)
    return (project and _as_before(project, seen, maps, report)) or seen


def _as_before(
    project: Project, seen: Preview, maps: tuple[ColumnMap, ...], report: Reporter
) -> Preview | None:
    """Read files as release 0.1 did, if it imported them and only our better reading would disturb work."""
    recent = [
        (header, [labels(layout.titles)[at] for at in layout.recent if at not in layout.mapped])
        for header in seen.files.headers
        if set((layout := header.layout).recent) - set(layout.mapped)
    ]
    changed = (change.rack for change in seen.revision.changes if recent and not change.only_own_fields)
    begun = [history for history in map(project.history, changed) if history.run.number]
    if not begun or any("headings" in record.data for history in begun for record in history.records):
        return None
    own = (ColumnMap(dict.fromkeys(names, OWN), header.layout.titles) for header, names in recent)
    files = read_plans(seen.request.paths, (*maps, *own), seen.request.encoding)
    for header, names in recent:
        text = (
            f"Kept as your own fields, since work began on a plan that was read without them: "
            f"{', '.join(names)}. Map any that should change the plan."
        )
        files.warnings.append(Notice(header.origin, text))
    before = _against(project, seen.request, files, report)
    same = all(change.only_own_fields for change in before.revision.changes)
    return before if same and not files.unreadable else None


def _check_maps(request: Request, files: PlanFiles) -> None:
    headings = {fold(label) for header in files.headers for label in labels(header.layout.titles)}
    for one in request.maps if files.headers else ():
        for heading in () if one.header else one.columns:
            if fold(heading) not in headings:
                found = ", ".join(labels(files.headers[0].layout.titles))
                raise BadInput(f"No column is headed {heading!r}, so it cannot be mapped. Found: {found}.")


def _against(project: Project | None, request: Request, files: PlanFiles, report: Reporter) -> Preview:
    if project:
        version, types = project.version, list(project.state.rack_types)
        planner = Planner(project.id, editing.whole_plan(project, report))
        procedures = editing.procedure_names(project)
    else:
        version, types, planner = 0, list(built_in_rack_types()), Planner("", ())
        procedures = [one["name"] for one in built_in_procedures() if one["name"] != PROGRAMME]
    rack_type = known_name(request.rack_type, types) or ""
    if request.rack_type and not rack_type:
        raise BadInput(f"There is no rack type called {request.rack_type!r}. Use one of: {', '.join(types)}.")
    revision = revise(
        planner, files, ImportOptions(types, procedures, request.kind, rack_type, request.replace)
    )
    effects = []
    for change in revision.changes:
        effects.append(_effect(project, change))
        report(len(effects), len(revision.changes))
    return Preview(request, files, revision, effects, version)


def _effect(project: Project | None, change: PlanChange) -> RackEffect:
    found = list(differences(change))
    if project is None or change.only_own_fields:
        return RackEffect(change.name, found)
    if change.is_new:  # no run has begun, so no step can reopen
        return RackEffect(
            change.name, found, [], edits.guarded(project, edits.Edit(change.rack, change.figures))
        )
    edit, now = editing.as_edit(change), project.progress(change.rack)
    reopens = []
    if now.run.number:
        then = edits.preview(project, edit).steps
        for step in now.steps.values():
            after = then.get(step.id)
            lost = after and any(
                cell.state is not State.PASSED
                and item in step.cells
                and step.cells[item].state is State.PASSED
                for item, cell in after.cells.items()
            )
            if lost or (after and step.state is State.PASSED and not after.done):
                reopens.append(step.id)
    stages = [now[one].step.role for one in reopens if now[one].step.is_signature]
    return RackEffect(change.name, found, reopens, edits.guarded(project, edit), stages)


def apply(
    project: Project,
    seen: Preview,
    *,
    accept: bool = False,
    supervisor: SigningKey | None = None,
    report: Reporter = silent,
) -> None:
    """Import what the preview showed. With errors, only if the person `accept`s the good rows."""
    revision = seen.revision
    if revision.errors and not accept:
        raise BadInput(
            "The files have errors, so nothing was imported. Correct them, or accept the good rows."
        )
    if revision.errors and seen.request.replace:
        raise BadInput(
            "A row with an error would be removed from the plan. Correct the errors, or do not replace."
        )
    with project.writing():
        if project.version != seen.version:
            fresh = _against(project, seen.request, seen.files, report)
            if fresh.effects != seen.effects:
                raise Refused("The project changed after the preview, so nothing was imported. Import again.")
            revision = fresh.revision
        changes = (replace(change, headings=_HEADINGS) for change in revision.changes)
        editing.save(project, changes, supervisor, report)


def save_mapping(folder: Path, seen: Preview) -> int:
    """Save the request's column maps for later files. Returns the number of headers saved."""
    every, found = (*load_maps(folder / MAPPINGS), *seen.request.maps), {}
    for header in seen.files.headers:
        titles = header.layout.titles
        if mapped(titles, seen.request.maps):
            names = labels(titles)
            found[titles] = ColumnMap(
                {names[at]: target for at, target in mapped(titles, every).items()}, titles
            )
    if found:
        save_maps(folder / MAPPINGS, list(found.values()))
    return len(found)


def write_template(path: Path, *, force: bool = False) -> list[Path]:
    """Write an empty plan template: a workbook, or three CSV files in a folder."""
    workbook = path.suffix.lower() == ".xlsx"
    if path.suffix and not workbook and not path.is_dir():
        raise BadInput(f"{path.name} is no workbook and no folder. Name a file ending in .xlsx, or a folder.")
    sheets = {path / f"{name}.csv": template.empty_csv(name) for name in template.SHEETS}
    files = {path: template.workbook()} if workbook else sheets
    for file, content in files.items():  # all of them, before any is written
        saving.check(file, force=force or saving.holds(file, content))
    for file, content in files.items():
        saving.save(file, content, force=force)
    return list(files)


def write_plan(project: Project, path: Path, report: Reporter = silent, *, force: bool = False) -> None:
    """Write the whole plan as a workbook in the template's form, with each cable's code."""
    if path.suffix.lower() != ".xlsx":
        raise BadInput(f"{path.name} is no workbook. Name a file ending in .xlsx.")
    saving.save(path, template.workbook(editing.whole_plan(project, report)), force=force)
