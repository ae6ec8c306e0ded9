"""A file to attach to a record."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, read_limited

MAX_FILE_BYTES = 100 * MB


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes
    mark: str = ""  # identifies the measurement, if saving it again can change the file's bytes

    @classmethod
    def read(cls, path: Path) -> "Attachment":
        content = read_limited(path, MAX_FILE_BYTES)
        if not content:
            raise BadInput(f"{path} is empty. Check that it was copied whole.")
        return cls(path.name, content)

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    def to_data(self) -> dict[str, Any]:
        data = {"sha256": self.sha256, "name": self.name, "size": len(self.content)}
        return data | ({"mark": self.mark} if self.mark else {})
