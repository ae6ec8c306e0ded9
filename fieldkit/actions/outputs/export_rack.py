"""One rack's share of an as-built pack: its folder, and its rows of the tables that all racks share."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from fieldkit.actions.outputs import acceptance, signoff, staging
from fieldkit.actions.project import second_core
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.signoff.assets import BuiltDevice, asset_list
from fieldkit.rules.signoff.cable_schedule import cable_schedule
from fieldkit.rules.signoff.findings import findings
from fieldkit.rules.signoff.revisions import latest, revisions
from fieldkit.rules.signoff.witnessing import acceptances
from fieldkit.writers.asbuilt import manifest, readings
from fieldkit.writers.asbuilt import records as records_file
from fieldkit.writers.asbuilt.index_page import IndexPage
from fieldkit.writers.asbuilt.paths import Paths
from fieldkit.writers.asbuilt.schedules import Schedules
from fieldkit.writers.asbuilt.summary import SummaryLine
from fieldkit.writers.asbuilt.tables import csv_lines, grouped_csv_lines
from fieldkit.writers.asbuilt.workbook import grouped_sheet_rows, sheet_rows

_AS_JSON = TypeAdapter[Any](Any)  # five times faster than the json module


class RackTask(NamedTuple):
    rack: str
    pack: Path
    folder: str  # the rack's, inside the pack
    longest: int  # path inside the pack


@dataclass
class WrittenRack:
    """What the rest of the pack needs, once the rack's folder is written."""

    listed: manifest.Rack
    line: SummaryLine
    tables: dict[str, tuple[bytes, list[bytes]]]  # for the CSV file and for the sheet
    readings_json: bytes
    schedules: Schedules
    index: IndexPage
    plan: RackPlan
    devices: list[BuiltDevice]
    warnings: list[str]


def write_rack(project: Project, task: RackTask, *, fetched: bool = False) -> WrittenRack:
    """Write the rack's folder. Evidence that a stopped export left there is checked, and kept."""
    if not fetched and _documents_need_a_fetch(project, project.progress(task.rack)):
        return _after_a_fetch(project, task)
    # Read one consistent state, since a running test or a sync may be adding records.
    with project.reading():
        progress, paths, warnings = project.progress(task.rack), Paths(task.longest), list[str]()
        dag = progress.history.dag
        contents = dict(_documents(project, progress, task.folder, paths, warnings))
        contents[f"{task.folder}/{records_file.NAME}"] = records_file.encode(
            dag.ordered(dag.records.values()), level=1
        )
        files = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        evidence = _evidence(progress, task.folder, paths, set(files.values()))
        written = _tabulated(progress, task.folder, files | evidence, warnings)
    project.forget(task.rack)
    begun = (task.pack / task.folder).exists()
    staging.keep_only(task.pack / task.folder, files={name[len(task.folder) + 1 :] for name in evidence})
    staging.make_folders(task.pack, written.listed.files)
    for name, content in contents.items():
        staging.write(task.pack, name, content)
    due = {
        sha256: name
        for name, sha256 in evidence.items()
        if not begun or manifest.sha256_of(task.pack / name) != sha256
    }
    for sha256, content in project.store.attachments.read_small(due):
        staging.write(task.pack, due.pop(sha256), content)
    if not fetched and project.store.attachments.lacking(due):
        return _after_a_fetch(project, task)
    for sha256, name in due.items():
        staging.write(task.pack, name, _read(project, progress, sha256, name))
    return written


def _documents_need_a_fetch(project: Project, progress: RackProgress) -> bool:
    """A draft shows the evidence. A signed rack's is looked for only as it is copied, which is quicker."""
    stored = [one.document for one in revisions(progress)] + [one.document for one in acceptances(progress)]
    lacking = project.store.attachments.lacking(one["sha256"] for one in stored if one)
    return bool(lacking) or not latest(progress)


def _after_a_fetch(project: Project, task: RackTask) -> WrittenRack:
    """The rack is begun again, since the sync may also bring records."""
    if project.missing_files(task.rack):
        second_core.leave_to_first()
        signoff.fetch(project, task.rack)
    return write_rack(project, task, fetched=True)


def _documents(
    project: Project, progress: RackProgress, folder: str, paths: Paths, warnings: list[str]
) -> Iterator[tuple[str, bytes]]:
    for revision in revisions(progress):
        if revision.document or revision.current:
            place = folder if revision.current else f"{folder}/{manifest.SUPERSEDED}"
            yield paths.file(place, signoff.file_name(revision)), signoff.stored_pdf(project, revision)
    for one in (one for one in acceptances(progress) if one.document or one.current):
        place = folder if one.current else f"{folder}/{manifest.SUPERSEDED}"
        yield paths.file(place, acceptance.file_name(one)), acceptance.stored_pdf(project, one)
    if not latest(progress) and progress.run.number:
        draft = signoff.make_report(project, progress.rack, draft=True)
        warnings += draft.warnings
        yield paths.file(folder, "DRAFT.pdf"), draft.content


def _evidence(progress: RackProgress, folder: str, paths: Paths, written: set[str]) -> dict[str, str]:
    """The SHA-256 of each attachment that is not among `written`, by a path for it."""
    named: dict[str, str] = {}
    for record in progress.history.dag.ordered(progress.history.records):
        step, item = (str(record.data.get(key) or "") for key in ("step", "item"))
        place = ""
        for file in record.files:
            if file["sha256"] not in named and file["sha256"] not in written:
                place = place or paths.evidence(
                    folder, step or "notes", item and progress.plan.item_name(item)
                )
                named[file["sha256"]] = paths.file(place, file["name"])
    return {name: sha256 for sha256, name in named.items()}


def _read(project: Project, progress: RackProgress, sha256: str, name: str) -> bytes:
    title = f"{name.rpartition('/')[2]} of {progress.name}"
    if (content := signoff.stored_file(project, sha256, title)) is None:
        raise Refused(f"This laptop lacks {title}. Sync with attachments, then export.")
    return content


def _tabulated(
    progress: RackProgress, folder: str, files: dict[str, str], warnings: list[str]
) -> WrittenRack:
    plain = readings.tables(progress)
    shown = readings.for_people(progress, plain)
    tables = {name: (grouped_csv_lines(plain[name]), grouped_sheet_rows(shown[name])) for name in plain}
    if fields := [(progress.name, *one) for one in progress.plan.every_field()]:
        tables["fields"] = csv_lines(fields), sheet_rows(fields)
    cables, devices, found = cable_schedule(progress), asset_list(progress), findings(progress)
    schedules, index = Schedules(), IndexPage(BytesIO())
    schedules.add(progress, cables, devices)
    index.add(progress, cables, devices, found, folder, files)
    state = RackSummary.of(progress).state
    return WrittenRack(
        manifest.Rack(id=progress.rack, name=progress.name, state=state, folder=folder, files=files),
        SummaryLine.of(progress, found),
        tables,
        _AS_JSON.dump_json(readings.as_json(progress)),
        schedules,
        index,
        progress.plan,
        devices,
        warnings,
    )
