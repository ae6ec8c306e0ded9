"""The invitation: a ZIP file with the key and the packs that a laptop needs to join a project."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, atomic
from fieldkit.rules.records.record import canonical
from fieldkit.rules.records.signing import SigningKey
from fieldkit.sync import pack
from fieldkit.sync.pack import BadPack, Pack, PackHeader, Versioned

FORMAT = 1
MAX_BYTES = 4_000 * MB
_COVER = "invitation.json"


class _Cover(Versioned):
    project: str
    name: str
    practice: bool
    key: str
    packs: list[str]


def write(path: Path, header: PackHeader, key: SigningKey, packs: Iterable[bytes]) -> None:
    """Write an invitation file."""
    with atomic(path, private=True) as file, zipfile.ZipFile(file, "w") as archive:
        names = []
        for number, content in enumerate(packs, 1):
            names.append(f"{number:08}-{pack.digest(content)}.pack")
            archive.writestr(zipfile.ZipInfo(names[-1]), content)
        cover = {
            "fieldkit": "invitation",
            "format": FORMAT,
            "project": header.project,
            "name": header.name,
            "practice": header.practice,
            "key": key.to_pem().decode(),
            "packs": names,
        }
        archive.writestr(zipfile.ZipInfo(_COVER), canonical(cover))


class Invitation:
    """An invitation file, opened for reading."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as archive:
            content = _member(archive, _COVER)
            if Versioned.model_validate_json(content).format > FORMAT:
                raise BadInput(f"A newer fieldkit wrote {path}. Update this laptop.")
            cover = _Cover.model_validate_json(content)
            self.header = PackHeader(cover.project, cover.name, cover.practice)
            self.key = SigningKey.from_pem(cover.key.encode())
            self.names = list(dict.fromkeys(cover.packs))

    def check(self) -> None:
        """Find damage anywhere in the file before any of it is used."""
        with self._opened() as archive:
            for name in self.names:
                if pack.digest(_member(archive, name)) != pack.digest_in(name):
                    raise ValueError(name)

    def packs(self) -> Iterator[Pack]:
        """Yield the packs in order: project-wide records, then the racks', parents first."""
        with self._opened() as archive:
            for name in self.names:
                yield pack.decode(_member(archive, name), name, self.header)

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            if not self.path.is_file():
                raise BadInput(f"{self.path} is not a file. Name the invitation that the supervisor made.")
            if self.path.stat().st_size > MAX_BYTES:
                raise BadInput(f"{self.path} is over the limit of {MAX_BYTES // MB:,} MB for an invitation.")
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except PermissionError as error:
            raise BadInput(f"Cannot read {self.path}: {error.strerror}.") from error
        except (
            BadPack,
            zipfile.BadZipFile,
            zlib.error,
            OSError,
            EOFError,
            ValueError,
            KeyError,
            TypeError,
            RuntimeError,
        ) as error:
            raise BadInput(
                f"{self.path} is cut off, damaged or not an invitation. Copy it again, or ask for a new one."
            ) from error


def is_one(path: Path) -> bool:
    """Whether a file is a readable invitation."""
    try:
        Invitation(path)
    except BadInput:
        return False
    return True


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # We store members as they are, so nothing here can be larger than it says.
    if member.compress_type != zipfile.ZIP_STORED or member.file_size > pack.MAX_BYTES:
        raise ValueError(name)
    with archive.open(member) as file:
        return file.read(pack.MAX_BYTES)
