"""LLDP listings that have no last line, so that a cut between two rows looks like missing cables."""

from collections.abc import Iterator, Sequence

from fieldkit.common.text import some
from fieldkit.rules.cabling.comparing import CableVerdict, LinkIndex, Outcome, Planned
from fieldkit.rules.cabling.links import Dump
from fieldkit.rules.cabling.spelling import device_key, found_keys
from fieldkit.rules.records.ids import natural


def cut_between_rows(index: LinkIndex, outcomes: Sequence[Outcome], dumps: Sequence[Dump]) -> Iterator[str]:
    """A doubt for each listing that alone shows a cable to be missing, and may have ended before its row."""
    unended = {device_key(dump.links[0].a.device): dump for dump in dumps if dump.rows and dump.links}
    beyond: dict[str, list[str]] = {}
    for one in outcomes if unended else ():
        if one.kind is CableVerdict.MISSING:
            ends = [end for end in one.ends if index.would_list(end) and not index.at(end)]
            if ends and all(
                end.device in unended and not _went_past(unended[end.device], end) for end in ends
            ):
                beyond.setdefault(ends[0].device, []).append(one.cable.name)
    for device, names in beyond.items():
        dump = unended[device]
        yield (
            f"{dump.file} ends at {dump.rows[-1]} without {some(names, 3)}, and may be cut off. "
            "Check those cables, or save it again with the prompts before and after it."
        )


def _went_past(dump: Dump, planned: Planned) -> bool:
    """Whether its rows of this sort of port are in order, and run at least to where this one would be."""
    rows = [dict(found_keys(dump.links[0].a.role, name)) for name in dump.rows]
    for style, place in planned.keys:
        places = [natural(row[style]) for row in rows if style in row]
        if places and places == sorted(places) and (places[-1] >= natural(place) or style not in rows[-1]):
            return True
    return False
