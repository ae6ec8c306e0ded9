"""`verify` on a pack as a customer has it: zipped, and with what their programs left in it."""

import shutil
import struct
import unicodedata
import zipfile

import pypdfium2
import pytest

from fieldkit.writers.pdf import pades
from tests.writers.zips import STRAYS, files_of, zipped


@pytest.fixture(scope="module")
def files(exported):
    return files_of(exported)


def test_strays_are_named_and_fail_nothing(cli, exported, tmp_path):
    pack = shutil.copytree(exported, tmp_path / "pack")
    for name in STRAYS:
        (pack / name).write_bytes(b"left behind")
    answer = cli("verify", pack, "--json")
    assert (answer.status, answer.json["facts"]["stray"]) == (0, sorted(STRAYS))
    assert all(name in answer.json["notes"][0] for name in STRAYS)


def test_a_zip_as_macos_makes_it_verifies(cli, files, tmp_path):
    named = {unicodedata.normalize("NFD", f"Hall B/{name}"): content for name, content in files.items()}
    path = zipped(tmp_path / "pack.zip", named | {"__MACOSX/Hall B/._summary.pdf": b"fork"}, utf8_flag=False)
    facts = cli("verify", path, "--json").json["facts"]
    assert (facts["signed"], facts["stray"]) == (2, ["__MACOSX/Hall B/._summary.pdf"])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"p\\summary.pdf": b"%PDF better"}, "summary.pdf was changed"),
        ({"p\\summary.pdf": None}, "summary.pdf is missing"),
        ({"p\\racks\\~$x\\A01.pdf": b"x"}, "not in the manifest"),
        ({"other\\manifest.json": b"{}"}, "outside the pack"),
        ({"p\\manifest.sig": None}, "manifest.sig is missing"),
    ],
)
def test_a_changed_zip_fails(cli, files, tmp_path, change, problem):
    named = {f"p/{name}".replace("/", "\\"): content for name, content in files.items()} | change
    answer = cli("verify", zipped(tmp_path / "pack.zip", named), "--json")
    assert answer.status == 1 and problem in answer.json["problems"][0]


def test_a_file_is_known_by_the_name_that_it_unpacks_to(cli, files, tmp_path):
    path = zipped(tmp_path / "pack.zip", files)
    with zipfile.ZipFile(path, "a") as archive:
        entry = zipfile.ZipInfo("Thumbs.db")
        entry.extra = struct.pack("<HHBI", 0x7075, 16, 1, 0) + b"summary.pdf"
        archive.writestr(entry, b"%PDF better")
    assert "holds summary.pdf twice" in cli("verify", path, "--json").json["error"]


def test_a_zip_that_cannot_be_read_says_why(cli, files, tmp_path):
    def error(path):
        answer = cli("verify", path, "--json")
        assert answer.status == 2
        return answer.json["error"]

    whole = zipped(path := tmp_path / "pack.zip", {"manifest.json": b"{}"}).read_bytes()
    path.write_bytes(whole[:-30])
    assert "cut off" in error(path)
    at = whole.index(b"PK\1\2") + 24
    path.write_bytes(whole[:at] + struct.pack("<I", 2**31) + whole[at + 4 :])
    assert "100 times its size" in error(path)
    assert "no manifest.json" in error(zipped(path, {"summary.pdf": files["summary.pdf"]}))
    assert "unusually compressed" in error(zipped(path, {"manifest.json": b"{}"}, zipfile.ZIP_BZIP2))


def test_viewers_get_an_attachment_name_that_acrobat_saves(pdfs):
    with pypdfium2.PdfDocument(pdfs["A01"]) as document:
        attachment = document.get_attachment(0)
        name, content = attachment.get_name(), bytes(attachment.get_data())
    assert name == "records.jsonl.gzip" and b"/F (records\\056jsonl\\056gz)" not in pdfs["A01"]
    assert pades.open_signed(pdfs["A01"]).files == {"records.jsonl.gz": content}  # as release 0.1 needs it
