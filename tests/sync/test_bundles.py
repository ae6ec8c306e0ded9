"""Attachments in bundles: fetching one rack's, damage, merging small files, and laptops on release 0.1."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync import bundles, compaction, intake, sync_report, syncing
from fieldkit.actions.sync.run import header_of
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.work import corrections
from fieldkit.sync import bundle, bundle_layout, pack
from fieldkit.sync.bundle_layout import BundleLayout
from fieldkit.sync.folder import Folder
from fieldkit.sync.layout import NOTICE, RemoteLayout
from fieldkit.sync.opening import open_place
from tests.support import add_rack
from tests.sync.laptops import bundles_in, ids, invited, meet, packs_in, told


def attach(project, rack, *seeds, size=1000):
    files = [Attachment(f"{seed}.sor", Random(seed).randbytes(size)) for seed in seeds]
    corrections.note(project, rack, "Traces", files=files)
    return files


def has(laptop, files):
    return all(laptop.store.attachments.read(file.sha256) == file.content for file in files)


def files_on(stick):
    return [path for path in Path(stick).rglob("*") if path.is_file()]


def rot(path, change):
    """Without a trace in its size or time, where the change allows."""
    times = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def flip(at):
    return lambda content: content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


def as_old_laptop(project, stick, **hints):
    """Write a pack's header as release 0.1 does."""
    layout, ours = RemoteLayout(open_place(stick)), header_of(project)
    layout.packs()
    layout.add(pack.encode(pack.PackHeader(ours.project, ours.name, ours.practice, place=1, **hints)))


def test_one_racks_attachments_are_fetched_alone(project, other, rack, site, monkeypatch):
    second, wanted, unwanted = add_rack(project, "A02"), [], []
    for n in range(3):
        unwanted += attach(project, second, n, size=100_000)
        wanted += attach(project, rack, 10 + n, 20 + n)
    syncing.sync(project, site.address)
    assert len(BundleLayout(open_place(site.address)).bundles()) == 1
    kind, read = type(open_place(site.address)), []
    real = kind.read_range
    monkeypatch.setattr(kind, "read_range", lambda *asked: read.append(asked[3] - asked[2]) or real(*asked))
    syncing.take_everything(other, False)
    outcome = syncing.sync(other, site.address, racks=[rack])
    assert (outcome.files_received, outcome.files_missing, has(other, wanted)) == (6, 0, True)
    assert sum(read) < 100_000
    assert len(other.store.attachments.lacking(file.sha256 for file in unwanted)) == 3


