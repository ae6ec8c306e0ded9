"""Judging a dump against a plan file, with no project."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.common.text import some
from fieldkit.common.user_input import only
from fieldkit.readers.dump_files import DumpFiles, find_dumps
from fieldkit.readers.fabric_dumps import TOOLS
from fieldkit.readers.plans import PlanFiles, read_plans
from fieldkit.readers.plans.mapping import ColumnMap
from fieldkit.rules.cabling import fabric as fabrics
from fieldkit.rules.cabling.comparing import data_cables
from fieldkit.rules.cabling.links import Dump, Role
from fieldkit.rules.cabling.spelling import device_key
from fieldkit.rules.cabling.verdict import CablingCheck
from fieldkit.rules.model.own_fields import Fields
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.plan_import.cable_matching import moved
from fieldkit.rules.plan_import.drafts import EndDraft

_SETTINGS = ("plan", "port_gbps", "device", "when")


def dumps_in(paths: Sequence[Path]) -> DumpFiles:
    """The dumps at these paths. It is an error if there is none."""
    found = find_dumps(paths)
    if not found.dumps:
        raise BadInput(f"{some(paths)} holds no dump of a fabric that is recognised. fieldkit reads {TOOLS}.")
    return found


def check_cabling(
    dump: Path, plans: Sequence[Path], settings: Mapping[str, str], maps: Sequence[ColumnMap] = ()
) -> Judgement:
    """Judge a dump, or a folder or archive of them, for `fieldkit check cabling`."""
    only(settings, _SETTINGS, "Cabling")
    if not plans:
        raise BadInput(
            "Cabling is judged against a plan. Give a cable list, or an earlier dump, as plan=FILE."
        )
    if (when := settings.get("when", "after")) not in ("before", "after"):
        raise BadInput(f"when is {when!r}. Use before or after, for the ports before or after the move.")
    floor = Decimal(FIGURES["port_gbps"].clean(settings["port_gbps"])) if "port_gbps" in settings else None
    dumps = dumps_in([dump]).dumps
    cables, known, rates = _planned(plans, maps, after=when == "after")
    owner = settings.get("device", "")
    notes = []
    if not owner and (owner := _only_owner(dumps, cables)):
        notes.append(f"The neighbours are taken to be those of {owner}, which has every planned cable.")
    devices = (end.device for cable in cables for end in cable.new_ends if "device" not in settings)
    fabric = fabrics.joined(fabrics.with_owners(dumps, devices, owner))
    links = fabrics.identified(fabric.links, known)
    found = CablingCheck(links, cables, fabric.doubts, floor, rates, fabric.dumps)
    judgement = found.judgement([*fabric.notes, *notes])
    return replace(judgement, facts={**judgement.facts, "links": len(fabric.links), "tools": fabric.tools})


def _planned(
    paths: Sequence[Path], maps: Sequence[ColumnMap], *, after: bool
) -> tuple[list[Cable], fabrics.Known, dict[str, Decimal]]:
    files = read_plans(paths, maps)
    if files.errors:
        raise BadInput(" ".join(map(str, files.errors[:3])))
    claims = [
        claim for one in files.devices for claim in fabrics.guids_of_device(one.name, _filled(one.own_fields))
    ]
    cables, rates = [], {}
    for cable, fields in _cables(files, after=after):
        cables.append(cable)
        claims += fabrics.guids_of_cable(cable, fields)
        if rate := fabrics.rate_of(cable, fields):
            rates[cable.id] = rate
    if not data_cables(cables):
        raise BadInput(f"{some(paths)} lists no fibre or copper cable. Give a cable list as plan=.")
    return cables, fabrics.known_from(claims), rates


def _filled(fields: Mapping[str, str | None]) -> Fields:
    return {name: value for name, value in fields.items() if value} if fields else {}


def _cables(files: PlanFiles, *, after: bool) -> Iterator[tuple[Cable, Fields]]:
    """The rows as cables, with only what is compared. A whole import would take ten times as long."""
    places = {one.name: (one.address.rack, one.values.get("unit") or "") for one in files.devices}

    def end(draft: EndDraft) -> End:
        rack, unit = places.get(draft.device, ("", ""))
        return End(draft.address.rack or rack, draft.unit or unit, draft.device, draft.port)

    seen = set()
    for at, row in enumerate(files.cables):
        ends = a, b = end(row.a), end(row.b)
        one, other = (a.rack, a.device, a.port), (b.rack, b.device, b.port)
        key = (*one, *other) if one < other else (*other, *one)
        if key in seen and (row.a.port or row.b.port):
            continue  # a list may give each cable from both ends
        seen.add(key)
        new: dict[str, End | None] = {}
        for side, move in row.moves.items() if after else ():
            new[side] = moved(ends[side == "new_b"], move.at(move.address.rack)) if move else None
        kind, label = row.values.get("kind") or CableKind.FIBRE, row.values.get("label") or row.discovered_as
        yield (
            Cable(str(at), kind, a, b, label, new.get("new_a"), new.get("new_b")),
            _filled(row.own_fields),
        )


def _only_owner(dumps: Sequence[Dump], cables: Sequence[Cable]) -> str:
    """For one LLDP listing that names no owner: the one device that is on every cable, and no neighbour."""
    links = dumps[0].links
    if len(dumps) > 1 or not links or links[0].a.device or links[0].a.role not in (Role.TABLE, Role.HOST):
        return ""
    common = set.intersection(*({end.device for end in cable.new_ends} for cable in data_cables(cables)))
    neighbours = {device_key(link.b.device) for link in links}
    owners = [name for name in common if device_key(name) not in neighbours]
    return owners[0] if len(owners) == 1 else ""
