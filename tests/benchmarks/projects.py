"""Finished projects of any size, built once and kept.

The first rack is worked from files, and signed with its PDFs. Each later rack hands the same fibre and log
readings to `actions.work.attempts`, which judges them and holds every block, and shares those PDFs.
"""

import json
import os
import re
import secrets
import shutil
import sys
from collections import defaultdict
from datetime import timedelta
from itertools import islice
from multiprocessing import get_context

from fieldkit.actions.instruments import register
from fieldkit.actions.outputs import signoff
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.steps.fibre import practice
from fieldkit.actions.steps.log import give_practice_logs
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, signatures
from fieldkit.actions.work.attempts import Submission
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import mark_of
from fieldkit.rules.signoff.revisions import revisions
from tests.support import PASSPHRASE, add_rack, do, new_project

TRUNKS = 72
USUAL = 140
_RACKS_A_COMMIT = 4  # as many as a project keeps in memory
_BUILDING_CACHE_KB = 1_000_000


def rack_name(number):
    return f"R{number:04}"


class Crew:
    """Works new racks as the project's first one was worked."""

    def __init__(self, project):
        self._project, self._supervisor = project, project.unlock(PASSPHRASE)
        if not project.store.index.summaries(name=rack_name(1)):
            self._work_from_files(add_rack(project, rack_name(1), trunks=TRUNKS))
        first = project.progress(project.rack(rack_name(1)))
        self._trunks = list(first.plan.trunks)
        self._documents = {one.stage: self._evidence(one.document) for one in revisions(first)}
        self._results = defaultdict(list)
        for step in first.steps.values():
            for attempt in step.attempts if step.step.kind in ("fibre", "log") else ():
                self._results[step.id].append((attempt, [*map(self._evidence, attempt.record.files)]))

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
                    practice.record_synthetic(project, rack, following.id, tiny=True)
                case "log":
                    give_practice_logs(project, rack, following.id)
                case "sign":
                    signoff.sign(project, [rack], self._supervisor, following.step.role)
                case _:
                    do(project, rack, following.id)

    def work(self, name, until=None):
        """Plan a rack, and pass every step before `until`, or all of them."""
        project = self._project
        with project.writing():
            rack = add_rack(project, name, trunks=TRUNKS)
            trunks = dict(zip(self._trunks, project.plan(rack).trunks, strict=True))
            while (following := project.progress(rack).next) and following.id != until:
                if following.id in self._results:
                    entries = [_entry(*result, trunks, name) for result in self._results[following.id]]
                    attempts.record_many(project, rack, following.id, entries)
                elif following.step.is_signature:
                    signed = signatures.sign(project, rack, following.step.role, supervisor=self._supervisor)
                    pdf = self._documents[following.step.role]
                    project.append(rack, RecordKind.DOCUMENT, {"signature": signed.id}, files=[pdf])
                else:
                    do(project, rack, following.id)
                assert project.progress(rack)[following.id].done, following.id
        return rack


def _entry(attempt, files, trunks, rack):
    """With marks of its own, since one measurement cannot serve two racks."""
    readings, item, marks = attempt.readings, attempt.item, [secrets.token_hex(8) for _ in files]
    files = [
        Attachment(file.name, file.content + mark.encode() * (item in trunks), mark)
        for file, mark in zip(files, marks, strict=True)
    ]
    if item in trunks:
        readings = {**readings, "shots": [shot | {"mark": marks[shot["file"]]} for shot in readings["shots"]]}
    else:
        readings = _of_other_hardware(readings, rack)
    used = [(one["sort"], one["serial"]) for one in attempt.instruments]
    return Submission(readings, Source.FILE, trunks.get(item, item), files, used)


def _of_other_hardware(readings, rack):
    text = re.sub(re.escape(rack_name(1)), rack.lower(), json.dumps(readings), flags=re.IGNORECASE)
    return json.loads(text) | {"ids": [f"{one}-{rack}" for one in readings.get("ids", ())]}


def opened(folder):
    """With a clock that runs at its true speed, which a practice project's does not."""
    return Workstation(folder, clock=Clock())


def _work(project, numbers):
    """Those of these racks that the project lacks, a few to a commit. Yields after each commit."""
    project.store.database.sql(f"PRAGMA cache_size = -{_BUILDING_CACHE_KB}")
    crew, names = Crew(project), map(rack_name, numbers)
    lacking = (name for name in names if not project.store.index.summaries(name=name))
    while some := list(islice(lacking, _RACKS_A_COMMIT)):
        with project.writing():
            for name in some:
                crew.work(name)
        yield


def _help(folder, racks):
    """A second laptop on a second core, which works from the last rack back."""
    with opened(folder) as project:
        list(_work(project, range(racks, 1, -1)))


def _take_in(project, other):
    lacking = [rack.id for rack in other.racks() if not project.summary(rack.id)]
    for at in range(0, len(lacking), _RACKS_A_COMMIT):
        with project.writing():
            for records in map(other.store.records.of, lacking[at : at + _RACKS_A_COMMIT]):
                keys = project.store.attachments.lacking(
                    file["sha256"] for one in records for file in one.files
                )
                project.store.attachments.add({key: other.store.attachments.read(key) for key in keys})
                assert len(merge(project, records).accepted) == len(records)


def _build(folder, helping, racks):
    helper = get_context("spawn").Process(target=_help, args=(helping, racks), daemon=True)
    # Opening and closing wait for the helper's lock, which it hardly ever lets go.
    with opened(folder) as project, opened(helping) as other:
        helper.start()
        try:
            for _ in _work(project, range(2, racks + 1)):
                _take_in(project, other)
                print(f"Building: {len(project.racks())} of {racks} racks", file=sys.stderr)
        finally:
            helper.kill()
            helper.join()


class Projects:
    """What a benchmark works with: finished projects, and a scratch folder for copies of them."""

    def __init__(self, cache, scratch, usual):
        self._cache, self.scratch = cache, scratch
        self.usual, self.large = usual, 10 * usual

    def finished(self, racks):
        """The folder of a project with this many racks, all signed. A build that was stopped goes on."""
        folder, partial = self._cache / f"{racks}-racks", self._cache / f"{racks}-racks.partial"
        if folder.exists():
            return folder
        if racks == 1:
            with new_project(first := self.scratch / "first", practice=True) as project:
                Crew(project)
            return first.rename(folder)
        if not partial.exists():
            self.copy(max(racks // 10, 1)).rename(partial)
        _build(partial, self.copy(1), racks)
        return partial.rename(folder)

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
