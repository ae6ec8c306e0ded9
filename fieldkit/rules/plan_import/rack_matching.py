"""Which rack a file means by a name."""

from collections.abc import Iterable

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.common.user_input import MAX_TEXT
from fieldkit.rules.model.plan import bare
from fieldkit.rules.plan_import.drafts import Address
from fieldkit.rules.plan_import.planner import Planner
from fieldkit.rules.records.ids import fold, rack_id


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))[:MAX_TEXT].strip()


def distinct_names(addresses: Iterable[Address]) -> dict[Address, str]:
    """Give each address a unique rack name, adding the site or room where names clash."""
    same_name: dict[str, list[Address]] = {}
    for address in dict.fromkeys(addresses):
        same_name.setdefault(fold(address.rack), []).append(address)
    names = {}
    for group in same_name.values():
        sites = len({fold(one.site) for one in group if one.site}) > 1
        rooms = len({fold(one.room) for one in group if one.room}) > 1
        for one in group:
            names[one] = _joined(one.site if sites else "", one.room if rooms else "", one.rack)
    return names


class RackFinder:
    """Looks up racks by a file's name for them. Make a new one after adding racks."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._found: dict[Address, str | None] = {}
        self._by_last_word: dict[str, list[str]] = {}
        self._suffixed: dict[str, list[str]] = {}
        for key, name in planner.names.items():
            self._by_last_word.setdefault(fold(name).rpartition(" ")[2], []).append(key)
            if bare(name) != name and not planner.figure(key, "type"):
                self._suffixed.setdefault(fold(bare(name)), []).append(key)

    def listed(self, name: str, address: Address) -> str | None:
        """The rack that a row of a rack list refers to."""
        return self._exactly(address if name == address.rack else Address(name))

    def suffixed(self, name: str) -> str | None:
        """The rack that a cable list added earlier, under this name with NetBox's suffix."""
        suffixed = self._suffixed.get(fold(name), ())
        return suffixed[0] if len(suffixed) == 1 else None

    def find(self, address: Address) -> str | None:
        """The rack that a device or a cable refers to."""
        if address not in self._found:
            short = Address(bare(address.rack), address.site, address.room)
            found = self._exactly(address) or self._exactly(short) or self._cabinet(address)
            if not found and len(rivals := self._same_name(short.rack)) > 1 and not address.room:
                raise BadInput(
                    f"Rack {address.rack} could be {some(rivals)}. Use that name, or add its location."
                )
            self._found[address] = found
        return self._found[address]

    def _exactly(self, address: Address) -> str | None:
        planner, (site, room, rack) = self._planner, (address.site, address.room, address.rack)
        names = (_joined(site, room, rack), _joined(room, rack), _joined(site, rack), rack, f"{room}:{rack}")
        for name in names:
            if found := planner.find(name):
                return found
        renamed = rack_id(planner.project, rack)
        return renamed if renamed in planner.names else None

    def _cabinet(self, address: Address) -> str | None:
        """The rack that a rack list calls 031, for a cutsheet's dh4:031, unless it is in another room."""
        if not address.cabinet:
            return None
        found = self._exactly(Address(address.cabinet, address.site, address.room))
        if not (found := found or self._planner.find(address.room + address.cabinet)):
            return None
        site = fold(self._planner.figure(found, "site"))
        return found if not site or f" {fold(address.room)} " in f" {site} " else None

    def _same_name(self, name: str) -> list[str]:
        planner, tail = self._planner, " " + fold(name)
        keys = self._by_last_word.get(tail.rpartition(" ")[2], ())
        return [
            planner.names[key]
            for key in keys
            if (whole := fold(planner.names[key])).endswith(tail)
            and whole.removesuffix(tail) in fold(planner.figure(key, "site"))
        ]


class DeviceRacks:
    """The rack that each device is in, for cable lists that name only devices."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._racks: dict[str, dict[str, str]] = {}
        for device, rack in pairs:
            if device and rack:
                self._racks.setdefault(fold(device), {}).setdefault(fold(rack), rack)

    def rack_of(self, device: str) -> str:
        """A device's rack. Empty if several racks have a device of that name."""
        racks = self._racks.get(fold(device)) or self._racks.get(fold(bare(device)), {})
        return next(iter(racks.values())) if len(racks) == 1 else ""
