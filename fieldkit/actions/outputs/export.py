"""Exports the as-built pack. The folder appears complete or not at all."""

import codecs
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from fieldkit.actions.outputs import acceptance, signoff
from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import clear_away, flush_folder, make_folder, rename, retried
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.signoff.assets import asset_list
from fieldkit.rules.signoff.cable_schedule import cable_schedule
from fieldkit.rules.signoff.revisions import latest, revisions
from fieldkit.rules.signoff.witnessing import acceptances
from fieldkit.write_errors import check_name, not_saved
from fieldkit.writers.asbuilt import index_page, manifest, readings, summary
from fieldkit.writers.asbuilt import records as records_file
from fieldkit.writers.asbuilt.netbox import NetBoxFiles
from fieldkit.writers.asbuilt.paths import LONGEST, Paths, longest_in
from fieldkit.writers.asbuilt.schedules import Schedules
from fieldkit.writers.asbuilt.tables import Workbook, csv_lines

_PARTIAL = ".fieldkit-partial"
_FLUSHES_AT_ONCE = 16


@dataclass(frozen=True)
class Exported:
    racks: int
    signed: int
    files: int
    warnings: list[str]


def export(project: Project, racks: Sequence[str], out: Path, report: Reporter = silent) -> Exported:
    """Write the as-built pack for these racks, or for all if `racks` is empty."""
    project.require_not_revoked()
    every = [rack.id for rack in project.racks()]
    racks = list(dict.fromkeys(racks)) or every
    if not racks:
        raise BadInput("The project has no racks to export. Import a plan first.")
    try:
        with _staged(out) as folder, ExitStack() as stack:
            pack = _Pack(project, folder, stack)
            for done, rack in enumerate(racks):
                report(done, len(racks))
                pack.add(rack)
            return pack.finish(
                "The whole project" if len(racks) == len(every) else f"{len(racks)} of {len(every)} racks"
            )
    except OSError as error:
        raise not_saved(f"Cannot write {out}", error) from error


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    check_name(out.expanduser())
    out = out.expanduser().resolve()
    # The root of a USB stick has no parent on the same disk, so stage inside it.
    inside = out.is_dir() and (os.path.ismount(out) or not os.access(out.parent, os.W_OK))
    staging = out / _PARTIAL if inside else out.with_name(f".{out.name}{_PARTIAL}")
    if out.exists() and not (
        out.is_dir() and all(p == staging or manifest.is_litter(p.name) for p in out.iterdir())
    ):
        raise BadInput(f"{out} is not empty. Name a new folder: an export replaces nothing.")
    clear_away(staging)  # what a killed export left
    make_folder(staging.parent)
    staging.mkdir()
    try:
        yield staging
        _flush(staging)
        if out.exists():
            with ExitStack() as undo:
                for entry in sorted(staging.iterdir(), key=lambda path: path.name == manifest.NAME):
                    if entry.name == manifest.NAME:
                        flush_folder(out)  # so that no power cut leaves it without the files that it lists
                    rename(entry, out / entry.name)
                    undo.callback(clear_away, out / entry.name)
                undo.pop_all()
        else:
            rename(staging, out)
        for folder in (out, out.parent):
            flush_folder(folder)
    finally:
        clear_away(staging)


def _flush(folder: Path) -> None:
    """Flush every file to disk, many in parallel so that the waits overlap."""

    def flush(root: str, names: list[str]) -> None:
        for name in names:
            with retried(partial(Path(root, name).open, "rb+")) as file:
                os.fsync(file.fileno())
        flush_folder(Path(root))  # on macOS this empties the drive's cache, once for all these files

    found = os.walk(folder)
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        while some := [pool.submit(flush, root, names) for root, _, names in islice(found, 1000)]:
            for flushed in some:
                flushed.result()


