import gzip
import json
import shutil
from hashlib import sha256
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from fieldkit.actions.outputs import signoff
from fieldkit.actions.verify import documents
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine import history
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.signing import SigningKey, fingerprint
from fieldkit.writers.asbuilt import manifest
from fieldkit.writers.asbuilt import records as ancestry
from fieldkit.writers.pdf import pades
from tests.support import _template, supervisor
from tests.writers.racks import ODD

KEY = _template(True)[1]
TRUSTED = [fingerprint(KEY.public)]


@pytest.fixture
def verify(tmp_path):
    def run(content, trust=()):
        (tmp_path / "signoff.pdf").write_bytes(content)
        return documents.verify_pdf(tmp_path / "signoff.pdf", trust)

    return run


def unsigned(pdf):
    return pdf[: pdf.index(b"%%EOF") + 6]


def resigned(pdf, change=lambda records: records, key=KEY):
    opened = pades.open_signed(pdf)
    records = change(opened.files[ancestry.NAME])
    return pades.sign(
        unsigned(pdf), key, "Supervisor", opened.reason, {ancestry.NAME: records} if records else {}
    )


def test_identity_is_proved_only_with_trust(pdfs, verify):
    alone = verify(pdfs[ODD])
    assert (alone.ok, alone.facts["rack"], alone.facts["trusted"]) == (True, ODD, False)
    assert (alone.facts["fingerprint"], alone.facts["exceptions"]) == (TRUSTED[0], 8)
    assert "proved only with --trust" in " ".join(alone.notes)
    assert "clocks" in " ".join(alone.notes)
    assert verify(pdfs[ODD], [TRUSTED[0].lower().replace("-", " ")]).facts["trusted"]
    assert "not the trusted one" in verify(pdfs[ODD], [fingerprint(SigningKey().public)]).problems[0]
    with pytest.raises(BadInput, match="whole fingerprint"):
        verify(pdfs[ODD], [TRUSTED[0][:9]])


def appended(pdf):
    writer = IncrementalPdfFileWriter(BytesIO(pdf))
    writer.add_stream_to_page(0, writer.add_object(generic.StreamObject(stream_data=b"0 0 99 99 re f")))
    writer.write(updated := BytesIO())
    return updated.getvalue()


def in_records(change):
    return lambda pdf: resigned(pdf, lambda records: gzip.compress(change(gzip.decompress(records))))


def without_the_leak(text):
    return b"".join(line for line in text.splitlines(keepends=True) if b"had dropped" not in line)


