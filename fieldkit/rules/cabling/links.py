"""The links that a dump of the fabric shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from fieldkit.common.numbers import plain

# InfiniBand's nominal Gb/s for each lane, which is how ibstat and rack types count.
LANE_GBPS = {
    "SDR": Decimal("2.5"), "DDR": Decimal(5), "QDR": Decimal(10), "FDR10": Decimal(10), "FDR": Decimal(14),
    "EDR": Decimal(25), "HDR": Decimal(50), "NDR": Decimal(100), "XDR": Decimal(200),
}  # fmt: skip


class Role(StrEnum):
    """What a port belongs to, which decides how it is spelt and whether its device's ports are all listed."""

    SWITCH = "switch"  # InfiniBand
    ADAPTER = "adapter"  # InfiniBand, named as "mlx5_0/1", or by its number alone
    NAMED = "named"  # an adapter's port that has the plan's own spelling, since its GUID is known
    TABLE = "table"  # LLDP: the switch whose table it is
    HOST = "host"  # LLDP: the host that ran lldpcli
    NEIGHBOUR = "neighbour"  # LLDP: the far end


class LinkEnd(NamedTuple):
    """One end of a link. The device is empty where the dump does not name it."""

    role: Role
    device: str
    name: str
    guid: str = ""  # the port's GUID or MAC, in bare hexadecimal digits
    node_guid: str = ""  # its adapter's, where that differs

    def __str__(self) -> str:
        device = self.device or ("an unnamed device" + (f" (0x{self.guid})" if self.guid else ""))
        return f"{device} {port_words(self.name)}".rstrip()


class FabricLink(NamedTuple):
    a: LinkEnd
    b: LinkEnd
    lanes: int = 0  # 0 where the tool gives no rate
    speed: str = ""

    @property
    def gbps(self) -> Decimal:
        return self.lanes * LANE_GBPS[self.speed] if self.lanes else Decimal(0)

    @property
    def rate(self) -> str:
        return f"{self.lanes}x{self.speed} ({plain(self.gbps)} Gb/s)"

    def to_data(self) -> list[Any]:
        return [list(map(str, self.a)), list(map(str, self.b)), *self[2:]]

    @classmethod
    def from_data(cls, data: Sequence[Any]) -> "FabricLink":
        a, b = (LinkEnd(Role(end[0]), *map(str, end[1:])) for end in data[:2])
        return cls(a, b, int(data[2]), str(data[3]))


@dataclass
class Dump:
    """One run of one tool."""

    tool: str
    links: list[FabricLink]
    doubts: list[str] = field(default_factory=list)  # any one means that it is not whole
    time: int | None = None  # by the clock of the host that ran it
    file: str = ""
    rows: Sequence[str] = ()  # its own ports in order, only if nothing shows that it ran to its end


def port_words(name: str) -> str:
    return f"port {name}" if name[:1].isdigit() else name


def ends(links: Iterable[FabricLink]) -> Iterable[LinkEnd]:
    return (port for link in links for port in link[:2])
