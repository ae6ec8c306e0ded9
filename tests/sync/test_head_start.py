"""The second process that takes attachments while a long sync judges records, and sharing the write lock."""

import os
import shutil
import sys
import time
from types import SimpleNamespace

import pytest

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync import head_start, merge, syncing
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.work import attempts, corrections
from fieldkit.sync import bundle, pack
from tests.support import do
from tests.sync.laptops import bundles_in, meet
from tests.sync.test_bundles import attach, flip, has, rot


@pytest.fixture
def files(project, other, rack, stick, monkeypatch):
    """Eight attachments on the stick, two to a bundle, and enough for a head start."""
    monkeypatch.setattr(head_start, "LEAST_PACKS", 1)
    monkeypatch.setattr(head_start, "LEAST_BYTES", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(bundle, "MAX_MEMBERS", 2)
    monkeypatch.setattr(pack, "BATCH_RECORDS", 2)
    attached = [file for seed in range(0, 8, 2) for file in attach(project, rack, seed, seed + 1)]
    syncing.sync(project, stick)
    return attached


def once_taken(laptop, count, then=None):
    """A reporter that holds the records' half of the sync until the second process has stored so many."""

    def report(done, total, text):
        deadline = time.monotonic() + 120
        while text == "Taking in racks" and laptop.store.attachments.last_seq() < count:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        if then and text == "Taking in racks":
            raise then

    return report


def test_what_it_took_is_counted_and_not_sent_back(other, stick, files):
    outcome = syncing.sync(other, stick, report=once_taken(other, 8))
    assert (outcome.files_received, outcome.files_sent, outcome.files_missing) == (8, 0, 0)
    assert (has(other, files), syncing.only_here(other).files, verify_project(other).ok) == (True, 0, True)


def test_a_stop_ends_it_and_the_next_sync_goes_on(other, stick, files):
    with pytest.raises(KeyboardInterrupt):
        syncing.sync(other, stick, report=once_taken(other, 8, KeyboardInterrupt))
    outcome = syncing.sync(other, stick)
    assert (outcome.files_received, outcome.files_sent, len(bundles_in(stick))) == (0, 0, 4)
    assert (has(other, files), syncing.only_here(other).files, verify_project(other).ok) == (True, 0, True)


def test_damage_that_it_meets_is_still_reported_and_healed(project, other, stick, files):
    rot(sorted(bundles_in(stick))[1], flip(-1))
    outcome = syncing.sync(other, stick, report=once_taken(other, 7))
    assert (outcome.files_received, outcome.files_missing, "is damaged" in outcome.notes[0]) == (7, 1, True)
    meet(stick, project, other)
    assert has(other, files)


def test_it_takes_nothing_that_no_record_names(project, other, rack, stick, files):
    stray = Attachment("stray", b"Nobody signed for this")
    project.attach([stray])
    attach(project, rack, 8)
    syncing.sync(project, stick)
    assert syncing.sync(other, stick, report=once_taken(other, 9)).files_received == 9
    assert other.store.attachments.lacking([stray.sha256])


@pytest.mark.parametrize("fault", ["cannot start", "dies"])
def test_the_sync_is_whole_without_it(other, stick, files, monkeypatch, tmp_path, fault):
    if fault == "dies":
        monkeypatch.setattr(head_start, "_START", "raise SystemExit(1)")
    else:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    outcome = syncing.sync(other, stick)
    assert (outcome.error, outcome.files_received, has(other, files)) == ("", 8, True)


@pytest.mark.parametrize("why", ["own racks only", "tight disk"])
def test_records_come_strictly_first_where_that_matters(other, stick, files, monkeypatch, why):
    monkeypatch.setattr(head_start.subprocess, "Popen", lambda *_, **__: pytest.fail("It was started"))
    if why == "own racks only":
        syncing.take_everything(other, False)
    else:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10_000))
    assert syncing.sync(other, stick).received


def test_a_merge_that_was_tried_out_before_a_fail_here_keeps_the_fail(project, other, rack, stick):
    meet(stick, project, other)
    do(project, rack, "identify")
    corrections.note(project, rack, "Seen")
    records = project.store.records.of(rack)
    trial = merge.try_out(other, records)
    attempts.fail(other, rack, "identify", "The label is torn")
    assert trial.judged
    merge.merge(other, records, trial)
    assert (other.progress(rack)["identify"].state, verify_project(other).ok) == ("conflict", True)