DAMAGE = {
    "a member": (flip(-1500), 1),
    "the index": (flip(30), 3),
    "cut off": (lambda content: content[:-1500], 2),
    "emptied": (lambda content: b"", 3),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_bundle_gives_what_it_can_and_is_healed(project, other, rack, stick, damage):
    change, lost = DAMAGE[damage]
    files = attach(project, rack, 1, 2, 3)
    syncing.sync(project, stick)
    rot(path := bundles_in(stick)[0], change)
    assert path.name in verify_path(Path(stick)).problems[0]
    outcome = syncing.sync(other, stick)
    assert (outcome.files_received, outcome.files_missing) == (3 - lost, lost)
    assert path.name in told(other, outcome)
    assert syncing.sync(project, stick).files_sent == lost
    outcome = syncing.sync(other, stick)
    assert (outcome.files_missing, outcome.notes, has(other, files)) == (0, [], True)
    assert verify_path(Path(stick)).ok
    before = files_on(stick)
    assert not any(outcome.notes for outcome in meet(stick, project, other))
    assert files_on(stick) == before


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_laptop_that_comes_after_the_healing_is_not_told_of_a_loss(project, other, rack, stick, damage):
    files = attach(project, rack, 1, 2, 3)
    syncing.sync(project, stick)
    rot(bundles_in(stick)[0], DAMAGE[damage][0])
    assert syncing.sync(project, stick, thorough=True).files_sent
    outcome = syncing.sync(other, stick)
    assert has(other, files)
    assert set(outcome.notes) <= {"Damaged bundles: 1. This laptop lacks nothing because of them."}


def test_verify_warns_that_a_place_without_some_attachments_is_no_backup(project, rack, stick):
    attach(project, rack, 1, 2)
    syncing.sync(project, stick)
    assert not verify_path(Path(stick)).warnings
    bundles_in(stick)[0].unlink()
    found = verify_path(Path(stick))
    assert found.facts["attachments_missing"] == 2
    assert "lacks 2 attachments, so it is not a whole backup" in found.warnings[0]


def test_a_bucket_is_listed_from_its_last_folders_and_still_healed(project, other, rack, bucket, monkeypatch):
    for module in (bundles, bundle_layout):
        monkeypatch.setattr(module, "PER_FOLDER", 1)
    monkeypatch.setattr(bundle, "MAX_MEMBERS", 1)
    files = attach(project, rack, *range(6))
    syncing.take_everything(other, False)
    meet(bucket.address, project, other)
    place = open_place(bucket.address)
    oldest = BundleLayout(place).bundles()[0]
    place.write(oldest.name, flip(-1)(place.read(oldest.name, 10**6)))
    assert syncing.sync(project, bucket.address).files_sent == 0
    outcome = syncing.sync(other, bucket.address, racks=[rack])
    assert (outcome.files_received, outcome.files_missing) == (5, 1)
    assert syncing.sync(project, bucket.address).files_sent == 1
    assert (syncing.sync(other, bucket.address).files_missing, has(other, files)) == (0, True)


def test_a_deleted_bundle_is_written_again(project, other, rack, stick):
    files = attach(project, rack, 1, 2)
    meet(stick, project, other)
    bundles_in(stick)[0].unlink()
    outcome = syncing.sync(other, stick)
    assert (outcome.files_sent, "gone from the place: 2" in outcome.notes[0]) == (2, True)
    outcome = syncing.sync(project, stick)
    assert (outcome.files_sent, outcome.notes, has(other, files)) == (0, [], True)


def test_an_attachment_that_no_record_names_is_not_taken(project, other, stick):
    syncing.sync(project, stick)
    BundleLayout(open_place(stick), project.id).add({pack.digest(b"junk"): b"junk"})
    assert syncing.sync(other, stick).files_received == 0


def test_an_attachment_damaged_on_the_laptop_never_replaces_the_sticks(project, other, rack, stick):
    files = attach(project, rack, 0, size=10)
    syncing.sync(project, stick)
    project.store.database.sql("DROP TRIGGER attachment_no_update")
    project.store.database.sql("UPDATE attachment SET content = zeroblob(10)")
    for seed in range(1, 8):
        files += attach(project, rack, seed)
        syncing.sync(project, stick)
    syncing.sync(other, stick)
    assert has(other, files)


def test_small_syncs_leave_few_files_and_nobody_is_alarmed(project, other, rack, stick, tmp_path):
    files, most = [], 0
    for seed in range(30):
        laptop = other if seed % 3 else project
        files += attach(laptop, rack, seed)
        outcome = syncing.sync(laptop, stick)
        assert (outcome.notes, outcome.refused, outcome.files_missing, outcome.files_sent) == ([], [], 0, 1)
        assert outcome.sent == 1 or seed < 2
        most = max(most, len(files_on(stick)))
    assert most <= 2 * compaction.SPARE_FILES + 2
    syncing.sync(project, stick)
    assert syncing.only_here(project) == syncing.OnlyHere(0, 0, None)
    found = verify_path(Path(stick))
    assert (found.problems, found.facts["records"]) == ([], len(ids(project)))
    assert "30 of 30" in found.checked[-1]


def about_to_merge(project, rack, stick):
    """The next sync with a new attachment merges both packs and bundles."""
    files = []
    for seed in range(compaction.SPARE_FILES):
        files += attach(project, rack, seed)
        syncing.sync(project, stick)
    return files + attach(project, rack, "last")


@pytest.mark.parametrize("when", ["read", "read_range"])
def test_files_merged_beneath_a_reader_are_found_again(project, other, rack, stick, monkeypatch, when):
    files, real, merged = about_to_merge(project, rack, stick), getattr(Folder, when), []

    def read(self, name, *range_):
        if "/" in name and not merged:
            merged.append(True)
            syncing.sync(project, stick)
        return real(self, name, *range_)

    monkeypatch.setattr(Folder, when, read)
    outcome = syncing.sync(other, stick)
    assert (outcome.refused, outcome.notes, outcome.files_missing, outcome.error) == ([], [], 0, "")
    assert has(other, files[:-1])


@pytest.mark.parametrize("failure", [KeyboardInterrupt, PermissionError])
def test_a_merge_that_cannot_delete_loses_nothing(project, other, rack, stick, monkeypatch, failure):
    files, real, deleted = about_to_merge(project, rack, stick), Path.unlink, []

    def unlink(self, **options):
        if self.suffix in (".pack", ".bundle") and (deleted.append(self) or len(deleted) > 2):
            raise failure
        real(self, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", unlink)
        if failure is PermissionError:
            assert not syncing.sync(project, stick).error
        else:
            with pytest.raises(failure):
                syncing.sync(project, stick)
    assert not any(outcome.notes for outcome in meet(stick, other, project))
    assert (ids(other), has(other, files)) == (ids(project), True)


def test_a_merge_keeps_a_report_of_damage_for_the_laptop_that_can_heal_it(project, other, rack, stick):
    files = attach(project, rack, "early")
    syncing.sync(project, stick)
    rot(bundles_in(stick)[0], flip(-1))
    for seed in range(8):
        attach(other, rack, seed)
        assert syncing.sync(other, stick).files_missing == 1
    assert len(packs_in(stick)) <= compaction.SPARE_FILES
    meet(stick, project, other)
    assert has(other, files)


@pytest.mark.slow
def test_laptops_that_merge_at_once_leave_no_gap(project, other, rack, stick, tmp_path):
    def work(laptop, first):
        for seed in range(first, first + 25):
            attach(laptop, rack, seed)
            outcome = syncing.sync(laptop, stick)
            assert (outcome.error, outcome.refused) == ("", [])

    with invited(project, tmp_path / "third") as third:
        syncing.sync(project, stick)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(work, (project, other), (0, 100)))
        assert syncing.sync(third, stick).files_received == 50
        assert ids(third) >= ids(project) | ids(other)


def test_a_stopped_first_sync_goes_on_where_it_was(project, other, rack, stick, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_MEMBERS", 2)
    files = attach(project, rack, *range(10))

    def stop(done, total, text):
        if text.endswith("ing attachments") and done >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        syncing.sync(project, stick, report=stop)
    assert syncing.sync(project, stick).files_sent <= 6
    assert len(bundles_in(stick)) == 5
    with pytest.raises(KeyboardInterrupt):
        syncing.sync(other, stick, report=stop)
    assert (syncing.sync(other, stick).files_received, has(other, files)) == (6, True)


@pytest.mark.parametrize("room", [1, 3000, 10**6])
def test_interleaved_racks_merge_the_same_however_many_packs_are_held(
    project, other, rack, stick, monkeypatch, room
):
    monkeypatch.setattr(pack, "BATCH_RECORDS", 2)
    monkeypatch.setattr(intake, "_MOST_BYTES", room)
    racks = [rack, add_rack(project, "A02"), add_rack(project, "A03")]
    for one in racks * 3:
        corrections.note(project, one, "Seen")
    syncing.sync(project, stick)
    outcome = syncing.sync(other, stick)
    assert (outcome.received, outcome.sent, outcome.waiting) == (sync_report.pending(other).records, 1, 0)
    assert (other.racks(), verify_project(other).ok) == (project.racks(), True)


def test_loose_files_are_read_healed_and_not_sent_twice(project, other, rack, stick):
    (file,) = attach(project, rack, 1)
    layout = RemoteLayout(open_place(stick))
    layout.start()
    layout.add_file(file.sha256, file.content)
    assert (syncing.sync(project, stick).files_sent, bundles_in(stick)) == (0, [])
    assert not (Path(stick) / "fieldkit" / "packs" / NOTICE).exists()
    rot(next(Path(stick).rglob(file.sha256)), flip(0))
    assert not verify_path(Path(stick)).ok
    assert [outcome.files_missing for outcome in meet(stick, other, project)] == [1, 0, 0]
    assert (has(other, [file]), bundles_in(stick)) == (True, [])


def test_an_old_laptop_is_told_and_can_be_given_a_rack(project, rack, stick):
    files = attach(project, rack, 1, 2)
    syncing.sync(project, stick)
    (notice,) = (Path(stick) / "fieldkit" / "packs" / NOTICE).iterdir()
    assert verify_path(notice).ok
    as_old_laptop(project, stick, damaged=[file.sha256 for file in files])
    before = files_on(stick)
    note = syncing.sync(project, stick).notes[0]  # it may have been updated since it asked
    assert "release 0.1 could not fetch 2 attachments" in note and "If it is still on 0.1" in note
    assert files_on(stick) == before  # an announcement would make it ask again, for ever
    assert syncing.sync(project, stick, loose_racks=[rack]).files_sent == 2
    layout = RemoteLayout(open_place(stick))
    assert all(layout.read_file(file.sha256, 10**6) == file.content for file in files)
    assert set(layout.header(layout.packs()[-1].name).files) == {file.sha256 for file in files}
    before = packs_in(stick)
    about_to_merge(project, rack, stick)
    syncing.sync(project, stick)
    assert set(before) <= set(packs_in(stick))


def test_a_stick_that_was_copied_is_not_filled_twice(project, other, rack, stick, tmp_path):
    attach(project, rack, 1, 2)
    meet(stick, project, other)
    copy = shutil.copytree(stick, tmp_path / "stick-copy", copy_function=shutil.copy)
    outcome = syncing.sync(other, str(copy))
    assert (outcome.sent, outcome.files_sent, outcome.notes) == (0, 0, [])
