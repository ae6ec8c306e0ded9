"""What a record says of a photo. The bytes are an attachment, of this record or of an earlier note."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Photo:
    name: str
    sha256: str
    marks: tuple[str, ...] = ()  # what stays the same when the file is saved again
    labels: tuple[str, ...] = ()  # the IDs of the racks and cables whose labels it shows
    taken: str = ""  # by the camera's clock, which decides nothing

    @property
    def identities(self) -> tuple[str, ...]:
        """Two photos that share any of these are the same photo."""
        return (self.sha256, *self.marks)

    @property
    def tags(self) -> list[str]:
        return [f"photo:{identity}" for identity in self.identities]

    def to_data(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value}


def photos_in(data: Mapping[str, Any]) -> list[Photo]:
    """The photos that a note or an attempt names. A list of the wrong shape names none."""
    try:
        return [
            Photo(
                str(one["name"]),
                str(one["sha256"]),
                tuple(map(str, one.get("marks", ()))),
                tuple(map(str, one.get("labels", ()))),
                str(one.get("taken", "")),
            )
            for one in data.get("photos", ())
        ]
    except (KeyError, TypeError, AttributeError):
        return []
