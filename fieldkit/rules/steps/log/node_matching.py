"""Matches logs to a rack's nodes, so that one node's log never counts for two."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fieldkit.rules.model.plan import Node, host_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.counters import captures as counter_captures
from fieldkit.rules.steps.log.counters import span
from fieldkit.rules.steps.log.outputs import Capability, Output, gpu_uuids, shows

NAME_THE_NODE = "Name the node"
RACK_WIDE: tuple[Capability, ...] = ("all-reduce", "fabric-scan")
# Words in a file's name that say what it holds, and not whose it is. The readers' command words do too.
_CONTENT_WORDS = re.compile(
    r"gpus|nvlink|topo|dcgm|diag|dmon|link|stats|status|errors|query|before|after"
    r"|log|txt|xml|csv|json|out|[a-z]|eth\d+"
)


@dataclass(frozen=True)
class NodeCapture:
    """The outputs that one file holds for one host."""

    file: str
    digest: str  # of its text, whatever the encoding and line ends
    host: str
    outputs: tuple[Output, ...]
    synthetic: bool = False

    @cached_property
    def uuids(self) -> frozenset[str]:
        return gpu_uuids(self.outputs)

    @cached_property
    def ids(self) -> frozenset[str]:
        """IDs unique to this node. Many boards can share one serial, so that is a last resort."""
        guids = [port.get("guid") for output in self.outputs for port in output.get("ports", ())]
        guids += [guid for output in self.outputs for guid in output.get("guids", {}).values()]
        listed = self.serials if self.outputs[0]["format"] == "packing-list" else ()
        found = self.uuids.union(filter(None, guids), listed)
        return found if found or self.host else frozenset([f"text {self.digest}"])

    @cached_property
    def serials(self) -> frozenset[str]:
        return frozenset(f"serial {fold(output['serial'])}" for output in self.outputs if "serial" in output)

    @cached_property
    def time(self) -> int | None:
        return max((output["time"] for output in self.outputs if output["time"] is not None), default=None)


@dataclass
class KnownNodes:
    """The host names and hardware IDs that earlier attempts tie to each node."""

    hosts: dict[str, str] = field(default_factory=dict)  # folded host name: node
    owners: dict[str, str] = field(default_factory=dict)  # UUID, GUID or serial: node
    fitted: dict[str, frozenset[str]] = field(default_factory=dict)  # node: the GPUs that `gpus` found in it
    counted: dict[str, str] = field(default_factory=dict)  # as `owners`, for current passes at this step


@dataclass
class NodeMatches:
    """Captures by node, and those that were skipped."""

    nodes: dict[str, list[NodeCapture]] = field(default_factory=dict)
    skipped: list[tuple[NodeCapture, str]] = field(default_factory=list)  # with a sentence that says why


def _in_order(name: str) -> list[tuple[int, str]]:
    """Sort key: node2 before node10, and "before" before "after"."""
    name = re.sub(r"(?<![a-z])(before|pre|start)(?![a-z])", "\0", name.lower())
    return [(int(digits or 0), rest) for digits, rest in re.findall(r"(\d{0,18})(\D*)", name)]


def match(
    nodes: Mapping[str, Node],
    captures: Iterable[NodeCapture],
    known: KnownNodes,
    item: str | None,
    commands: Iterable[str],
) -> NodeMatches:
    """Assign captures to nodes, by content first and then by file name. `item` takes the rest."""
    ordered = sorted(
        captures, key=lambda one: (not one.host, not one.uuids, _in_order(one.host), _in_order(one.file))
    )
    folders = len({one.file.rpartition("/")[0] for one in ordered}) > 1
    matcher = _Matcher(nodes, known, item, commands, folders=folders)
    # A copy under another name must not get ahead of the log that it was copied from.
    for capture in sorted(ordered, key=matcher.disputed):
        matcher.place(capture)
    return matcher.matched


class _Matcher:
    def __init__(
        self,
        nodes: Mapping[str, Node],
        known: KnownNodes,
        item: str | None,
        commands: Iterable[str],
        *,
        folders: bool,
    ) -> None:
        self.nodes, self.known, self.item, self.folders = nodes, known, item, folders
        self.command_words = set(re.findall(r"[a-z0-9]+", " ".join(commands).lower()))
        planned = {fold(host_of(node)): slot for slot, node in nodes.items() if host_of(node)}
        self.hosts = {host: slot for host, slot in known.hosts.items() if slot in nodes} | planned
        self.claimed: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        self.matched = NodeMatches()

    def disputed(self, capture: NodeCapture) -> bool:
        owner = self._owner(capture)
        return owner is not None and self.hosts.get(fold(capture.host), owner) != owner

    def place(self, capture: NodeCapture) -> None:
        slot, cause = self._slot(capture), ""
        counted = [other for one in sorted(capture.ids) if (other := self._counted(one)) not in (None, slot)]
        if slot is None:
            cause = self._unplaced(capture)
        elif counted or (self._clashes(capture, slot) and self._owner(capture) == slot):
            original = self.nodes[counted[0] if counted else slot].name
            cause = f"cannot be told from the log of {original}, and one node counts once."
        elif self._clashes(capture, slot):
            cause = (
                f"is from another node than the other logs for {self.nodes[slot].name}. Give one node's logs."
            )
        elif slot in self.known.fitted and not capture.uuids <= self.known.fitted[slot]:
            cause = f"shows other GPUs than {self.nodes[slot].name} had. After a replacement, redo gpus."
        elif self.item not in (None, slot):
            cause = f"is from {self.nodes[slot].name}, not {self.nodes[self.item or slot].name}."
            if not host_of(self.nodes[slot]):
                cause += " If its earlier logs went into the wrong slot, void them first."
        if slot is None or cause:
            self.matched.skipped.append((capture, f"{capture.file} {cause}"))
            return
        if (named := self._named(capture.file)) not in (None, slot):
            names = self.nodes[named or slot].name, self.nodes[slot].name
            self.matched.skipped.append(
                (capture, "{} is no log of {}: it is from {}.".format(capture.file, *names))
            )
        held = self.matched.nodes.setdefault(slot, [])
        if all(capture.digest != other.digest for other in held):
            held.append(capture)
        self.claimed |= dict.fromkeys(capture.ids, slot)
        self.labels.setdefault(self._label(capture.file), slot)
        if capture.host:
            self.hosts.setdefault(fold(capture.host), slot)

    def _counted(self, one: str) -> str | None:
        slot = self.claimed.get(one) or self.known.counted.get(one)
        return slot if slot in self.nodes else None

    def _owner(self, capture: NodeCapture) -> str | None:
        for ids in (capture.ids, () if self.known.owners.keys() & capture.uuids else capture.serials):
            found = [
                self.claimed.get(one) or self.known.owners.get(one)
                for one in sorted(ids)
                if one[:5] != "text "
            ]
            if owners := [slot for slot in found if slot in self.nodes]:
                slot = max(owners, key=owners.count)
                if ids is capture.ids or slot not in self.matched.nodes:
                    return slot
        return None

    def _slot(self, capture: NodeCapture) -> str | None:
        if slot := self.hosts.get(fold(capture.host)) or self._owner(capture):
            return slot
        if slot := self._named(capture.file, numbers=False):
            return slot
        # Another rack has a node07 too, so a number does not outrank a host name in the plan.
        slot = self._named(capture.host) or self._named(capture.file)
        if slot and not (capture.host and host_of(self.nodes[slot])):
            return slot
        beside = None if capture.host else self.labels.get(self._label(capture.file))
        if beside and not self._clashes(capture, beside):
            return beside
        if self.item or not (capture.host or capture.uuids or len(self.nodes) == 1):
            return self.item
        used = {*self.hosts.values(), *self.known.owners.values(), *self.matched.nodes}
        only = len(self.nodes) == 1 and not capture.host
        return next((slot for slot in self.nodes if only or slot not in used), None)

    def _clashes(self, capture: NodeCapture, slot: str) -> bool:
        return any(
            (
                capture.uuids
                and other.uuids
                and not (capture.uuids & other.uuids or (capture.host and other.host))
            )
            or (capture.host and self.hosts.get(fold(capture.host)) != slot and other.host)
            for other in self.matched.nodes.get(slot, ())
        )

    def _named(self, path: str, *, numbers: bool = True) -> str | None:
        """The node that a file's name or folder names, the innermost first."""
        for part in reversed(fold(path).split("/")):
            for host in sorted(self.hosts, key=len, reverse=True):
                if host and re.search(rf"(?<![a-z0-9]){re.escape(host)}(?![a-z0-9])", part):
                    return self.hosts[host]
            number = re.search(r"(?<![a-z0-9])node[-_ ]?(\d{1,3})(?![a-z0-9])", part)
            if numbers and number and (slot := f"node-{int(number[1]):02}") in self.nodes:
                return slot
        return None

    def _label(self, path: str) -> str:
        """The part of a path that one node's files share, for files that name no node."""
        folder, _, name = path.lower().rpartition("/")
        words = re.findall(r"[a-z0-9]+", re.sub(r"mlx\d_\d+", "", name))
        own = (
            word for word in words if word not in self.command_words and not _CONTENT_WORDS.fullmatch(word)
        )
        return folder if self.folders else " ".join(own)

    def _unplaced(self, capture: NodeCapture) -> str:
        if capture.host or capture.uuids:
            who = capture.host or "a node with other GPUs"
            cause = (
                f"is from {who}, which is not one of this rack's nodes. {NAME_THE_NODE} if it replaces one."
            )
            if all(map(host_of, self.nodes.values())):
                return cause
            return f"{cause} If a spare's logs took its slot, void them first."
        return (
            f"does not say which node it is from. {NAME_THE_NODE}, or put its host name in the file's name."
        )


