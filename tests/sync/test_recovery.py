"""Verifying a project, and getting it back."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.key_files import LAPTOP_KEY
from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.sync import membership, syncing
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.verify.recovery import last_places, recover
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, Damaged, FieldkitError, Refused
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey, fingerprint
from fieldkit.store import salvage
from fieldkit.sync import pack
from tests.support import PASSPHRASE, add_rack, do, state, supervisor
from tests.sync.laptops import ids, meet, packs_in

PHOTO = Attachment("photo.jpg", b"a photo of the coupling")


@pytest.fixture
def worked(project, rack, stick):
    do(project, rack, "identify")
    corrections.note(project, rack, "Coupling", files=[PHOTO])
    syncing.sync(project, stick)
    return project


def tamper(project, statement):
    project.close()
    with closing(sqlite3.connect(project.folder / DATABASE)) as db:
        for (trigger,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            db.execute(f"DROP TRIGGER {trigger}")
        db.executescript(statement)


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE record SET body = CAST(replace(body, 'Coupling', 'Coupler') AS BLOB)", "damaged or altered"),
        ("UPDATE record SET signature = (SELECT signature FROM record) WHERE kind = 'note'", "bad signature"),
        ("UPDATE record SET rack = 'R0' WHERE kind = 'note'", "wrong rack"),
        ("DELETE FROM record WHERE kind = 'attempt'", "parent that is missing"),
        ("UPDATE attachment SET content = x'00'", "Attachment"),
    ],
)
def test_verify_finds_each_alteration_and_recovery_undoes_it(worked, stick, statement, problem):
    everything = ids(worked)
    tamper(worked, statement)
    with Workstation(worked.folder) as project:
        assert problem in " ".join(verify_project(project).problems)
    with recover(worked.folder, stick).project as project:
        assert (verify_project(project).problems, ids(project)) == ([], everything)
        assert project.store.attachments.read(PHOTO.sha256)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE summary SET data = replace(data, 'ready', 'moved')",
        "DELETE FROM mention",
        "INSERT INTO summary SELECT 'R0', 'ghost', data FROM summary",
    ],
)
def test_verify_finds_and_rebuilds_a_wrong_derived_table(worked, statement):
    racks = worked.racks()
    tamper(worked, statement)
    with Workstation(worked.folder) as project:
        assert "--rebuild" in verify_project(project).problems[0]
        assert verify_project(project, rebuild=True).ok
        assert project.racks() == racks


def test_a_pack_is_verified_with_no_project(worked, stick):
    path, ours = packs_in(stick)[0], fingerprint(supervisor(worked).public)
    assert verify_path(path, [ours.lower()]).ok
    assert "not a key that you trust" in verify_path(path, [fingerprint(SigningKey().public)]).problems[0]
    corrections.note(worked, worked.rack("A01"), "Later")
    syncing.sync(worked, stick)
    assert "founding record" in verify_path(packs_in(stick)[1], [ours]).problems[0]
    path.write_bytes(path.read_bytes()[:-9])
    assert "cut off" in verify_path(path).problems[0]


@pytest.mark.parametrize(("own", "other"), [("A01", "A02"), ("A02", "A01")])
def test_a_pack_fails_if_a_record_has_a_parent_in_another_rack(worked, stick, tmp_path, own, other):
    add_rack(worked, "A02")
    syncing.sync(worked, stick)
    parents = [*worked.state.dag.heads, worked.store.records.of(worked.rack(other))[-1].id]
    crossed = Record.make(
        worked.key, project=worked.id, rack=worked.rack(own), kind="note", data={"text": "Crossed"},
        person="Technician", time=worked.clock.now(), parents=parents,
    )  # fmt: skip
    header = pack.decode(packs_in(stick)[0].read_bytes()).header
    records = [record for _, record in worked.store.records.after(0, 1000)]
    (path := tmp_path / "all.pack").write_bytes(pack.encode(header, [*records, crossed, *records]))
    found = verify_path(path)
    assert found.problems == [
        f"Record {crossed.id[:12]} is refused: it names another rack's record as a parent."
    ]
    assert found.facts["records"] == len(records) + 1


def test_a_part_of_a_fingerprint_is_bad_input_whatever_is_verified(worked, stick):
    part = [fingerprint(supervisor(worked).public)[:9]]
    for verify, subject in ((verify_path, packs_in(stick)[0]), (verify_project, worked)):
        with pytest.raises(BadInput, match="whole fingerprint"):
            verify(subject, part)


def test_a_replacement_laptop_rebuilds_from_a_place_and_a_key_admits_it(worked, rack, site, tmp_path):
    syncing.sync(worked, site.address)
    membership.copy_key(worked, tmp_path / "backup.key", supervisor=supervisor(worked))
    with recover(tmp_path / "new", site.address).project as laptop:
        assert (ids(laptop), laptop.racks()) == (ids(worked), worked.racks())
        assert laptop.store.attachments.read(PHOTO.sha256)
        with pytest.raises(Refused, match="only read"):
            attempts.report_leak(laptop, rack)
        membership.install_key(laptop, tmp_path / "backup.key", PASSPHRASE)
        do(laptop, rack, "map-topology")
        meet(site.address, laptop, worked)
    assert state(worked, rack, "map-topology") == "passed"


def test_a_laptop_without_its_key_is_told_the_way_that_keeps_unsynced_work(project, rack):
    do(project, rack, "identify")
    everything = ids(project)
    project.close()
    (project.folder / LAPTOP_KEY).unlink()
    with pytest.raises(BadInput, match="fieldkit recover"):
        Workstation(project.folder)
    with recover(project.folder, None).project as laptop:
        assert ids(laptop) == everything


def test_a_database_that_will_not_open_is_kept_and_replaced(worked, rack, stick, tmp_path):
    everything, key, path = ids(worked), worked.key.public, worked.folder / DATABASE
    worked.close()
    wreck = b"nothing of it is left" * 1000
    path.write_bytes(wreck)
    with pytest.raises(Damaged, match="fieldkit recover"):
        Workstation(worked.folder)
    with pytest.raises(FieldkitError, match="not there"):
        recover(worked.folder, str(tmp_path / "typo"))
    assert path.read_bytes() == wreck
    done = recover(worked.folder, stick)
    with done.project as project:
        assert (ids(project), project.key.public) == (everything, key)
        do(project, rack, "map-topology")
    assert (done.kept / DATABASE).read_bytes() == wreck


@pytest.mark.parametrize("harm", ["the header, after a crash", "a page of records", "the laptop's key"])
def test_unsynced_work_is_saved_from_a_damaged_database(worked, rack, stick, harm):
    with worked.writing():
        for n in range(40):
            corrections.note(worked, rack, f"Synced note {n}.")
    syncing.sync(worked, stick)
    with worked.writing():
        for n in range(10):
            corrections.note(worked, rack, f"Later note {n}.")
    late = Attachment("late.jpg", b"never synced" * 2000)
    attempts.report_leak(worked, rack, files=[late])
    worked.switch_person("Night shift")
    everything, path = ids(worked), worked.folder / DATABASE
    crashed = {file: file.read_bytes() for file in (path, Path(f"{path}-wal"))}
    worked.close()
    if harm == "the header, after a crash":
        for file, content in crashed.items():
            file.write_bytes(content.replace(b"SQLite format 3", bytes(15)))
    elif harm == "the laptop's key":
        (worked.folder / LAPTOP_KEY).unlink()
    else:
        content = bytearray(path.read_bytes())
        page = content.index(b"Synced note 20.") // 4096 * 4096
        content[page : page + 4096] = b"\xff" * 4096
        path.write_bytes(content)
    assert last_places(worked.folder) == ([] if "header" in harm else [stick])
    done = recover(worked.folder, stick)
    with done.project as project:
        assert (done.salvaged, ids(project)) == (11, everything)
        assert project.person == ("Supervisor" if "header" in harm else "Night shift")
        assert state(project, rack, "pressure-hold") == "failed"
        assert project.store.attachments.read(late.sha256)
        assert syncing.only_here(project).records == 0
    assert verify_path(Path(stick)).facts["records"] == len(everything)


def test_a_clone_of_a_laptop_goes_on_and_merges(worked, rack, stick, tmp_path):
    worked.close()
    shutil.copytree(worked.folder, tmp_path / "clone")
    with Workstation(worked.folder) as first, Workstation(tmp_path / "clone") as clone:
        do(first, rack, "map-topology")
        attempts.fail(clone, rack, "map-topology", "A feed is missing")
        meet(stick, first, clone)
        assert state(first, rack, "map-topology") == state(clone, rack, "map-topology") == "conflict"


@pytest.fixture(scope="module")
def database_bytes(_pair):
    return (_pair / "project" / DATABASE).read_bytes()


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(1, 40), st.integers(0, 4095), st.binary(min_size=1, max_size=9)), max_size=40
    )
)
def test_salvage_survives_any_garbling(database_bytes, tmp_path, edits):
    content, path = bytearray(database_bytes), tmp_path / "wreck.db"
    for page, at, junk in edits:
        start = page * 4096 + (at if at % 2 else at % 24)  # half of them in a page's header
        content[start : start + len(junk)] = junk
    path.write_bytes(content)
    rows = list(salvage.blobs(path))
    assert rows
    assert edits or any(b"found" in row for row in rows)
