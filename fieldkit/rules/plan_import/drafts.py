"""The contents of plan files, before comparison with a project. None means an empty cell."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fieldkit.rules.model.own_fields import FieldEdits
from fieldkit.rules.model.plan import End


@dataclass(frozen=True, slots=True)
class Origin:
    """The file, sheet and row that something came from."""

    file: str
    sheet: str = ""
    row: int | None = None

    def __str__(self) -> str:
        parts = (self.file, self.sheet and f"sheet {self.sheet}", self.row and f"row {self.row}")
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True, slots=True)
class Notice:
    """A message about a row."""

    origin: Origin
    message: str
    # Warnings of one topic differ only in the name of what they are about, and fold into one.
    topic: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}" if self.origin.file else self.message


@dataclass(frozen=True, slots=True)
class Address:
    """A rack as a file names it. A name need only be unique within its room."""

    rack: str
    site: str = ""
    room: str = ""
    cabinet: str = ""  # where `rack` is room and cabinet in one, such as dh4:031, the cabinet alone


@dataclass(frozen=True, slots=True)
class RackDraft:
    """A row of a rack list."""

    origin: Origin
    address: Address
    figures: dict[str, str | None]
    own_fields: FieldEdits = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class DeviceDraft:
    """A row of a device list."""

    origin: Origin
    address: Address
    name: str
    values: dict[str, str | None]  # fields of Device
    own_fields: FieldEdits = field(default_factory=dict)


class EndDraft(NamedTuple):
    """One end of a cable, as a file gives it."""

    address: Address
    unit: str = ""
    device: str = ""
    port: str = ""

    def at(self, rack: str) -> End:
        return End(rack, self.unit, self.device, self.port)


@dataclass(slots=True)  # not frozen, which is slow to make by the hundred thousand
class CableDraft:
    """A row of a cable list."""

    origin: Origin
    a: EndDraft
    b: EndDraft
    moves: dict[str, EndDraft | None]  # new_a and new_b, with only the parts that the row gives
    values: dict[str, Any]  # other fields of Cable
    id: str = ""  # a permanent ID, in a plan that fieldkit wrote
    own_fields: FieldEdits = field(default_factory=dict)
    discovered_as: str = ""  # of a link in a dump of the fabric: its label, unless the plan has the cable


@dataclass
class Notices:
    """The skipped rows, warnings and errors of an import."""

    skipped: list[Notice] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    errors: list[Notice] = field(default_factory=list)


@dataclass
class Drafts(Notices):
    """All the rows that were read from plan files."""

    racks: list[RackDraft] = field(default_factory=list)
    devices: list[DeviceDraft] = field(default_factory=list)
    cables: list[CableDraft] = field(default_factory=list)