def current(
    captures: Sequence[NodeCapture], takes: Collection[Capability], seconds: int = 0
) -> list[NodeCapture]:
    """The outputs that count, oldest first: a dated one gives way to a newer one of the same thing.

    Older counters stay until the captures are `seconds` apart.
    """
    kept: list[NodeCapture] = []
    held: list[Output] = []
    for capture in sorted(captures, key=lambda one: (one.time is not None, -(one.time or 0))):
        newer = [output for other in kept if other.time != capture.time for output in other.outputs]
        outputs = tuple(
            output
            for output in capture.outputs
            if shows(output, *takes)
            and (
                capture.time is None or not _superseded(output, newer) or _still_wanted(output, held, seconds)
            )
        )
        if outputs:
            kept.append(NodeCapture(capture.file, capture.digest, capture.host, outputs, capture.synthetic))
            held += outputs
    return sorted(kept, key=lambda one: (one.time or 0, _in_order(one.file)))


def carried(earlier: Sequence[Output], outputs: Sequence[Output], seconds: int = 0) -> list[Output]:
    """The earlier attempt's outputs that these outputs neither repeat nor replace."""
    return [
        output
        for output in earlier
        if output["complete"]
        and output not in outputs
        and (not _superseded(output, outputs) or _still_wanted(output, outputs, seconds))
    ]


