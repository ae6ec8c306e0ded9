"""Finished projects of any size, built once and kept.

The first rack is worked from files. Each later rack hands the same fibre and log readings, with traces of its
own, to `actions.work.attempts`, which judges them and holds every block. Twenty racks are worked at a time.
"""

import json
import os
import re
import secrets
import shutil
import sys
from collections import defaultdict, deque
from datetime import timedelta
from itertools import zip_longest
from unittest.mock import patch

from fieldkit.actions.instruments import gauge_venting, register
from fieldkit.actions.outputs import signoff
from fieldkit.actions.plans import edits
from fieldkit.actions.project import rack_cache
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.steps.fibre import practice
from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.actions.steps.log import give_practice_logs
from fieldkit.actions.work import attempts, signatures
from fieldkit.actions.work.attempts import Submission
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records.ids import rack_id
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import mark_of
from fieldkit.rules.signoff.revisions import revisions
from tests.benchmarks.timing import Line
from tests.benchmarks.traces import REAL_POINTS, SMALL_POINTS, resampled, thinned
from tests.support import FIGURES, PASSPHRASE, add_rack, do, new_project

TRUNKS = 72
USUAL = 14  # the smaller size; the larger is ten times it
AT_A_TIME = 20
_ITEMS_A_TURN = 8  # of a step that is done for each cable, before the next rack has its turn
_BUILDING_CACHE_KB = 200_000


def rack_name(number):
    return f"R{number:04}"


class Crew:
    """Works new racks as the project's first one was worked.

    With `small`, traces are about 700 bytes, and every signature shares the first rack's PDF.
    """

    def __init__(self, project, *, small=True):
        self._project, self._supervisor, self._small = project, project.unlock(PASSPHRASE), small
        self._points = SMALL_POINTS if small else REAL_POINTS
        if not project.store.index.summaries(name=rack_name(1)):
            self._work_from_files(add_rack(project, rack_name(1), trunks=TRUNKS))
        first = project.progress(project.rack(rack_name(1)))
        self._trunks = list(first.plan.trunks)
        self._documents = {one.stage: self._evidence(one.document) for one in revisions(first)}
        self._results = defaultdict(list)
        for step in first.steps.values():
            for attempt in step.attempts if step.step.kind in ("fibre", "log") else ():
                files = [self._evidence(file) for file in attempt.record.files]
                if step.step.kind == "fibre":
                    files = [thinned(file) for file in files]
                self._results[step.id].append((attempt, files))

    def _evidence(self, file):
        return Attachment(file["name"], self._project.store.attachments.read(file["sha256"]), mark_of(file))

    def _work_from_files(self, rack):
        project = self._project
        today = project.clock.now().date()
        register.enter(
            project, "otdr", practice.SERIAL, "Model", today - timedelta(30), today + timedelta(335)
        )
        while following := project.progress(rack).next:
            match following.step.kind:
                case "fibre":
                    tiny = practice.synthetic_traces(project.plan(rack), following.step)
                    traces = [ArchiveFile(one.name, resampled(one, self._points).content) for one in tiny]
                    import_results(project, rack, following.id, traces, cords=practice.CORDS)
                case "log":
                    give_practice_logs(project, rack, following.id)
                case "sign":
                    signoff.sign(project, [rack], self._supervisor, following.step.role)
                case _:
                    do(project, rack, following.id)
            assert project.progress(rack)[following.id].done, following.id

    def work(self, name, until=None):
        """Plan a rack, and pass every step before `until`, or all of them."""
        with self._project.writing():
            deque(self._turns(name, until, TRUNKS * 2), 0)
        return self._project.rack(name)

    def work_together(self, names):
        """The racks take turns, so their records and traces lie among each other's, as a crew's do."""
        with self._project.writing():
            deque(zip_longest(*(self._turns(name, None, _ITEMS_A_TURN) for name in names)), 0)

    def _turns(self, name, until, items):
        project = self._project
        rack = add_rack(project, name, trunks=TRUNKS)
        trunks = dict(zip(self._trunks, project.plan(rack).trunks, strict=True))
        while (following := project.progress(rack).next) and following.id != until:
            step = following.step
            if step.id in self._results:
                results = self._results[step.id]
                for at in range(0, len(results), items):
                    entries = [self._entry(*result, trunks, name) for result in results[at : at + items]]
                    attempts.record_many(project, rack, step.id, entries)
                    yield
            elif step.is_signature:
                self._sign(rack, step.role)
            elif step.each and not step.rules.measured:
                cells = list(following.cells)
                for at in range(0, len(cells), items):
                    entries = [Submission(item=key) for key in cells[at : at + items]]
                    attempts.record_many(project, rack, step.id, entries, again=True)
                    yield
            else:
                do(project, rack, step.id)
            assert project.progress(rack)[step.id].done, step.id
            yield

    def _sign(self, rack, stage):
        if self._small:
            signed = signatures.sign(self._project, rack, stage, supervisor=self._supervisor)
            pdf = self._documents[stage]
            self._project.append(rack, RecordKind.DOCUMENT, {"signature": signed.id}, files=[pdf])
        else:
            signoff.sign(self._project, [rack], self._supervisor, stage)

    def _entry(self, attempt, files, trunks, rack):
        """With files and marks of its own, since one measurement cannot serve two racks."""
        readings, item = attempt.readings, attempt.item
        if item in trunks:
            files = [resampled(file, self._points) for file in files]
            shots = [shot | {"mark": files[shot["file"]].mark} for shot in readings["shots"]]
            readings = {**readings, "shots": shots}
        else:
            files = [
                Attachment(
                    file.name, file.content + f"\n{rack}".encode() * (not self._small), secrets.token_hex(8)
                )
                for file in files
            ]
            readings = _of_other_hardware(readings, rack)
        used = [(one["sort"], one["serial"]) for one in attempt.instruments]
        return Submission(readings, Source.FILE, trunks.get(item, item), files, used)


