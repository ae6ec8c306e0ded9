from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fieldkit.actions.plans import importing
from fieldkit.actions.project.paths import holds_project
from fieldkit.actions.project.project import Project
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput
from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.readers.plans.own_columns import fates_in_words
from fieldkit.rules.plan_import.cabling import from_text
from fieldkit.rules.plan_import.drafts import Notice
from fieldkit.rules.records.signing import SigningKey

_SHOWN = 20


def command(
    *files: Path,
    dry_run: bool = False,
    accept_good_rows: bool = False,
    replace: bool = False,
    rack_type: Annotated[str, Parameter(name="--type", show_default=False)] = "",
    kind: str | None = None,
    mapping: Annotated[
        Sequence[str], Parameter(name="--map", consume_multiple=False, show_default=False)
    ] = (),
    save_map: bool = False,
    encoding: Annotated[str, Parameter(show_default=False)] = "",
    template: Path | None = None,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    by: str | None = None,
    force: bool = False,
) -> int:
    """Import racks, devices and cables from CSV, TSV or xlsx files.

    Parameters
    ----------
    files
        Rack lists, device lists and cable lists, in any order. The smallest has the columns rack and type.
    dry_run
        Show what would change, and change nothing. Needs no project.
    accept_good_rows
        Import the good rows although others have errors.
    replace
        Remove the cables and devices that the files leave out of their racks. An empty cell clears its value.
    rack_type
        The type of each rack that has none.
    kind
        The kind of each cable whose row does not tell: fibre, copper, power or coolant.
    mapping
        HEADING=COLUMN, such as "Cab=rack". The second column headed Port is "Port#2". Can be repeated.
        A column that is not known is kept as your own field, unless you map it to ignore.
    save_map
        Keep those mappings for later files with the same header.
    encoding
        Read the text files in this encoding, such as cp1250, instead of the detected one.
    template
        Write an empty plan to fill in: a workbook for NAME.xlsx, or three CSV files for a folder.
    everything
        List every change, warning and skipped row. Repeated warnings are not folded into one.
    by
        The person who imports.
    force
        With --template: replace a file that is not as fieldkit wrote it.
    """
    if bool(files) == bool(template):
        raise BadInput("Name the files to import, or write an empty plan with --template plan.xlsx.")
    if template:
        written = importing.write_template(template, force=force)
        console.emit({"files": written}, *(f"Wrote {path}." for path in written))
        return 0
    maps = (ColumnMap.typed(mapping),)
    request = importing.Request(
        files, maps, from_text("kind", kind) if kind else None, rack_type, replace, encoding
    )
    folder = console.options.folder
    with ExitStack() as stack:
        project = stack.enter_context(access.opened(by)) if not dry_run or holds_project(folder) else None
        with console.counting("Reading racks") as report:
            preview = importing.preview(project, folder, request, report)
        revision = preview.revision
        usable = not revision.errors or (
            accept_good_rows and bool(revision.racks + revision.devices + revision.cables)
        )
        if project and usable and not dry_run:
            access.supervised(project, partial(_apply, project, preview))
        if save_map:
            importing.save_mapping(folder, preview)
    console.emit(
        _json(preview, usable and not dry_run, everything),
        *_lines(preview, everything),
        _outcome(preview, usable, dry_run),
    )
    for text in _listed("error", revision.errors, everything):
        console.tell(text)
    return 0 if usable else 2


def _apply(project: Project, preview: importing.Preview, supervisor: SigningKey | None) -> None:
    with console.counting("Importing racks") as report:
        importing.apply(project, preview, accept=True, supervisor=supervisor, report=report)


def _json(preview: importing.Preview, imported: bool, everything: bool) -> dict[str, object]:
    revision = preview.revision
    warnings = revision.every_warning if everything else revision.warnings
    notices = {"skipped": revision.skipped, "warnings": warnings, "errors": revision.errors}
    return {
        "racks": revision.racks,
        "devices": revision.devices,
        "cables": revision.cables,
        **{
            name: [{**asdict(one.origin), "message": one.message} for one in found]
            for name, found in notices.items()
        },
        "changes": [{"rack": e.name, **asdict(one)} for e in preview.effects for one in e.differences],
        "reopens": [
            {"rack": effect.name, "step": step} for effect in preview.effects for step in effect.reopens
        ],
        "columns": [
            {**asdict(one.origin), "column": one.column, "kept": not one.ignored, "why": one.ignored}
            for one in preview.files.columns
        ],
        "encodings": [asdict(one) for one in preview.files.encodings],
        "needs_supervisor": preview.needs_supervisor,
        "imported": imported,
    }


def _listed(word: str, items: Sequence[Notice | str], everything: bool) -> Iterator[str]:
    shown = items if everything else items[:_SHOWN]
    yield from (f"{word}: {item}" for item in shown)
    if len(shown) < len(items):
        yield f"{word}: and {len(items) - len(shown):,} more. --all lists them."


def _lines(preview: importing.Preview, everything: bool) -> Iterator[str]:
    effects, revision = preview.effects, preview.revision
    changes = [
        str(one) if one.what == "rack" else f"{one} (in {e.name})" for e in effects for one in e.differences
    ]
    yield from _listed("plan", changes, everything)
    yield from _listed(
        "reopens", [f"{e.name}: {', '.join(e.reopens)}" for e in effects if e.reopens], everything
    )
    yield from _listed("skipped", revision.skipped, everything)
    yield from _listed("columns", fates_in_words(preview.files.columns), everything)
    yield from _listed("warning", revision.every_warning if everything else revision.warnings, everything)
    for one in preview.files.encodings:
        if one.sample:
            yield f"encoding: {one}. If that is misspelt, choose another with --encoding."


def _outcome(preview: importing.Preview, usable: bool, dry_run: bool) -> str:
    revision = preview.revision
    counts = f"Racks: {revision.racks:,}. Devices: {revision.devices:,}. Cables: {revision.cables:,}."
    if not usable:
        way_out = ", or add --accept-good-rows" if revision.racks + revision.devices + revision.cables else ""
        return (
            f"{counts} Errors: {len(revision.errors):,}. Nothing was imported. Correct the errors{way_out}."
        )
    if not preview.effects:
        return f"{counts} Nothing to change."
    if dry_run:
        needs = " It needs a supervisor." if preview.needs_supervisor else ""
        return f"{counts} Dry run: nothing was imported.{needs} {preview.supersedes}".rstrip()
    but = ", but for the rows with errors" if revision.errors else ""
    return f"{counts} Imported{but}. Next: fieldkit preflight"