@pytest.mark.parametrize(
    ("tamper", "problem"),
    [
        (lambda pdf: pdf[:2000] + bytes([pdf[2000] ^ 1]) + pdf[2001:], "changed after it was signed"),
        (appended, "added to the PDF after"),
        (unsigned, "no signature"),
        (lambda pdf: pdf[: len(pdf) // 2], "damaged"),
        (lambda pdf: resigned(pdf, lambda records: None), "one attachment"),
        (lambda pdf: resigned(pdf, lambda records: records[:-9]), "cut off"),
        (lambda pdf: resigned(pdf, key=SigningKey()), "by the key that signed the PDF"),
        (in_records(lambda text: text.replace(b'"0.820"', b'"0.720"')), "bad signature"),
        (in_records(without_the_leak), "is missing"),
    ],
)
def test_tampering_is_rejected(pdfs, verify, tamper, problem):
    assert problem in verify(tamper(pdfs[ODD])).problems[0]


def test_another_racks_records_are_rejected_even_from_the_same_signer(pdfs, verify):
    assert verify(resigned(pdfs[ODD])).ok
    clean = pades.open_signed(pdfs["A01"]).files[ancestry.NAME]
    assert "another sign-off" in verify(resigned(pdfs[ODD], lambda records: clean)).problems[0]


def test_a_pass_that_its_readings_do_not_bear_out_is_found(ready, verify, monkeypatch):
    rack = ready.rack(ODD)
    failed = ready.progress(rack)["level"].attempts[0]
    with monkeypatch.context() as doctored:  # a copy of fieldkit that takes its own word
        doctored.setattr(history, "judge_stored", lambda *_: Judgement.of())
        ready.append(rack, RecordKind.ATTEMPT, {**failed.record.data, "verdict": "pass"})
        signoff.sign(ready, [rack], supervisor(ready))
        pdf = signoff.make_report(ready, rack).content
    (problem,) = verify(pdf, TRUSTED).problems
    assert "A pass of level does not follow from its readings. 3.10 mm" in problem


def test_records_that_inflate_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(ancestry, "MAX_BYTES", 1000)
    with pytest.raises(BadInput, match="over the limit"):
        ancestry.decode(gzip.compress(bytes(10**6)))


@settings(max_examples=60)
@given(
    body=st.binary(max_size=40) | st.recursive(st.none() | st.integers(), st.lists).map(str).map(str.encode)
)
def test_any_records_give_a_clear_error(body):
    for content in (body, gzip.compress(body), gzip.compress(b'{"signature":"00","record":%s}\n' % body)):
        with pytest.raises(BadInput):
            ancestry.progress_of(ancestry.decode(content))


@pytest.fixture
def pack(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "pack")


def test_a_pack_verifies_with_no_project(pack):
    (pack / ".DS_Store").write_bytes(b"left by a file manager")
    assert documents.is_export(pack)
    findings = documents.verify_export(pack / "manifest.json", TRUSTED)
    assert (findings.problems, findings.facts["signed"], findings.facts["trusted"]) == ([], 2, True)
    assert (
        "not the trusted one" in documents.verify_export(pack, [fingerprint(SigningKey().public)]).problems[0]
    )


@pytest.mark.parametrize(
    ("tamper", "problem"),
    [
        (lambda pack, traces: traces[0].unlink(), "is missing"),
        (lambda pack, traces: shutil.copy(traces[0], traces[1]), "changed or swapped"),
        (lambda pack, traces: (pack / "extra.pdf").write_bytes(b"x"), "not in the manifest"),
        (lambda pack, traces: (pack / "PRACTICE-fibres.csv").write_bytes(b"x"), "changed or swapped"),
        (lambda pack, traces: (pack / "manifest.sig").unlink(), "manifest.sig is missing"),
        (lambda pack, traces: (pack / "manifest.json").write_bytes(b"[]"), "damaged"),
    ],
)
def test_a_changed_pack_is_rejected(pack, tamper, problem):
    tamper(pack, sorted(pack.rglob("*.sor")))
    assert problem in documents.verify_export(pack).problems[0]


class WholeManifest(manifest.Head):
    racks: list[manifest.Rack]
    summaries: dict[str, str]


def test_a_manifest_made_to_fit_is_rejected(pack, signed):
    listed = WholeManifest.model_validate_json((pack / "manifest.json").read_bytes())
    name = next(name for name in listed.racks[0].files if name.endswith(".sor"))
    (pack / name).write_bytes(b"a better trace")
    listed.racks[0].files[name] = sha256(b"a better trace").hexdigest()
    (pack / "manifest.json").write_text(json.dumps(listed.model_dump()), encoding="utf-8")
    assert "changed after it was signed" in documents.verify_export(pack).problems[0]
    for key, problem in (
        (SigningKey(), "not signed by a laptop of its project"),
        (signed.key, "not the one that its record"),
    ):
        with (pack / "manifest.json").open("wb") as file:
            writer = manifest.Writer(file, manifest.Head(**{**dict(listed), "key": key.public}))
            for rack in listed.racks:
                writer.add(rack)
            (pack / "manifest.sig").write_bytes(writer.sign(listed.summaries, key))
        assert problem in documents.verify_export(pack).problems[0]


@settings(max_examples=30)
@given(place=st.floats(0, 1, exclude_max=True), bits=st.integers(1, 255))
def test_no_changed_byte_of_a_manifest_passes(exported, place, bits):
    content = bytearray((exported / "manifest.json").read_bytes())
    content[int(place * len(content))] ^= bits
    with pytest.raises(BadInput):
        manifest.Manifest(lambda: [bytes(content)], (exported / "manifest.sig").read_bytes())
