import gzip
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.sync import invitation, pack
from fieldkit.sync.pack import BadPack, PackFault, PackHeader

KEY = SigningKey()
HEADER = PackHeader("p1", "Hall B", False)


def note(text, project="p1"):
    time = datetime(2030, 1, 1, tzinfo=UTC)
    fields = {"rack": "R1", "kind": "note", "data": {"text": text}, "person": "Technician", "parents": []}
    return Record.make(KEY, project=project, time=time, **fields)


RECORDS = [note("one\nand a line break\u2028"), note("два")]
GOOD = pack.encode(HEADER, RECORDS)
TEXT = gzip.decompress(GOOD)


def fault_of(content, name=None):
    with pytest.raises(BadPack) as caught:
        pack.decode(content, name, HEADER)
    return caught.value.fault


def test_a_pack_reads_back():
    header = replace(HEADER, files=("a" * 64,), damaged=("b" * 64,), replaces=("c" * 64,))
    content = pack.encode(header, RECORDS)
    read = pack.decode(content, f"packs/000000/00000001-{pack.digest(content)}.pack", HEADER)
    assert read.header == header
    assert [(r.id, r.signature) for r in read.records] == [(r.id, r.signature) for r in RECORDS]


def test_a_pack_cut_at_any_byte_is_cut_off():
    assert {fault_of(GOOD[:length]) for length in range(len(GOOD))} == {PackFault.CUT_OFF}


def test_no_changed_byte_gets_through():
    name = f"{pack.digest(GOOD)}.pack"
    for at in range(len(GOOD)):
        assert fault_of(GOOD[:at] + bytes([GOOD[at] ^ 1]) + GOOD[at + 1 :], name) in pack.DAMAGE


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (gzip.compress(TEXT.replace(b"Technician", b"Supervisor")), PackFault.ALTERED),
        (gzip.compress(TEXT.rsplit(b"\n", 2)[0] + b"\n"), PackFault.ALTERED),
        (GOOD + b"more", PackFault.ALTERED),
        (gzip.compress(b"[" * 100_000), PackFault.ALTERED),
        (gzip.compress(TEXT.replace(b'"files":[]', b'"files":["../x"]')), PackFault.ALTERED),
        (gzip.compress(bytes(pack.MAX_BYTES + 1), 1), PackFault.OVERSIZED),
        (gzip.compress(b"\n" * 1_000_000), PackFault.OVERSIZED),
        (gzip.compress(TEXT.replace(b'"format":1', b'"format":2', 1)), PackFault.NEWER),
        (pack.encode(replace(HEADER, project="p2")), PackFault.FOREIGN),
        (pack.encode(HEADER, [note("smuggled", "p2")]), PackFault.FOREIGN),
        (pack.encode(replace(HEADER, project="p2", practice=True)), PackFault.PRACTICE),
    ],
    ids=lambda value: value if isinstance(value, PackFault) else "",
)
def test_each_fault_is_named(content, fault):
    assert fault_of(content) == fault


@given(st.integers(0, len(TEXT) - 1), st.integers(0, 8), st.binary(max_size=4))
def test_an_edited_pack_never_yields_another_record(at, length, insert):
    try:
        records = pack.decode(gzip.compress(TEXT[:at] + insert + TEXT[at + length :]), None, HEADER).records
    except BadPack:
        return
    assert [record.id for record in records] == [record.id for record in RECORDS]


def test_an_invitation_reads_back_and_a_damaged_one_is_named(tmp_path):
    path = tmp_path / "crew.invite"
    invitation.write(path, HEADER, KEY, [GOOD])
    read = invitation.Invitation(path)
    assert (read.header, read.key.public) == (HEADER, KEY.public)
    assert [len(each.records) for each in read.packs()] == [2]
    whole = path.read_bytes()
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("invitation.json", bytes(1_000_000))
    for damaged in (b"", whole[:-30], whole.replace(GOOD, GOOD[::-1]), (tmp_path / "bomb").read_bytes()):
        path.write_bytes(damaged)
        with pytest.raises(BadInput, match="cut off, damaged or not an invitation"):
            list(invitation.Invitation(path).packs())
