import re
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from fieldkit.rules.records.signing import SigningKey
from fieldkit.writers.pdf import pades

KEY = SigningKey()


def plain_pdf():
    canvas = Canvas(BytesIO(), pageCompression=0)
    canvas.drawString(100, 700, "Dropped 0.020 bar")
    return canvas.getpdfdata()


@pytest.fixture(scope="module")
def signed():
    return pades.sign(plain_pdf(), KEY, "Süpervisor <b>Иванова", "Moved", {"records.gz": b"the records"})


def test_a_signed_pdf_gives_back_its_key_and_files(signed):
    assert pades.open_signed(signed) == pades.Opened("", KEY.public, {"records.gz": b"the records"}, "Moved")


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
    for changed in (signed + b"\n", signed + b"% a remark\n"):
        assert pades.open_signed(changed).problem


def test_a_removed_signature_is_found(signed):
    assert "no signature" in pades.open_signed(signed[: len(plain_pdf())]).problem


def test_a_byte_in_the_signatures_padding_is_found(signed):
    at = re.search(rb"0{40}>", signed).start()
    assert "tampered" in pades.open_signed(signed[:at] + b"1" + signed[at + 1 :]).problem


@settings(max_examples=60)
@given(place=st.floats(0, 1, exclude_max=True), bits=st.integers(1, 255))
def test_no_changed_byte_passes(signed, place, bits):
    changed, at = bytearray(signed), int(place * len(signed))
    changed[at] ^= bits
    opened = pades.open_signed(bytes(changed))
    # A signature does not cover its own wrapping, where the signer's name matches in either letter case.
    wrapping = range(*re.search(rb"/Contents <\w+>", signed).span())
    assert opened.problem or (at in wrapping and opened == pades.open_signed(signed))
