"""Exports the as-built pack. The folder appears complete or not at all."""

import codecs
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from fieldkit.actions.outputs import staging
from fieldkit.actions.outputs.export_rack import RackTask, WrittenRack, write_rack
from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.project import second_core
from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, NotSaved
from fieldkit.common.reporter import Reporter, silent
from fieldkit.files import safe_name
from fieldkit.write_errors import not_saved
from fieldkit.writers.asbuilt import index_page, manifest, readings, summary
from fieldkit.writers.asbuilt.netbox import NetBoxFiles
from fieldkit.writers.asbuilt.paths import LONGEST, Paths, longest_in
from fieldkit.writers.asbuilt.schedules import Schedules
from fieldkit.writers.asbuilt.tables import csv_lines
from fieldkit.writers.asbuilt.workbook import Workbook, sheet_rows

_RACKS_AHEAD = 4  # each holds about 7 MB of rows until its turn


@dataclass(frozen=True)
class Exported:
    racks: int
    signed: int
    files: int
    warnings: list[str]


def dated_folder(project: Project, parent: Path, name: str) -> Path:
    """Name a pack in `parent`. If this laptop's last export of `name` there was stopped, it is that one."""
    stem, last = f"{safe_name(name)}-as-built", preference(project, "export.folder")
    if last and last[0] == stem and os.path.isdir(staging.folder_for(parent / last[1])):  # noqa: PTH112
        return parent / str(last[1])
    dated = f"{stem}-{project.clock.now():%Y%m%d-%H%M%S}"
    with suppress(NotSaved):  # a laptop with a full disk can still export
        set_preference(project, "export.folder", [stem, dated])
    return parent / dated


def export(project: Project, racks: Sequence[str], out: Path, report: Reporter = silent) -> Exported:
    """Write the as-built pack for these racks, or for all if `racks` is empty.

    A large one that is stopped keeps its evidence, which the next export to `out` does not write again.
    """
    project.require_not_revoked()
    names = {rack.id: rack.name for rack in project.racks()}
    racks = list(dict.fromkeys(racks)) or list(names)
    if not racks:
        raise BadInput("The project has no racks to export. Import a plan first.")
    scope = "The whole project" if len(racks) == len(names) else f"{len(racks)} of {len(names)} racks"
    try:
        with (
            staging.staged(out, resumable=len(racks) >= second_core.LEAST_RACKS) as folder,
            staging.flushing(folder) as flush,
            ExitStack() as stack,
        ):
            longest = longest_in(str(folder)) if sys.platform == "win32" else LONGEST
            paths = Paths(longest)
            tasks = [
                RackTask(rack, folder, paths.rack(names.get(rack) or project.plan(rack).name), longest)
                for rack in racks
            ]
            staging.keep_only(folder, folders={task.folder for task in tasks})
            pack = _Pack(project, folder, stack, flush)
            shared = second_core.in_order(project, write_rack, tasks, racks=len(racks), ahead=_RACKS_AHEAD)
            with closing(shared) as written:
                for done in range(len(racks)):
                    report(done, len(racks))
                    pack.add(next(written))
            return pack.finish(scope)
    except OSError as error:
        raise not_saved(f"Cannot write {out}", error) from error


class _Pack:
    def __init__(
        self, project: Project, folder: Path, stack: ExitStack, flush: Callable[[Collection[str]], None]
    ) -> None:
        self._project, self._folder, self._now = project, folder, project.clock.now()
        self._stack, self._flush = stack, flush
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
        stack.callback(self._book.close)
        head = manifest.Head(
            project=project.id,
            name=project.name,
            practice=project.practice,
            made=self._now.isoformat(timespec="seconds"),
            person=project.person,
            key=project.key.public,
        )
        self._manifest = manifest.Writer(stack.enter_context((folder / manifest.NAME).open("wb")), head)

    def add(self, rack: WrittenRack) -> None:
        self._flush(rack.listed.files)
        self._manifest.add(rack.listed)
        self._sums.write(manifest.checksum_lines(rack.listed.files))
        self._files += len(rack.listed.files)
        if "fields" in rack.tables and "fields" not in self._open:
            self._begin_own_fields()
        for name, (lines, rows) in rack.tables.items():
            self._open[name].write(lines)
            self._book.add(name, rows)
        self._open["json"].writelines((b",\n" if self._lines else b"", rack.readings_json))
        self._lines.append(rack.line)
        self._warnings |= dict.fromkeys(rack.warnings)
        self._schedules.extend(rack.schedules)
        self._netbox.add(rack.plan, rack.devices, in_place=bool(rack.line.stage))
        self._index.extend(rack.index)

    def _begin_own_fields(self) -> None:
        self._names.append(f"{self._mark}fields.csv")
        self._open["fields"] = self._stack.enter_context((self._folder / self._names[-1]).open("wb"))
        self._open["fields"].write(codecs.BOM_UTF8 + csv_lines([readings.FIELDS]))
        self._book.add_sheet("fields", readings.FIELDS)

    def _last_tables(self) -> Iterator[tuple[str, str]]:
        """Write the tables whose columns depend on every rack."""
        for name, headings, rows in self._schedules.tables():
            self._book.add_sheet(name, headings)
            self._book.add(name, sheet_rows(rows))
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
        staging.make_folders(self._folder, [name])
        staging.write(self._folder, name, content)
        return name, hashlib.sha256(content).hexdigest()

    def finish(self, scope: str) -> Exported:
        project = self._project
        self._open["json"].write(b"\n]}\n")
        for file in self._open.values():
            file.close()
        summaries = dict(self._last_tables())
        self._book.save()
        head, warnings = letterhead(project)
        pdf, undrawn = summary.to_pdf(project.state, scope, self._lines, head, self._now)
        summaries |= [self._write("summary.pdf", pdf)]
        summaries |= {name: manifest.sha256_of(self._folder / name) for name in self._names}
        summaries |= self._index_and_sums(scope, summaries)
        self._write(manifest.SIGNATURE, self._manifest.sign(summaries, project.key))
        self._stack.close()
        self._flush([*summaries, manifest.NAME, manifest.SIGNATURE])
        warnings += self._netbox.warnings()
        signed = sum(bool(line.stage) for line in self._lines)
        warnings = list(dict.fromkeys((*self._warnings, *warnings, *undrawn)))
        return Exported(len(self._lines), signed, self._files + len(summaries), warnings)
