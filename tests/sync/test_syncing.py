"""Whole syncs. Those that take `site` run on a folder and on a real S3 server."""

import errno
import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync import compaction, packs, sync_report, syncing
from fieldkit.actions.sync.run import header_of
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import Damaged
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.sync import bundle, layout, pack
from fieldkit.sync.folder import Folder
from fieldkit.sync.layout import RemoteLayout
from fieldkit.sync.opening import open_place
from tests.needs import needs_fork
from tests.support import add_rack, advance, do, new_project, state, supervisor
from tests.sync.laptops import RUNS, holding, ids, invited, meet, packs_in, told

PHOTO = Attachment("photo.jpg", b"a photo of the coupling")


def notes(project, rack, count, files=()):
    with project.writing():
        for n in range(count):
            corrections.note(project, rack, f"Note {n}", files=files)


def test_work_and_its_attachments_reach_the_other_laptop(project, other, rack, site):
    do(project, rack, "identify")
    notes(project, rack, 1, [PHOTO])
    assert syncing.only_here(other).records == 1  # its own joining
    before = syncing.only_here(project)
    assert (before.records, before.files) == (len(ids(project)), 1)
    assert before.since == project.state.trust_store.founding.when
    first, second, third = meet(site.address, project, other)
    assert (first.sent, first.files_sent) == (before.records, 1)
    assert (second.received, second.sent, second.files_received, second.files_sent) == (3, 1, 1, 0)
    assert (first.started, second.started) == (True, False)
    assert (third.received, third.sent) == (1, 0)
    assert state(other, rack, "identify") == "passed"
    assert other.store.attachments.read(PHOTO.sha256) == PHOTO.content
    assert syncing.only_here(project) == syncing.only_here(other) == syncing.OnlyHere(0, 0, None)
    written = RemoteLayout(open_place(site.address)).packs()
    meet(site.address, project, other)
    assert RemoteLayout(open_place(site.address)).packs() == written


def test_two_laptops_write_at_once(project, other, rack, site):
    def work(laptop):
        for _ in range(6):
            notes(laptop, rack, 1, [Attachment("trace", os.urandom(20))])
            assert not syncing.sync(laptop, site.address).error

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, (project, other)))
    meet(site.address, project, other)
    assert ids(project) == ids(other)
    assert project.store.attachments.last_seq() == other.store.attachments.last_seq() == 12


