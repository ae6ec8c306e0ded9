import sqlite3
from contextlib import closing

import pytest

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync.create import found
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, Damaged, NotSaved, Refused
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from tests.support import add_rack, advance, all_records, do, hold_entry, second_laptop, state


def raw(project):
    return closing(sqlite3.connect(project.store.database.path, isolation_level=None))


def test_commits_are_durable_and_records_cannot_change(project):
    assert project.store.database.sql("PRAGMA journal_mode")[0][0] == "wal"
    assert project.store.database.sql("PRAGMA synchronous")[0][0] == 2
    project.attach([Attachment("a", b"a")])
    with raw(project) as outside:
        for change in ("UPDATE record SET kind = 'x'", "DELETE FROM record", "DELETE FROM attachment"):
            with pytest.raises(sqlite3.IntegrityError, match="never changes"):
                outside.execute(change)


def test_a_write_to_a_full_database_shows_no_pass_and_can_be_repeated(project):
    rack = add_rack(project)
    advance(project, rack, "pressure-hold")
    before, entry = project.summary(rack), hold_entry()
    entry = attempts.Submission(
        entry.readings, entry.source, None, [Attachment("log", bytes(500_000))], entry.instruments
    )
    project.store.database.sql("PRAGMA max_page_count = 1")
    with pytest.raises(NotSaved, match="Nothing was saved"):
        attempts.record(project, rack, "pressure-hold", entry)
    assert (state(project, rack, "pressure-hold"), project.summary(rack)) == ("ready", before)
    project.store.database.sql("PRAGMA max_page_count = 100000")
    assert attempts.record(project, rack, "pressure-hold", entry).passed


def test_an_error_after_the_append_takes_the_record_back_out_of_memory(project):
    rack = add_rack(project)
    with pytest.raises(ZeroDivisionError), project.writing():
        do(project, rack, "identify")
        raise ZeroDivisionError
    assert state(project, rack, "identify") == "ready"


def test_two_openings_of_one_folder_see_each_other_s_records(project):
    rack = add_rack(project)
    with Workstation(project.folder) as second:
        assert state(second, rack, "identify") == "ready"
        do(project, rack, "identify")
        do(second, rack, "map-topology")
    assert state(project, rack, "map-topology") == "passed"
    assert len(project.history(rack).dag.rack_heads) == 1


def test_a_newer_schema_is_refused_untouched(project):
    project.close()
    with raw(project) as outside:
        outside.execute("PRAGMA user_version = 99")
    before = project.store.database.path.read_bytes()
    with pytest.raises(BadInput, match="newer release"):
        Workstation(project.folder)
    assert project.store.database.path.read_bytes() == before


@pytest.mark.parametrize("harm", [lambda b: b"", lambda b: b[:5000], lambda b: b"x" * 100 + b[100:]])
def test_a_damaged_database_is_named_and_kept(project, harm):
    project.close()
    path = project.store.database.path
    path.write_bytes(damaged := harm(path.read_bytes()))
    with pytest.raises(Damaged, match="fieldkit recover"):
        Workstation(project.folder)
    assert path.read_bytes() == damaged


def test_a_fail_altered_on_disk_into_a_pass_is_found(project):
    rack = add_rack(project)
    attempts.fail(project, rack, "identify", "No label")
    project.close()
    path = project.store.database.path
    path.write_bytes(path.read_bytes().replace(b'"verdict":"fail"', b'"verdict":"pass"'))
    with Workstation(project.folder) as again, pytest.raises(Damaged, match="altered"):
        again.progress(rack)


def test_derived_tables_are_rebuilt_from_the_records(project):
    rack = add_rack(project)
    advance(project, rack, "drain")
    before, cable = project.racks(), next(iter(project.plan(rack).cables))
    with raw(project) as outside:
        outside.executescript("DELETE FROM summary; DELETE FROM mention")
    assert derived_tables.differs(project, derived_tables.recomputed(project, rack))
    project.rebuild()
    assert (project.racks(), project.racks_with(cable)) == (before, [rack])
    assert not derived_tables.differs(project, derived_tables.recomputed(project, rack))


def test_records_wait_for_their_parents_and_strangers_are_refused(project, tmp_path):
    with second_laptop(project, tmp_path / "other") as other:
        rack = add_rack(project)
        advance(project, rack, "isolate")
        first, *rest = project.history(rack).records
        assert len(merge(other, rest).waiting) == len(rest) and not other.racks()
        stranger = Record.make(
            SigningKey(), project=project.id, rack=rack, kind=RecordKind.NOTE, data={"text": "x"}, person="X",
            time=project.clock.now(), parents=[first.id, *project.state.dag.heads],
        )  # fmt: skip
        merged = merge(other, [stranger, first])
        assert [record for record, _ in merged.refused] == [stranger] and not merged.waiting
        assert other.racks() == project.racks()


def test_every_record_is_signed_and_no_changed_byte_passes(project):
    record = all_records(project)[0]
    assert Record.checked(record.body, record.signature).id == record.id
    for at in range(0, len(record.body), 7):
        with pytest.raises(BadInput):
            Record.checked(
                record.body[:at] + bytes([record.body[at] ^ 1]) + record.body[at + 1 :], record.signature
            )


def test_a_supervisor_s_key_opens_only_with_its_passphrase(tmp_path):
    with found(tmp_path, "Move", "Supervisor", "pässword") as project:
        assert project.is_supervisor(project.unlock("pa\u0308ssword"))
        with pytest.raises(Refused, match="passphrase"):
            project.unlock("password")
    with pytest.raises(Refused, match="already holds"):
        found(tmp_path, "Move", "Supervisor", "x")
    assert not list(tmp_path.glob("*.partial*"))