class _Pack:
    def __init__(self, project: Project, folder: Path, stack: ExitStack) -> None:
        self._project, self._folder, self._now = project, folder, project.clock.now()
        self._longest = longest_in(str(folder)) if sys.platform == "win32" else LONGEST
        self._folders, self._stack = Paths(self._longest), stack
        self._files = 0
        self._lines: list[summary.SummaryLine] = []
        self._warnings: dict[str, None] = {}
        self._schedules, self._netbox = Schedules(), NetBoxFiles()
        spool = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._index = index_page.IndexPage(spool)
        self._sums = stack.enter_context((folder / manifest.SUMS).open("wb"))
        self._mark = mark = "PRACTICE-" if project.practice else ""
        names = {name: f"{mark}{name}.csv" for name in readings.COLUMNS}
        names["json"] = f"{mark}readings.json"
        self._names = [*names.values(), f"{mark}readings.xlsx"]
        self._open = {key: stack.enter_context((folder / name).open("wb")) for key, name in names.items()}
        for name, columns in readings.COLUMNS.items():
            # Without a byte order mark, Excel misreads accents.
            self._open[name].write(codecs.BOM_UTF8 + csv_lines([columns]))
        about = json.dumps({"project": project.name, "practice": project.practice}, ensure_ascii=False)
        self._open["json"].write(f'{about[:-1]}, "racks": [\n'.encode())
        self._book = Workbook(folder / self._names[-1], readings.COLUMNS, f"{mark}{project.name}")
        head = manifest.Head(
            project=project.id,
            name=project.name,
            practice=project.practice,
            made=self._now.isoformat(timespec="seconds"),
            person=project.person,
            key=project.key.public,
        )
        self._manifest = manifest.Writer(stack.enter_context((folder / manifest.NAME).open("wb")), head)

    def add(self, rack: str) -> None:
        project = self._project
        signoff.fetch(project, rack)
        # Read one consistent state, since a running test or a sync may be adding records.
        with project.reading():
            progress = project.progress(rack)
            dag = progress.history.dag
            folder, paths = self._folders.rack(progress.name), Paths(self._longest)
            files = dict(self._documents(progress, folder, paths))
            records = records_file.encode(dag.ordered(dag.records.values()))
            files |= [self._write(f"{folder}/{records_file.NAME}", records)]
            state = RackSummary.of(progress).state
            self._lines.append(summary.SummaryLine.of(progress))
            tables, stored = readings.tables(progress), readings.as_json(progress)
            sheets = {name: readings.for_people(progress, rows) for name, rows in tables.items()}
            self._own_fields(progress)
            named = self._evidence(progress, folder, paths, set(files.values()))
            self._as_built(progress, folder, [*files, *named.values()])
        files.update(self._write(name, self._read(progress, key, name)) for key, name in named.items())
        self._manifest.add(
            manifest.Rack(id=rack, name=progress.name, state=state, folder=folder, files=files)
        )
        self._sums.write(manifest.checksum_lines(files))
        self._files += len(files)
        for name, rows in tables.items():
            self._open[name].write(csv_lines(rows))
            self._book.add(name, sheets[name])
        if len(self._lines) > 1:
            self._open["json"].write(b",\n")
        self._open["json"].write(json.dumps(stored, ensure_ascii=False).encode())

    def _documents(self, progress: RackProgress, folder: str, paths: Paths) -> Iterator[tuple[str, str]]:
        for revision in revisions(progress):
            if revision.document or revision.current:
                place = folder if revision.current else f"{folder}/{manifest.SUPERSEDED}"
                name = paths.file(place, signoff.file_name(revision))
                yield self._write(name, signoff.stored_pdf(self._project, revision))
        for one in (one for one in acceptances(progress) if one.document or one.current):
            place = folder if one.current else f"{folder}/{manifest.SUPERSEDED}"
            name = paths.file(place, acceptance.file_name(one))
            yield self._write(name, acceptance.stored_pdf(self._project, one))
        if not latest(progress) and progress.run.number:
            draft = signoff.make_report(self._project, progress.rack, draft=True)
            self._warnings |= dict.fromkeys(draft.warnings)
            yield self._write(paths.file(folder, "DRAFT.pdf"), draft.content)

    def _evidence(
        self, progress: RackProgress, folder: str, paths: Paths, written: set[str]
    ) -> dict[str, str]:
        """A path for each attachment, by its SHA-256."""
        named: dict[str, str] = {}
        for record in progress.history.dag.ordered(progress.history.records):
            step, item = (str(record.data.get(key) or "") for key in ("step", "item"))
            for file in record.files:
                if file["sha256"] not in named and file["sha256"] not in written:
                    place = paths.evidence(folder, step or "notes", item and progress.plan.item_name(item))
                    named[file["sha256"]] = paths.file(place, file["name"])
        return named

    def _read(self, progress: RackProgress, sha256: str, name: str) -> bytes:
        content = self._project.store.attachments.read(sha256)
        if content is None:
            raise Refused(
                f"This laptop lacks {PurePosixPath(name).name} of {progress.name}. "
                "Sync with attachments, then export."
            )
        return content

    def _own_fields(self, progress: RackProgress) -> None:
        if not (rows := [(progress.name, *one) for one in progress.plan.every_field()]):
            return
        if "fields" not in self._open:
            self._names.append("PRACTICE-fields.csv" if self._project.practice else "fields.csv")
            self._open["fields"] = self._stack.enter_context((self._folder / self._names[-1]).open("wb"))
            self._open["fields"].write(codecs.BOM_UTF8 + csv_lines([readings.FIELDS]))
            self._book.add_sheet("fields", readings.FIELDS)
        self._open["fields"].write(csv_lines(rows))
        self._book.add("fields", rows)

    def _as_built(self, progress: RackProgress, folder: str, files: list[str]) -> None:
        cables, devices = cable_schedule(progress), asset_list(progress)
        self._schedules.add(progress, cables, devices)
        self._netbox.add(progress.plan, devices, in_place=latest(progress) is not None)
        self._index.add(progress, cables, devices, folder, files)

    def _last_tables(self) -> Iterator[tuple[str, str]]:
        """Write the tables whose columns depend on every rack."""
        for name, headings, rows in self._schedules.tables():
            self._book.add_sheet(name, headings)
            self._book.add(name, rows)
            yield self._write(f"{self._mark}{name}.csv", codecs.BOM_UTF8 + csv_lines((headings, *rows)))
        for name, content in self._netbox.files():
            yield self._write(f"netbox/{self._mark}{name}.csv", content)

    def _index_and_sums(self, scope: str, summaries: dict[str, str]) -> dict[str, str]:
        """The manifest signs both files, so the checksums cannot cover the manifest."""
        page, sums = self._folder / index_page.NAME, self._folder / manifest.SUMS
        names = [*summaries, manifest.SUMS, manifest.NAME, manifest.SIGNATURE]
        with page.open("wb") as file:
            self._index.write(file, self._project.state, scope, self._now, names)
        written = {page.name: manifest.sha256_of(page)}
        self._sums.write(manifest.checksum_lines(summaries | written))
        self._sums.close()
        return written | {sums.name: manifest.sha256_of(sums)}

    def _write(self, name: str, content: bytes) -> tuple[str, str]:
        path = self._folder / name
        try:
            path.write_bytes(content)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return name, hashlib.sha256(content).hexdigest()

    def finish(self, scope: str) -> Exported:
        project = self._project
        self._open["json"].write(b"\n]}\n")
        for file in self._open.values():
            file.close()
        summaries = dict(self._last_tables())
        self._book.close()
        head, warnings = letterhead(project)
        pdf, undrawn = summary.to_pdf(project.state, scope, self._lines, head, self._now)
        summaries |= [self._write("summary.pdf", pdf)]
        summaries |= {name: manifest.sha256_of(self._folder / name) for name in self._names}
        summaries |= self._index_and_sums(scope, summaries)
        self._write(manifest.SIGNATURE, self._manifest.sign(summaries, project.key))
        warnings += self._netbox.warnings()
        signed = sum(bool(line.stage) for line in self._lines)
        warnings = list(dict.fromkeys((*self._warnings, *warnings, *undrawn)))
        return Exported(len(self._lines), signed, self._files + len(summaries), warnings)