def _of_other_hardware(readings, rack):
    text = re.sub(re.escape(rack_name(1)), rack.lower(), json.dumps(readings), flags=re.IGNORECASE)
    return json.loads(text) | {"ids": [f"{one}-{rack}" for one in readings.get("ids", ())]}


def opened(folder):
    """With a clock that runs at its true speed, which a practice project's does not."""
    return Workstation(folder, clock=Clock())


def _build(folder, racks, small):
    """Add the racks that the project lacks, twenty to a commit."""
    with (
        # Twenty laptops would each hold one rack in memory. This one holds them all.
        patch.multiple(rack_cache, MOST_RACKS=AT_A_TIME + 1, _MOST_BYTES=1e9),
        # Waiting for the simulated gauge takes two seconds a rack, and its reading is not recorded.
        patch.object(gauge_venting, "reading_of", return_value=None),
        opened(folder) as project,
    ):
        project.store.database.sql(f"PRAGMA cache_size = -{_BUILDING_CACHE_KB}")
        crew, names = Crew(project, small=small), map(rack_name, range(2, racks + 1))
        lacking = [name for name in names if not project.store.index.summaries(name=name)]
        for at in range(0, len(lacking), AT_A_TIME):
            crew.work_together(lacking[at : at + AT_A_TIME])
            print(f"Building: {len(project.racks())} of {racks} racks", file=sys.stderr)


def building(projects):
    """Every other part builds what it lacks. This one lets that be done beforehand."""
    for racks in (projects.usual, projects.large):
        with opened(folder := projects.finished(racks)) as project:
            held = f"{project.version:,} records, {project.store.attachments.last_seq():,} files"
        yield Line(f"Project of {racks} racks", held, f"{(folder / DATABASE).stat().st_size / 1e9:.2f} GB")


class Projects:
    """What a benchmark works with: finished projects, and a scratch folder for copies of them."""

    def __init__(self, cache, scratch, usual=USUAL, *, small=False, release=None, exports=1):
        self._cache, self.scratch, self._small = cache, scratch, small
        self.release = release  # a checkout of 0.1
        self.exports = exports
        self.usual, self.large = usual, 10 * usual

    def finished(self, racks):
        """The folder of a project with this many racks, all signed. A build that was stopped goes on."""
        folder = self._cache / f"{racks}-racks{'-small' * self._small}"
        partial = folder.with_suffix(".partial")
        if folder.exists():
            return folder
        if racks == 1:
            with new_project(first := self.scratch / "first", practice=True) as project:
                Crew(project, small=self._small)
            return first.rename(folder)
        if not partial.exists():
            self.copy(1).rename(partial)
        _build(partial, racks, self._small)
        return partial.rename(folder)

    def planned(self, racks):
        """The folder of a project with this many racks, with no cables and no work."""
        with new_project(folder := self.scratch / f"{racks}-planned") as project:
            names = map(rack_name, range(1, racks + 1))
            figures = (
                FIGURES | {"name": name, "position": f"A{name}", "new_position": f"B{name}"} for name in names
            )
            edits.edit(project, (edits.Edit(rack_id(project.id, one["name"]), one) for one in figures))
        return folder

    def copy(self, racks):
        return self.copy_of(self.finished(racks))

    def copy_of(self, folder):
        copy = shutil.copytree(folder, self.scratch / secrets.token_hex(4))
        with (copy / DATABASE).open("rb+") as file:
            os.fsync(file.fileno())  # or the first commit that is timed would wait for all of it
        return copy

    def clear(self):
        shutil.rmtree(self.scratch)
        self.scratch.mkdir()
