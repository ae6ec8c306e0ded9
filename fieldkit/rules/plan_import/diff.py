"""What plan files would change in a project."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.common.user_input import MAX_TEXT
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.own_fields import OF_RACK, merged
from fieldkit.rules.model.plan import Cable, CableKind, Device, End, owner_key
from fieldkit.rules.plan_import.cable_matching import CableMatch, match
from fieldkit.rules.plan_import.cabling import reused_ports
from fieldkit.rules.plan_import.drafts import (
    Address,
    CableDraft,
    DeviceDraft,
    Drafts,
    Notice,
    Notices,
    Origin,
    RackDraft,
)
from fieldkit.rules.plan_import.folding import folded
from fieldkit.rules.plan_import.planner import PlanChange, Planner, identity
from fieldkit.rules.plan_import.rack_matching import DeviceRacks, RackFinder, distinct_names
from fieldkit.rules.records.ids import fold

_NOWHERE = Origin("")


@dataclass(frozen=True)
class ImportOptions:
    """The project's rack types and procedures, and the user's choices for an import."""

    types: Sequence[str]
    procedures: Sequence[str]
    kind: CableKind | None = None  # of cables whose rows do not tell
    rack_type: str = ""  # of racks that have none
    replace: bool = False  # remove what the files leave out of the racks that they name


@dataclass
class PlanDiff(Notices):
    """What an import would change, with counts of what the files hold."""

    racks: int = 0
    devices: int = 0
    cables: int = 0
    changes: list[PlanChange] = field(default_factory=list)
    every_warning: list[Notice] = field(default_factory=list)  # `warnings` has repeated ones folded


def known_name(typed: str, names: Iterable[str]) -> str | None:
    """Find a name whatever its letter case and punctuation: NVL-72 is nvl72."""
    wanted = "".join(filter(str.isalnum, fold(typed)))
    return next((name for name in names if "".join(filter(str.isalnum, fold(name))) == wanted), None)


def revise(planner: Planner, drafts: Drafts, options: ImportOptions) -> PlanDiff:
    """Apply the drafts to the planner, and return the changes and notices."""
    return _Reviser(planner, drafts, options).result()


class _Reviser:
    def __init__(self, planner: Planner, drafts: Drafts, options: ImportOptions) -> None:
        self.planner, self.drafts, self.options = planner, drafts, options
        self.out = PlanDiff(list(drafts.skipped), list(drafts.warnings), list(drafts.errors))
        self.named: dict[str, Origin] = {}  # the racks that the files name, and where each first appears
        self.listed: dict[str, RackDraft] = {}
        self.finder = RackFinder(planner)

    def result(self) -> PlanDiff:
        self._list_racks()
        self._imply_racks()
        self._devices()
        self._cables()
        self._type_racks()
        if self.listed:
            self._kept("racks", [name for key, name in self.planner.names.items() if key not in self.named])
        out = self.out
        out.racks, out.changes = len(self.named), self.planner.changes()
        out.every_warning, out.warnings = out.warnings, folded(out.warnings)
        for notices in (out.skipped, out.errors):
            notices.sort(key=lambda one: (one.origin.file, one.origin.sheet, one.origin.row or 0))
        return out

    def _warn(self, origin: Origin, message: str, topic: str = "", name: object = "") -> None:
        self.out.warnings.append(Notice(origin, message, topic, str(name)))

    def _skip(self, origin: Origin, first: Origin) -> None:
        place = f"row {first.row}" if (first.file, first.sheet) == (origin.file, origin.sheet) else first
        self.out.skipped.append(Notice(origin, f"Repeats {place}."))

    @contextmanager
    def _row(self, origin: Origin) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            self.out.errors.append(Notice(origin, str(error)))

    def _given(self, values: Mapping[str, str | None]) -> dict[str, str | None]:
        return {name: value for name, value in values.items() if value is not None or self.options.replace}

    def _list_racks(self) -> None:
        names = distinct_names(draft.address for draft in self.drafts.racks)
        taken = {self.finder.listed(name, address) for address, name in names.items()}
        for draft in self.drafts.racks:
            with self._row(draft.origin):
                name, figures = names[draft.address], self._checked(draft)
                key = self.finder.listed(name, draft.address)
                if not key and (suffixed := self.finder.suffixed(name)) and suffixed not in taken:
                    key = suffixed
                    self.planner.set_figures(key, {"name": name})
                key = key or self._add_rack(name, draft.address, draft.origin)
                own = draft.own_fields
                if first := self.listed.get(key):
                    own = merged(first.own_fields, own)
                    figures = _merged(first.figures, figures, f"Rack {name}", first.origin)
                    self._skip(draft.origin, first.origin)
                self.listed[key] = replace(first or draft, figures=figures, own_fields=own)
                self.named.setdefault(key, draft.origin)
                self.planner.set_figures(key, self._given(figures))
                self.planner.set_fields(key, OF_RACK, self._given(own))
        self.finder = RackFinder(self.planner)

    def _checked(self, draft: RackDraft) -> dict[str, str | None]:
        figures, options = dict(draft.figures), self.options
        if procedure := figures.get("procedure"):
            figures["procedure"] = known_name(procedure, options.procedures)
            if not figures["procedure"]:
                raise BadInput(
                    f"There is no procedure {procedure!r}. Use one of: {', '.join(options.procedures)}."
                )
        if typed := figures.pop("type", None):
            if known := known_name(typed, options.types):
                figures["type"] = known
            elif len(within := [name for name in options.types if name in fold(typed).split()]) == 1:
                figures["type"] = within[0]
                self._warn(draft.origin, f"{typed!r} is taken as the rack type {within[0]}.")
            elif not options.rack_type:
                text = f"{typed!r} is no rack type here. Known: {', '.join(options.types)}."
                self._warn(
                    draft.origin, f"{text} Add it with `fieldkit type NAME --like TYPE`, and import again."
                )
        return figures

    def _add_rack(self, name: str, address: Address, origin: Origin) -> str:
        if name != address.rack:
            text = f"Several racks are called {address.rack}. This one is imported as {name}."
            self._warn(origin, text, "same name", name)
        return self.planner.add_rack(name)

    def _imply_racks(self) -> None:
        """Add racks that only devices or cables name, except the far end of a listed rack's cable."""
        planner = self.planner
        moving = {key for key in planner.names if key in self.listed or planner.figure(key, "type")}
        wanted: dict[Address, Origin] = {}
        referrers = [(d.origin, (d.address,)) for d in self.drafts.devices]
        for origin, addresses in referrers + [
            (c.origin, (c.a.address, c.b.address)) for c in self.drafts.cables
        ]:
            try:
                racks = {address: self.finder.find(address) for address in addresses if address.rack}
            except BadInput:
                continue  # reported with its row
            if not moving.intersection(racks.values()):
                for address, key in racks.items():
                    if key is None:
                        wanted.setdefault(address, origin)
        for address, name in distinct_names(wanted).items():
            if planner.find(name):
                continue
            with self._row(wanted[address]):
                key = self._add_rack(name, address, wanted[address])
                if site := f"{address.site} {address.room}"[:MAX_TEXT].strip():
                    planner.set_figures(key, {"site": site})
                self.named[key] = wanted[address]
        self.finder = RackFinder(planner)

    def _type_racks(self) -> None:
        for key, origin in self.named.items():
            if self.planner.figure(key, "type"):
                continue
            if self.options.rack_type:
                self.planner.set_figures(key, {"type": self.options.rack_type})
            else:
                why = "has no type" if key in self.listed else "is in no rack list and has no type"
                name = self.planner.names[key]
                self._warn(origin, f"Rack {name} {why}. Give it one before work starts.", why, name)

    def _rack(self, address: Address, origin: Origin) -> str | None:
        key = self.finder.find(address) if address.rack else None
        if key:
            room = self.listed[key].address.room if key in self.listed else ""
            if room and address.room and fold(room) != fold(address.room):
                where = f"is listed in {room}, but is in {address.room} here"
                self._warn(origin, f"Rack {address.rack} {where}.", where, address.rack)
            self.named.setdefault(key, origin)
        return key

    def _device_racks(self) -> DeviceRacks:
        racks = self.planner.names.items()
        return DeviceRacks((d.name, name) for key, name in racks for d in self.planner.devices(key).values())

    def _devices(self) -> None:
        planner = self.planner
        seen: dict[str, dict[str, DeviceDraft]] = {}
        for draft in self.drafts.devices:
            with self._row(draft.origin):
                if rack := self._rack(draft.address, draft.origin):
                    self._put_device(rack, draft, seen.setdefault(rack, {}))
        absent = [
            (r, one.name) for r in seen for key, one in planner.devices(r).items() if key not in seen[r]
        ]
        if self.options.replace:
            for rack, name in absent:
                planner.put_device(rack, name, None)
        else:
            self._kept("devices", [name for _, name in absent])
        known = self._device_racks()
        for draft in self.drafts.devices:
            if not draft.address.rack:
                with self._row(draft.origin):
                    rack = planner.find(known.rack_of(draft.name)) or UNPLACED
                    self._put_device(rack, draft, seen.setdefault(rack, {}))
        self.out.devices = sum(map(len, seen.values()))

    def _put_device(self, rack: str, draft: DeviceDraft, seen: dict[str, DeviceDraft]) -> None:
        planner, key = self.planner, fold(draft.name)
        if first := seen.get(key):
            values = _merged(first.values, draft.values, f"Device {draft.name}", first.origin)
            self._skip(draft.origin, first.origin)
            draft = replace(first, values=values, own_fields=merged(first.own_fields, draft.own_fields))
        elif rack == UNPLACED:
            text = f"Device {draft.name} has no rack. It is kept as unplaced."
            self._warn(draft.origin, text, "unplaced", draft.name)
        seen[key] = draft
        base = planner.device(rack, key)
        if base is None and (base := planner.device(UNPLACED, key)):
            planner.put_device(UNPLACED, key, None)
            planner.set_fields(rack, owner_key(base), planner.plans[UNPLACED].fields_of(base))
        given = {name: value or "" for name, value in self._given(draft.values).items()}
        device = replace(base or Device(draft.name), **given)
        planner.put_device(rack, key, device)
        planner.set_fields(rack, owner_key(device), self._given(draft.own_fields))

    def _kept(self, what: str, names: list[str]) -> None:
        if names:
            self._warn(_NOWHERE, f"Planned {what} that these files leave out are kept: {some(names)}.")

    def _cables(self) -> None:
        planner = self.planner
        listed = self._device_racks()
        self._place_planned(listed)
        rows = []
        for draft in self.drafts.cables:
            with self._row(draft.origin):
                rows.append(self._link(draft, listed))
        # A row with no rack at all may name devices that other cables have placed.
        if lost := [link for link in rows if not (link.a.rack or link.b.rack)]:
            others: list[CableMatch | Cable] = [*rows, *planner.cables.values()]
            cabled = DeviceRacks((end.device, end.rack) for one in others for end in (one.a, one.b))
            for link in lost:
                link.a, link.b = _placed(link.a, cabled), _placed(link.b, cabled)
        links: dict[tuple[str, ...], CableMatch] = {}
        for link in rows:
            with self._row(link.origin):
                first = links.setdefault(identity(link.a, link.b, link.label, link.kind), link)
                if first is not link:
                    first.merge(link)
                    self._skip(link.origin, first.origin)
        match(planner.project, list(links.values()), planner.cables)
        origins: dict[str, Origin] = {}
        guessed = []
        labels = {draft.origin: draft.discovered_as for draft in self.drafts.cables if draft.discovered_as}
        for link in links.values():
            with self._row(link.origin):
                old = planner.cables.get(link.id)
                key = link.id or planner.new_cable_id(link.source)
                if not old and link.origin in labels:
                    link.values["label"] = labels[link.origin]
                if self.options.kind:
                    link.values.setdefault("kind", self.options.kind)
                planner.put_cable(link.cable(key, old, clear=self.options.replace))
                planner.set_fields("", owner_key(planner.cables[key]), self._given(link.own_fields))
                origins[key] = link.origin
                if not (old or link.kind):
                    guessed.append(link.origin)
        self.out.cables = len(origins)
        self._remove_absent(origins, {link.id for link in links.values()})
        self._flag_cables(origins, guessed)

    def _place_planned(self, known: DeviceRacks) -> None:
        """Use a device list to find the racks of cables that were imported earlier."""
        for cable in list(self.planner.cables.values()) if self.drafts.devices else ():
            a, b = (_placed(end, known) for end in (cable.a, cable.b))
            if (a, b) != (cable.a, cable.b):
                self.planner.put_cable(replace(cable, a=a, b=b))

    def _link(self, draft: CableDraft, listed: DeviceRacks) -> CableMatch:
        def named(address: Address) -> str:
            key = self._rack(address, draft.origin)
            return self.planner.names[key] if key else address.rack

        written = draft.a.at(named(draft.a.address)), draft.b.at(named(draft.b.address))
        a, b = (_placed(end, listed) for end in written)
        if draft.discovered_as:
            a, b = self._by_prefix(a), self._by_prefix(b)
        moves = {side: end.at(named(end.address)) if end else None for side, end in draft.moves.items()}
        link = CableMatch(
            draft.origin, a, b, dict(draft.values), moves, id=draft.id, own_fields=draft.own_fields
        )
        link.source = identity(*written, link.label, link.kind)
        return link

    def _by_prefix(self, end: End) -> End:
        """A dump names no racks, but a device's name often begins with its rack's: a08-dgx-01."""
        cuts = (at for at, letter in enumerate(end.device) if letter in "-_." and not end.rack)
        racks = [key for at in cuts if (key := self.planner.find(end.device[:at]))]
        return replace(end, rack=self.planner.names[racks[-1]]) if racks else end

    def _remove_absent(self, imported: Mapping[str, Origin], matched: set[str]) -> None:
        """Remove omitted cables, but only of kinds that the files list for that rack."""
        planner = self.planner

        def places(cable: Cable) -> set[tuple[str, CableKind]]:
            return {(rack, cable.kind) for rack in planner.holders(cable)}

        others = [c for key, c in planner.cables.items() if key not in imported and key not in matched]
        covered = {place for key in imported for place in places(planner.cables[key])} if others else set()
        kept = []
        for cable in others:
            if self.options.replace and places(cable) <= covered:
                planner.remove_cable(cable.id)
            elif places(cable) & covered:  # it may be in the list of its other rack
                kept.append(cable.name)
        self._kept("cables", kept)

    def _flag_cables(self, origins: Mapping[str, Origin], guessed: list[Origin]) -> None:
        planner = self.planner
        cables = [planner.cables[key] for key in origins]
        if guessed:
            self._warn(
                guessed[0],
                f"Cables with no kind are taken as fibre, and so must be tested: {len(guessed)}. "
                "If they are not fibre, add a kind column or name the kind when importing.",
            )
        if lost := [cable for cable in cables if planner.holders(cable) == [UNPLACED]]:
            self._warn(
                origins[lost[0].id],
                f"Cables with no rack are kept as unplaced: {len(lost)}. "
                "Import a device list that gives their devices' racks.",
            )
        if outside := [
            r for r in dict.fromkeys(e.rack for c in cables for e in (c.a, c.b)) if r and not planner.find(r)
        ]:
            self._warn(
                _NOWHERE, f"Far ends are in racks that no rack list names, which stay put: {some(outside)}."
            )
        for end, users in reused_ports(planner.cables.values() if cables else ()):
            if rows := [origins[cable.id] for cable in users if cable.id in origins]:
                text = f"Port {end} is used by {len(users)} cables: {some(c.name for c in users)}."
                self._warn(rows[-1], text, "reused port", end)


def _placed(end: End, known: DeviceRacks) -> End:
    rack = "" if end.rack else known.rack_of(end.device)
    return replace(end, rack=rack) if rack else end


def _merged(
    first: Mapping[str, str | None], second: Mapping[str, str | None], what: str, origin: Origin
) -> dict[str, str | None]:
    for name, value in second.items():
        if value is not None and first.get(name) not in (None, value):
            raise BadInput(f"{what} is also at {origin}, with another {name}. Keep one of the rows.")
    return {**second, **{name: value for name, value in first.items() if value is not None}}
