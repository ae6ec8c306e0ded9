"""Tells whether a node's logs are new, and whose they are."""

from collections.abc import Collection, Sequence
from functools import cached_property

from fieldkit.rules.model.measurement import WHOLE, Measurement
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.node_matching import subject
from fieldkit.rules.steps.log.outputs import Output, is_understood, showing, shows, tool

_CLOCKS = ("time", "stamp")  # as the collector or `date` gave it, and as the tool itself did


class NodeLogs(Measurement):
    """An attempt's logs, compared with others to detect reuse and another rack's hardware."""

    noun = "node log"
    advice = "Collect it again, with the collector or after `date`, and check the node's clock."
    names_hardware = True

    @cached_property
    def outputs(self) -> dict[tuple[str, ...], list[Output]]:
        found: dict[tuple[str, ...], list[Output]] = {}
        for output in self.readings.get("outputs", ()):
            found.setdefault(subject(output), []).append(output)
        return found

    def check(self) -> None:
        for output in (output for some in self.outputs.values() for output in some):
            if not is_understood(output) or any(type(output.get(one) or 0) is not int for one in _CLOCKS):
                raise ValueError("a value has the wrong form")

    @cached_property
    def hardware(self) -> frozenset[str]:
        """GPU UUIDs and port GUIDs. Serials are left out, since many boards can share one."""
        return frozenset(one for one in self.readings.get("ids", ()) if not one.startswith("serial "))

    @cached_property
    def hosts(self) -> frozenset[str]:
        hosts = [self.readings.get("host", ""), *self.readings.get("hosts", ())]
        if self.item is None and not any(hosts):
            runs = showing(self.readings.get("outputs", ()), "all-reduce")
            hosts = [host for run in runs for host in run["hosts"]]
        return frozenset(map(fold, filter(None, hosts)))

    @property
    def identified(self) -> bool:
        return any(not one.startswith("text ") for one in self.hardware)

    @cached_property
    def tags(self) -> Collection[str]:
        return self.hardware.union(() if self.identified else self.marks, map(_host_tag, self.hosts))

    def sought(self, own_names: Collection[str]) -> Collection[str]:
        if self.identified:
            return self.hardware
        return self.hardware.union(self.marks, map(_host_tag, self.hosts.difference(own_names)))

    @property
    def times(self) -> Sequence[int]:
        outputs = (output for some in self.outputs.values() for output in some)
        return [time for output in outputs if (time := output.get("time") or output.get("stamp"))]

    @property
    def names(self) -> frozenset[str]:
        return self.hosts if self.identified else frozenset()

    def name_of(self, parts: Collection[str]) -> str:
        return f"This output of {min(parts)}" if parts and WHOLE not in parts else super().name_of(parts)

    def repeats(self, earlier: "NodeLogs", *, after_trouble: bool) -> Collection[str]:
        if self.identified and earlier.identified and self.hardware.isdisjoint(earlier.hardware):
            return ()  # the node was replaced
        return {
            tool(output)
            for key, outputs in self.outputs.items()
            for output in outputs
            if key in earlier.outputs and self._is_old(output, earlier.outputs[key], after_trouble)
        }

    def _is_old(self, output: Output, earlier: Sequence[Output], after_trouble: bool) -> bool:
        for clock in _CLOCKS:
            if output.get(clock) and (then := [one[clock] for one in earlier if one.get(clock)]):
                # A node may lose its clock on the road, and a practice clock starts again with the app.
                ordered = after_trouble and not self.readings.get("synthetic")
                return output[clock] in then or (ordered and output[clock] < min(then))
        # No second benchmark gives the same numbers, but a healthy node's listings are the same every day.
        if not shows(output, "all-reduce", "burn") and (output.get("time") or not after_trouble):
            return False
        return _facts(output) in map(_facts, earlier)

    def copies(self, other: "NodeLogs", own_names: Collection[str]) -> bool:
        if self.hardware & other.hardware:
            return True
        shared = self.hosts & other.hosts
        if self.identified or not shared:
            return False
        # Every rack may have a node01, but then this rack's plan or its own hardware has shown that name.
        return bool(self.marks & other.marks) or not shared.issubset(own_names)

    def why_not_own(self, other: "NodeLogs", rack: str) -> str:
        cause = "is already the evidence for" if self.marks & other.marks else "is from the same node as"
        return (
            f"{self.name_of(())} {cause} {rack}. Give this rack's own logs. If that pass was the mistake, "
            "void it; if the node was moved here, name its host in this rack's plan."
        )


def _host_tag(host: str) -> str:
    return f"host:{host}"


def _facts(output: Output) -> Output:
    return {name: value for name, value in output.items() if name not in _CLOCKS}
