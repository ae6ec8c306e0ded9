"""A dump of the fabric as a cable list, for a site that has no plan of its ports."""

import re
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.readers.dump_files import DumpFiles, find_dumps
from fieldkit.readers.node_logs import digest_of
from fieldkit.rules.cabling.fabric import SOURCE, identified, joined, with_owners
from fieldkit.rules.cabling.links import FabricLink, LinkEnd, Role
from fieldkit.rules.cabling.spelling import device_key, found_keys
from fieldkit.rules.model.own_fields import FieldEdits
from fieldkit.rules.plan_import.drafts import Address, CableDraft, Drafts, EndDraft, Notice, Origin

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_SWITCH_FIRST = (Role.SWITCH, Role.TABLE, Role.NEIGHBOUR, Role.HOST, Role.ADAPTER)


def takes(path: Path, found: DumpFiles) -> bool:
    """Whether the file holds dumps, which are then added to those found."""
    if path.suffix.lower() in _TABLES:
        return False
    try:
        own = find_dumps([path])
    except BadInput:
        return False  # the reader of tables says what is wrong with it
    found.dumps += own.dumps
    found.contents |= own.contents
    return bool(own.dumps)


def add_cables(files: DumpFiles, drafts: Drafts, unreadable: list[Notice]) -> None:
    """Add a cable for each link. A dump that is not whole adds none, since a plan must list them all."""
    if not files.dumps:
        return
    fabric = joined(with_owners(files.dumps, (device.name for device in drafts.devices)))
    unreadable += (Notice(Origin(""), doubt) for doubt in fabric.doubts)
    drafts.warnings += (Notice(Origin(""), note) for note in fabric.notes)
    links, seen = iter(identified(fabric.links, {})), set()
    for dump in fabric.dumps if not fabric.doubts else ():
        source, unnamed = f"{dump.file[-100:]} {digest_of(files.contents[dump.file], dump.file)}", 0
        for count, (_, link) in enumerate(zip(dump.links, links, strict=False), 1):
            origin = Origin(dump.file, row=count)
            if not all(_device(port) and port.name for port in link[:2]):
                drafts.skipped.append(
                    Notice(origin, f"{link.a} leads to {link.b}, which is too little to plan.")
                )
            elif (key := frozenset(map(_place, link[:2]))) not in seen:  # LLDP may list it from both ends
                seen.add(key)
                drafts.cables.append(_cable(origin, link, source))
                unnamed += not (link.a.device and link.b.device)
        if unnamed:
            text = f"Devices with no name are called by their GUIDs, on {counted(unnamed, 'cable')}."
            drafts.warnings.append(Notice(Origin(dump.file), text))


def _device(port: LinkEnd) -> str:
    return port.device or (f"0x{port.guid}" if len(port.guid) == 16 else "")


def _place(port: LinkEnd) -> tuple[str, object]:
    return device_key(_device(port)), found_keys(port.role, port.name)[:1] or port.name


def _cable(origin: Origin, link: FabricLink, source: str) -> CableDraft:
    switch, other = sorted(
        link[:2], key=lambda port: (_SWITCH_FIRST.index(port.role), _device(port), port.name)
    )
    fields: FieldEdits = {
        f"{side}_guid": f"0x{port.guid}"
        for side, port in (("from", other), ("to", switch))
        if len(port.guid) == 16
    }
    fields |= {"gbps": plain(link.gbps)} if link.lanes else {}
    ends = (
        EndDraft(
            Address(""),
            "",
            _device(port)[:200],
            re.sub("/1$", "", port.name) if port.role is Role.ADAPTER else port.name[:200],
        )
        for port in (other, switch)
    )
    label = f"{_device(switch)[:150]}:{switch.name[:40]}"
    return CableDraft(origin, next(ends), next(ends), {}, {}, "", fields | {SOURCE: source}, label)
