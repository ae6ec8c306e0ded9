"""What the fuzzer found, and the other inputs of each kind."""

import base64
import io
import json
import warnings
import zipfile
from dataclasses import asdict, replace

import pytest

from fieldkit.actions.instruments.manager import PRACTICE_INSTRUMENTS
from fieldkit.actions.plans import procedures
from fieldkit.actions.project import key_files
from fieldkit.actions.verify.recovery import recover
from fieldkit.actions.work import attempts, dock
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, Damaged
from fieldkit.instruments import drivers, setups
from fieldkit.readers.archives import read_bundle
from fieldkit.readers.tables import read_sheets
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.steps.fibre.file_names import end_in, fibre_in
from fieldkit.sync.invitation import Invitation
from fieldkit.writers.labels.stock import find_stock
from tests.instruments.support import PRO_3600
from tests.support import add_rack, do, state


@pytest.mark.parametrize("read", [read_bundle, read_sheets, Invitation])
def test_a_zip_of_an_unknown_version(tmp_path, read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.log", "text")
    content = bytearray(packed.getvalue())
    content[content.index(b"PK\1\2") + 6] = 255
    (path := tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(BadInput):
        read(path)


@pytest.mark.parametrize(
    "read",
    [
        lambda path: find_stock(str(path)),
        lambda path: setups.parse_settings(path.read_text(encoding="utf-8"), path.name),
        procedures.check,
    ],
)
def test_toml_with_a_number_of_thousands_of_digits(tmp_path, read):
    (path := tmp_path / "a.toml").write_text(f"width = {'9' * 5000}", encoding="utf-8")
    with pytest.raises(BadInput, match="TOML"):
        read(path)


def test_a_key_of_an_unknown_algorithm(tmp_path):
    first, *body, last = SigningKey().to_pem().splitlines()
    der = base64.b64decode(b"".join(body)).replace(bytes.fromhex("ce3d0201"), bytes.fromhex("ce3d0209"))
    (tmp_path / key_files.LAPTOP_KEY).write_bytes(b"\n".join((first, base64.b64encode(der), last)))
    with pytest.raises(BadInput, match="damaged"):
        key_files.laptop_key(tmp_path)


@pytest.mark.parametrize(
    "spoilt", [{"serial": []}, {"name": 1}, {"options": 0}, {"adapter": {"device": None}}]
)
def test_an_instrument_s_set_up_with_a_value_of_the_wrong_type(tmp_path, spoilt):
    entry = asdict(PRACTICE_INSTRUMENTS[0].setup) | spoilt
    (path := tmp_path / "instruments.json").write_text(json.dumps([entry]), encoding="utf-8")
    with pytest.raises(BadInput, match="damaged"):
        setups.load(path)


def test_an_odd_pattern_prints_no_warning_of_python_s():
    with warnings.catch_warnings(action="error"):
        assert drivers.driver("text", PRO_3600 | {"pattern": "(?P<value>[+--0-9. ]+)"})


@pytest.mark.parametrize("summary", [7, ["a"], {"a": 1}])
def test_a_signed_attempt_whose_summary_is_no_text_is_not_understood(project, summary):
    do(project, rack := add_rack(project), "identify")
    sound = project.history(rack).records[-1]
    assert understood(sound)
    assert not understood(replace(sound, data={**sound.data, "facts": {"summary": summary}}))


@pytest.mark.parametrize("part", ["rack", "unit", "device", "port"])
def test_a_signed_plan_whose_cable_ends_at_no_text_is_not_understood(project, part):
    sound = project.history(add_rack(project, trunks=1)).records[-1]
    key, cable = sound.data["cables"][0]
    assert understood(sound)
    spoilt = [key, cable | {"b": cable["b"] | {part: []}}]
    assert not understood(replace(sound, data={**sound.data, "cables": [spoilt]}))


@pytest.mark.parametrize("accuracy", ["9" * 40, "NaN"])
def test_a_signed_instrument_with_an_accuracy_that_cannot_be_typed_is_not_understood(project, accuracy):
    sound = next(one for one in project.store.records.of(None) if one.kind == "instrument")
    assert understood(sound)
    assert not understood(replace(sound, data={**sound.data, "accuracy": accuracy}))


def test_a_garbled_time_of_the_last_sync_reads_as_never_until_the_next(cli, project, tmp_path):
    data = ("--data", project.folder)
    cli("sync", tmp_path / "stick", *data)
    project.store.database.sql("UPDATE route SET synced = replace(synced, ':', '#')")
    assert "never" in cli("sync", "--list", *data).out
    assert cli("sync", *data).status == 0
    assert "never" not in cli("sync", "--list", *data).out


@pytest.mark.parametrize("garbled", ["replace(data, ':', ';')", "replace(data, rack, 'R0123456789AB')"])
def test_a_garbled_list_of_racks_names_its_cure(cli, project, garbled):
    add_rack(project)
    project.store.database.sql(f"UPDATE summary SET data = {garbled}")
    data = ("--data", project.folder)
    assert "verify --rebuild" in cli("status", *data).err
    assert "verify --rebuild" in cli("status", "A01", *data).err
    assert [cli(*words, *data).status for words in (["verify"], ["verify", "--rebuild"], ["status"])] == [
        1,
        0,
        0,
    ]


def test_a_wrong_bit_in_the_index_cannot_hide_a_fail(project):
    do(project, rack := add_rack(project), "identify")
    attempts.fail(project, rack, "identify", "Wrong rack")
    entry = f"{rack}attempt".encode() + bytes([project.store.records.last_seq()])
    project.close()
    content = project.store.database.path.read_bytes()
    assert content.count(entry) == 1
    project.store.database.path.write_bytes(content.replace(entry, b"Z" + entry[1:]))
    with Workstation(project.folder) as damaged, pytest.raises(Damaged, match="index"):
        damaged.progress(rack)
    with recover(project.folder, None).project as mended:
        assert state(mended, rack, "identify") == "failed"


def test_a_wrong_bit_that_hides_a_project_s_record_names_its_cure(cli, project):
    rack = add_rack(project)
    # In the index of records, a project-wide entry is a header, the kind and the row's number.
    entry = b"\x04\x00\x1f\x01procedure\x02"
    project.close()
    content = project.store.database.path.read_bytes()
    assert content.count(entry) == 1
    project.store.database.path.write_bytes(content.replace(entry, entry[:-1] + b"\x03"))
    assert "fieldkit recover" in cli("status", "--data", project.folder).err
    assert "fieldkit recover" in cli("verify", "--data", project.folder).out
    with recover(project.folder, None).project as mended:
        assert state(mended, rack, "identify") == "ready"


def test_other_damage_that_stops_a_project_opening_names_its_cure(cli, project):
    sql = project.store.database.sql
    sql("PRAGMA writable_schema = ON")
    # Each value is now read from the next column, so a record's number is its hash.
    columns = "CREATE TABLE record (x, seq, id UNIQUE, rack, kind, body, signature)"
    sql("UPDATE sqlite_master SET sql = ? WHERE name = 'record'", (columns,))
    project.close()
    assert "fieldkit recover" in cli("status", "--data", project.folder).err
    assert "fieldkit recover" in cli("verify", "--data", project.folder).out


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE route SET synced = CAST(x'b1' AS TEXT)",
        "ALTER TABLE route RENAME synced TO sinced",
        "ALTER TABLE chore RENAME digest TO digust",
        "UPDATE place SET data = replace(data, '[[1,', '[[1!')",
        "UPDATE pack SET records = '[[1.5]]'",
        "INSERT INTO preference VALUES ('theme', '{')",
    ],
)
def test_verify_finds_damage_to_this_laptop_s_own_tables(cli, project, tmp_path, damage):
    data = ("--data", project.folder)
    cli("sync", tmp_path / "stick", *data)
    assert cli("verify", *data).status == 0
    project.store.database.sql(damage)
    found = cli("verify", *data)
    assert found.status and "fieldkit recover" in " ".join((found.out + found.err).split())


def test_a_name_that_begins_with_a_tilde_and_no_user(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match="does not exist"):
        dock.code_in("~$sheet.pdf")
    assert cli("status", "--data", "~$data").status == cli("status", "--data", "data").status


def test_a_trace_s_name_with_a_long_run_of_dashes():
    dashes = "-" * 200_000
    assert (fibre_in(f"A{dashes}F03"), end_in(f"B{dashes}C"), end_in(f"B{dashes}to-A")) == (3, "A", "B")
