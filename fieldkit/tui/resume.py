"""Where the technician was, so that the app comes back there after a crash."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

_FILE = "place.json"


@dataclass(frozen=True)
class ResumePoint:
    """The rack and step that were open, and the answers typed so far."""

    rack: str = ""
    step: str = ""  # "" on the rack list
    draft: dict[str, str] = field(default_factory=dict)  # answers typed but not yet recorded

    def keep(self, folder: Path) -> None:
        # It is no record: not worth a flush to disk on every key, nor an error when the disk is full.
        with suppress(OSError):
            partial = folder / f".{_FILE}"
            partial.write_text(json.dumps(asdict(self)), encoding="utf-8")
            partial.replace(folder / _FILE)

    @classmethod
    def kept(cls, folder: Path) -> "ResumePoint":
        try:
            data = json.loads((folder / _FILE).read_bytes())
            return cls(str(data["rack"]), str(data["step"]), {k: str(v) for k, v in data["draft"].items()})
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return cls()
