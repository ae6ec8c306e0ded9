import gzip
import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.readers.archives import ArchiveFile, Bounds, read_bundle

FILES = {"a.sor": b"one" * 300, "deep/b.sor": b"two" * 300}
LITTER = {".DS_Store": b"x", "__MACOSX/._a.sor": b"x", "deep/Thumbs.db": b"x"}
FORMS = ["folder", "zip", "tar", "tar.gz", "tar.bz2", "tar.xz"]


def bundle(folder, form, files):
    path = folder / f"rack.{form}"
    if form == "folder":
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    elif form == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    else:
        with tarfile.open(path, f"w:{form[4:]}") as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_files_without_the_litter(tmp_path, form):
    path = bundle(tmp_path, form, FILES | LITTER | {"notes.txt": b"x"})
    found = read_bundle(path, wanted=lambda name: not name.endswith(".txt"))
    assert found == [ArchiveFile(*file) for file in FILES.items()]


def test_a_single_file_is_read_and_decompressed(tmp_path):
    (tmp_path / "a.log").write_bytes(b"text")
    (tmp_path / "a.log.gz").write_bytes(gzip.compress(b"text"))
    assert (
        read_bundle(tmp_path / "a.log")
        == read_bundle(tmp_path / "a.log.gz")
        == [ArchiveFile("a.log", b"text")]
    )
    with pytest.raises(BadInput, match="limit"):
        read_bundle(tmp_path / "a.log.gz", Bounds(file_bytes=3))
    with pytest.raises(BadInput, match="does not exist"):
        read_bundle(tmp_path / "absent")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("bounds", [Bounds(files=1), Bounds(file_bytes=899), Bounds(total_bytes=1799)])
def test_each_limit_holds(tmp_path, form, bounds):
    with pytest.raises(BadInput, match="more than"):
        read_bundle(bundle(tmp_path, form, FILES), bounds)


@given(st.sampled_from(["zip", "tar", "tar.gz", "tar.xz"]), st.floats(0.3, 0.99), st.booleans())
def test_a_damaged_archive_is_refused_or_whole(tmp_path, form, share, cut):
    path = bundle(tmp_path, form, FILES)
    content = path.read_bytes()
    at = int(len(content.rstrip(b"\0")) * share)
    # A plain tar has no checksum over its files' contents, so only a cut shows.
    rest = b"" if cut or form == "tar" else bytes([content[at] ^ 0x55]) + content[at + 1 :]
    path.write_bytes(content[:at] + rest)
    try:
        found = read_bundle(path)
    except BadInput:
        return
    assert [member.content for member in found] == list(FILES.values())
