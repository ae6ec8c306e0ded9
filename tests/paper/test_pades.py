import re
import shutil
import subprocess
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from reportlab.pdfgen.canvas import Canvas

from fieldkit.paper import pades
from fieldkit.rules.keys import Key

KEY = Key()


def plain_pdf():
    canvas = Canvas(BytesIO(), pageCompression=0)
    canvas.drawString(100, 700, "Dropped 0.020 bar")
    return canvas.getpdfdata()


@pytest.fixture(scope="module")
def signed():
    return pades.sign(plain_pdf(), KEY, "Süpervisor <b>Иванова", "Moved", {"records.gz": b"the records"})


def test_a_signed_pdf_gives_back_its_key_and_files(signed):
    assert pades.open_signed(signed) == pades.Opened("", KEY.public, {"records.gz": b"the records"}, "Moved")


@pytest.mark.skipif(not shutil.which("pdfsig"), reason="poppler is not installed")
def test_poppler_finds_the_signature_valid(signed, tmp_path):
    (tmp_path / "signed.pdf").write_bytes(signed)
    said = subprocess.run(
        ["pdfsig", "-nocert", tmp_path / "signed.pdf"], capture_output=True, text=True
    ).stdout
    assert "Signature is Valid" in said
    assert "Total document signed" in said
    assert "ETSI.CAdES.detached" in said


def test_the_certificate_is_the_same_every_time():
    assert pades.certificate(KEY, "Supervisor") == pades.certificate(KEY, "Supervisor")


async def test_signing_works_inside_an_event_loop():
    assert not pades.open_signed(pades.sign(plain_pdf(), KEY, "Ж" * 200, "Moved", {})).problem


@pytest.mark.parametrize(("old", "new"), [(b"0.020", b"0.002"), (b"the records", b"the recordz")])
def test_an_edit_is_found(signed, old, new):
    opened = pades.open_signed(signed.replace(old, new))
    assert "changed after it was signed" in opened.problem
    assert not opened.files


def test_appended_content_is_found(signed):
    writer = IncrementalPdfFileWriter(BytesIO(signed))
    writer.add_stream_to_page(0, writer.add_object(generic.StreamObject(stream_data=b"0 0 99 99 re f")))
    writer.write(updated := BytesIO())
    for changed in (updated.getvalue(), signed + b"\n", signed + b"% a remark\n"):
        assert pades.open_signed(changed).problem


def test_a_removed_signature_is_found(signed):
    assert "no signature" in pades.open_signed(signed[: len(plain_pdf())]).problem


def test_a_byte_in_the_signatures_padding_is_found(signed):
    at = re.search(rb"0{40}>", signed).start()
    assert "tampered" in pades.open_signed(signed[:at] + b"1" + signed[at + 1 :]).problem


@settings(max_examples=60)
@given(place=st.floats(0, 1, exclude_max=True), bits=st.integers(1, 255))
def test_no_changed_byte_passes(signed, place, bits):
    changed = bytearray(signed)
    changed[int(place * len(signed))] ^= bits
    assert pades.open_signed(bytes(changed)).problem