def test_the_place_is_taken_away_midway(project, other, rack, site, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_MEMBERS", 10)
    files = [Attachment(f"{n}.sor", b"trace %d" % n) for n in range(1020 if RUNS else 60)]
    notes(project, rack, 1, files)

    def pull_the_plug(done, total, text):
        if (text, done) == ("Writing attachments", 20):
            site.stop()

    assert syncing.sync(project, site.address, report=pull_the_plug).error
    assert len(files) - 30 <= syncing.only_here(project).files <= len(files) - 20
    site.start()
    assert not any(outcome.error for outcome in meet(site.address, project, other))
    assert ids(project) == ids(other)
    assert not other.store.attachments.lacking(file.sha256 for file in files)


def test_a_cut_off_pack_is_named_and_written_again(project, other, rack, site):
    meet(site.address, project, other)
    do(project, rack, "identify")
    syncing.sync(project, site.address)
    place = open_place(site.address)
    cut = RemoteLayout(place).packs()[-1].name
    notes(project, rack, 1)
    second = add_rack(project, "A02")
    syncing.sync(project, site.address)
    place.write(cut, place.read(cut, 10**6)[:-40])

    outcome = syncing.sync(other, site.address)
    assert [(bad.name, bad.fault, bad.mended) for bad in outcome.refused] == [(cut, "cut-off", False)]
    assert (state(other, rack, "identify"), outcome.waiting) == ("ready", 1)
    assert other.summary(second)
    outcome = syncing.sync(project, site.address)
    assert ([bad.mended for bad in outcome.refused], outcome.sent) == ([True], 2)
    outcome = syncing.sync(other, site.address)
    assert (outcome.refused, outcome.waiting, outcome.sent) == ([], 0, 0)
    assert ids(project) == ids(other)


def test_each_bad_pack_is_named_and_changes_nothing(project, other, rack, stick, tmp_path):
    meet(stick, project, other)
    place, ours = RemoteLayout(open_place(stick)), header_of(project)
    place.packs()
    stranger, parents, forged = SigningKey(), project.history(rack).dag.heads, []
    for _ in range(2):
        data = {"run": 1, "step": "identify", "item": None, "verdict": "fail", "source": "report"}
        fields = {"project": project.id, "rack": rack, "kind": "attempt", "data": data, "person": "Stranger"}
        forged.append(Record.make(stranger, time=datetime.now(UTC), parents=parents, **fields))
        parents = [forged[-1].id]
    with invited(project, tmp_path / "third") as third:
        notes(third, rack, 1)
        unseen = third.history(rack).records[-1:]
    honest = pack.encode(ours, unseen)
    with new_project(tmp_path / "practice", practice=True) as practice:
        bad = [
            ("cut-off", honest[:-20]),
            ("altered", gzip.compress(gzip.decompress(honest).replace(b"Note 0", b"Note 1"))),
            ("oversized", gzip.compress(bytes(pack.MAX_BYTES + 1), 1)),
            ("foreign", pack.encode(pack.PackHeader("0" * 32, "Elsewhere", False))),
            ("practice", pack.encode(header_of(practice), practice.store.records.of(None))),
            ("uninvited", pack.encode(ours, [*unseen, forged[0]])),
            ("uninvited", pack.encode(ours, forged[1:])),
        ]
    expected = [(place.add(content).name, fault) for fault, content in bad]
    do(project, rack, "identify")
    syncing.sync(project, stick)

    outcome = syncing.sync(other, stick)
    assert [(refusal.name, refusal.fault) for refusal in outcome.refused] == expected
    assert (ids(other), outcome.waiting) == (ids(project), 0)
    assert state(other, rack, "identify") == "passed"
    report = told(other, outcome)
    assert all(name in report for name, _ in expected)
    standing = [refusal.fault for refusal in syncing.sync(other, stick).refused]
    assert standing == [fault for _, fault in expected if fault not in ("foreign", "practice")]


@pytest.fixture
def long_shelf(project, rack, stick, monkeypatch):
    """Twelve folders of packs."""
    for module in (layout, packs):
        monkeypatch.setattr(module, "PER_FOLDER", 2)
    monkeypatch.setattr(compaction, "SPARE_FILES", 100)
    for _ in range(24):
        notes(project, rack, 1)
        syncing.sync(project, stick)


def test_an_ordinary_sync_touches_only_what_is_new(project, other, rack, stick, long_shelf, monkeypatch):
    meet(stick, project, other)
    notes(project, rack, 1)
    syncing.sync(project, stick)
    read, listed, real_read, real_entries = [], set(), Folder.read, Folder.entries

    def entries(self, folder, start=""):
        found = list(real_entries(self, folder, start))
        listed.update(found)
        return found

    monkeypatch.setattr(Folder, "entries", entries)
    monkeypatch.setattr(
        Folder, "read", lambda self, name, limit: read.append(name) or real_read(self, name, limit)
    )
    assert syncing.sync(other, stick).received == 1
    assert len(read) == 2  # the marker and the new pack
    assert len(listed) <= 8 < len(packs_in(stick))


def test_rot_in_an_old_pack_is_mended_once_a_newcomer_reports_it(project, other, stick, long_shelf):
    old = packs_in(stick)[5]
    times, content = old.stat(), old.read_bytes()
    old.write_bytes(content[:50] + bytes([content[50] ^ 1]) + content[51:])
    os.utime(old, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert syncing.sync(other, stick).waiting == 18
    assert syncing.sync(project, stick).sent == 1
    assert syncing.sync(other, stick).waiting == 0
    assert ids(project) == ids(other)
    assert verify_path(Path(stick)).ok


@pytest.mark.parametrize("mishap", ["put back from a copy", "formatted"])
def test_a_place_that_lost_packs_is_filled_again(project, other, rack, stick, tmp_path, mishap):
    syncing.sync(project, stick)
    shutil.copytree(stick, tmp_path / "copy")
    notes(project, rack, 2, [PHOTO])
    syncing.sync(project, stick)
    shutil.rmtree(stick)
    if mishap != "formatted":
        shutil.copytree(tmp_path / "copy", stick)
    meet(stick, project, other)
    assert ids(project) == ids(other)
    assert other.store.attachments.read(PHOTO.sha256)


def test_a_damaged_attachment_is_never_taken_and_is_written_again(project, other, rack, stick):
    notes(project, rack, 1, [PHOTO])
    syncing.sync(project, stick)
    path = holding(stick, PHOTO.content)
    path.write_bytes(path.read_bytes().replace(PHOTO.content, PHOTO.content.upper()))
    assert not verify_path(Path(stick)).ok
    assert syncing.sync(other, stick).files_missing == 1
    assert other.store.attachments.lacking([PHOTO.sha256])
    assert syncing.sync(project, stick).files_sent == 1
    outcome = syncing.sync(other, stick)
    assert (outcome.files_received, outcome.files_missing) == (1, 0)


def test_a_thorough_sync_finds_what_changed_without_a_trace(project, rack, stick):
    notes(project, rack, 1, [PHOTO])
    syncing.sync(project, stick)
    for path in (packs_in(stick)[0], holding(stick, PHOTO.content)):
        times = path.stat()
        path.write_bytes(path.read_bytes()[::-1])
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert len(verify_path(Path(stick)).problems) > 1
    assert syncing.sync(project, stick).sent == 0
    outcome = syncing.sync(project, stick, thorough=True)
    assert (outcome.sent, outcome.files_sent) == (len(ids(project)), 1)
    assert verify_path(Path(stick)).ok


def test_a_technician_can_skip_other_racks_files_and_a_signer_fetches_them(project, other, rack, stick):
    racks = [rack, add_rack(project, "A02"), add_rack(project, "A03")]
    files = [Attachment("trace", name.encode()) for name in racks]
    for one, file in zip(racks, files, strict=True):
        notes(project, one, 1, [file])
    syncing.take_everything(other, False)

    def held():
        return [other.store.attachments.read(file.sha256) is not None for file in files]

    meet(stick, project, other)
    assert (ids(other), held()) == (ids(project), [False, False, False])
    do(other, rack, "identify")
    syncing.sync(other, stick)
    assert held() == [True, False, False]
    assert (syncing.fetch_files(other, racks[1]), held()) == (0, [True, True, False])
    syncing.take_everything(other, True)
    syncing.sync(other, stick)
    assert held() == [True, True, True]


def test_only_a_known_stick_is_synced_unasked(project, other, folder):
    syncing.sync(project, folder.address)
    assert [place.lacks for place in syncing.remembered(project)] == [0]
    assert [outcome.place for outcome in syncing.sync_remembered(project)[0]] == [folder.address]
    folder.stop()
    Path(folder.address).mkdir()
    outcomes, (why,) = syncing.sync_remembered(project)
    assert (outcomes, "not there" in why, list(Path(folder.address).iterdir())) == ([], True, [])
    syncing.sync(other, folder.address)
    outcomes, (why,) = syncing.sync_remembered(project)
    assert (outcomes, "another stick" in why) == ([], True)
    syncing.forget(project, f"{folder.address}/")
    assert syncing.remembered(project) == []


def test_a_sweeping_merge_waits_for_a_running_hold(project, other, rack, stick, monkeypatch):
    monkeypatch.setattr(packs, "_FEW_RACKS", 0)
    advance(other, rack, until="pressure-hold")
    began = attempts.start(other, rack, "pressure-hold")
    edits.set_rack_type(project, "tall", {}, like="nvl72", supervisor=supervisor(project))
    syncing.sync(project, stick)
    outcome = syncing.sync(other, stick, gentle=True)
    assert (outcome.received, outcome.sent > 0, "measurement" in outcome.notes[0]) == (0, True, True)
    attempts.finish(other, began, attempts.Submission())
    assert syncing.sync(other, stick, gentle=True).received == 1


def test_attachments_are_sent_by_a_caller_that_holds_the_database(project, rack, stick):
    notes(project, rack, 1, [PHOTO])
    with project.reading():  # as an export does, when it fetches a PDF
        assert syncing.sync(project, stick).files_sent == 1


def test_a_full_stick_at_any_write_loses_nothing(project, other, rack, tmp_path, monkeypatch):
    notes(project, rack, 1, [PHOTO])
    real, left = os.fsync, 0

    def fsync(descriptor):
        nonlocal left
        left -= 1
        if left < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    stopped = 0
    for room in range(100):
        stick = tmp_path / f"stick-{room}"
        RemoteLayout(open_place(str(stick))).start()
        with monkeypatch.context() as patch:
            left = room
            patch.setattr(os, "fsync", fsync)
            outcome = syncing.sync(project, str(stick))
        assert ("can be pulled" in told(project, outcome)) == (not outcome.error)
        assert not syncing.sync(project, str(stick)).error
        found = verify_path(stick)
        assert (found.problems, found.facts["records"]) == ([], len(ids(project)))
        assert holding(stick, PHOTO.content)
        if left >= 0:
            break
        stopped += bool(outcome.error)
    assert stopped >= 3


def test_a_full_laptop_keeps_what_it_had_and_goes_on(project, other, rack, stick):
    notes(project, rack, 60, [Attachment("log", os.urandom(300_000))])
    syncing.sync(project, stick)
    pages = other.store.database.sql("PRAGMA page_count")[0][0]
    for room in (0, 10, 30, 60):
        other.store.database.sql(f"PRAGMA max_page_count = {pages + room}")
        assert "full" in syncing.sync(other, stick).error
        assert verify_project(other).ok
    other.store.database.sql("PRAGMA max_page_count = 1000000")
    assert not any(outcome.error for outcome in meet(stick, other, project))
    assert (ids(project), other.store.attachments.last_seq()) == (ids(other), 1)


# Each child is killed at a later flush or commit than the last.
_KILLER = """
import os, shutil, signal, sys
from pathlib import Path
from fieldkit.actions.sync import syncing
from fieldkit.actions.workstation import Workstation
from fieldkit.store.database import Database

def fatal(real, counts):
    def call(*arguments):
        global left
        if counts(*arguments) and (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*arguments)
    return call

os.fsync = fatal(os.fsync, lambda descriptor: True)
Database.sql = fatal(Database.sql, lambda self, text, *_: text == "COMMIT")
home = Path(sys.argv[1])
for left in range(0, 200, int(sys.argv[2])):
    copy = home / f"killed-{left}"
    for part in ("other", "stick"):
        shutil.copytree(home / part, copy / part)
    if not os.fork():
        syncing.sync(Workstation(copy / "other"), str(copy / "stick"))
        os._exit(0)
    if os.wait()[1] != signal.SIGKILL:
        break
"""


@needs_fork
def test_a_kill_at_any_point_loses_nothing(project, other, rack, stick, tmp_path):
    attempts.fail(project, rack, "identify", "Wrong rack", files=[PHOTO])
    syncing.sync(project, stick)
    own = Attachment("own.jpg", b"another photo")
    notes(other, rack, 1, [own])
    everything = ids(project) | ids(other)
    other.close()
    subprocess.run([sys.executable, "-c", _KILLER, tmp_path, "1" if RUNS else "4"], check=True)
    copies = list(tmp_path.glob("killed-*"))
    assert 4 < len(copies) < 50
    for copy in copies:
        with Workstation(copy / "other") as laptop:
            outcome = syncing.sync(laptop, str(copy / "stick"))
            assert (outcome.error, outcome.refused, ids(laptop)) == ("", [], everything)
            assert [trouble.state for trouble in sync_report.pending(laptop).troubles] == ["failed"]
            assert laptop.store.attachments.read(PHOTO.sha256)
            assert verify_project(laptop).ok
        found = verify_path(copy / "stick")
        assert (found.problems, found.facts["records"]) == ([], len(everything))
        assert holding(copy / "stick", own.content)


def test_a_damaged_record_is_not_sent(project, rack, stick):
    sql = project.store.database.sql
    for (name,) in sql("SELECT name FROM sqlite_master WHERE type = 'trigger'"):
        sql(f"DROP TRIGGER {name}")
    sql("UPDATE record SET body = CAST(replace(body, 'A01', 'A07') AS BLOB) WHERE rack = ?", (rack,))
    with pytest.raises(Damaged, match="damaged or altered"):
        syncing.sync(project, stick)
    assert packs_in(stick) == []