def subject(output: Output) -> tuple[str, ...]:
    """What an output covers: its format, then its ports or parts if the tool shows only some."""
    if shows(output, "every-port"):
        return (output["format"],)
    parts: Iterable[str] = ()
    if shows(output, "ports"):
        parts = (port["name"] for port in output["ports"])
    elif shows(output, "pcie-devices"):
        parts = (name for name in ("gpus", "adapters") if output[name])
    elif shows(output, "inventory"):
        parts = (name for name in ("bios", "bmc", "serial", "macs") if output.get(name))
    elif shows(output, "optics"):
        parts = [output["module"]["name"] or output["module"]["serial"] or ""]
    elif shows(output, "port-counters"):
        parts = output["counters"]
    return output["format"], *parts


def _superseded(output: Output, newer: Sequence[Output]) -> bool:
    if shows(output, "gpu-errors"):
        return any(shows(other, "driver-works") for other in newer)
    name, *parts = subject(output)
    same = [other for other in map(subject, newer) if other[0] == name]
    return bool(same) and {part for other in same for part in other[1:]}.issuperset(parts)


def _still_wanted(output: Output, held: Sequence[Output], seconds: int) -> bool:
    series = counter_captures(held)
    places = [series.get((output["format"], place), []) for place in output.get("counters", ())]
    return bool(seconds) and any((span(found) or 0) < seconds for found in places)
