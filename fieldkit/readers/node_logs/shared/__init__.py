"""What a log format's module declares, as `READER`. The modules beside this one are parsing helpers."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass

from fieldkit.readers.node_logs.shared.sections import Section
from fieldkit.rules.steps.log.outputs import Capability, Output

__all__ = ["LogFormat", "LogReader", "Output", "Section", "TableReader"]

# These capabilities only add to another. Alone, no check would look at the output.
_ADDS_TO: dict[Capability, set[Capability]] = {
    "gpu-health": {"gpus"},
    "gpu-details": {"gpus"},
    "gpu-fabric-state": {"gpu-details"},
    "driver-works": {"gpus", "nvlink-status", "telemetry"},
    "port-ids": {"ports"},
    "every-port": {"ports", "port-counters"},
}


@dataclass(frozen=True)
class LogFormat:
    """One kind of output that a reader yields."""

    name: str  # each output's `format`; it is stored, so it never changes
    tool: str  # for messages and the sign-off
    capabilities: Set[Capability]

    def __post_init__(self) -> None:
        if not self.capabilities:
            raise ValueError(f"Log format {self.name} declares no capability.")
        for one, bases in _ADDS_TO.items():
            if one in self.capabilities and bases.isdisjoint(self.capabilities):
                raise ValueError(f"Log format {self.name}: {one} needs {' or '.join(sorted(bases))} too.")


@dataclass(frozen=True)
class LogReader:
    """Reads a tool's text. `read` is offered every section, and yields nothing for another tool's."""

    read: Callable[[Section], Iterable[Output]]
    formats: Sequence[LogFormat]
    commands: Sequence[str] = ()  # the programs' names, as typed at a prompt or put in a file's name
    prints_time: bool = False  # the first time in the text is that of the run


@dataclass(frozen=True)
class TableReader:
    """Reads a whole file, from its bytes and name, in which no LogReader found anything."""

    read: Callable[[bytes, str], Iterable[Output]]
    formats: Sequence[LogFormat]
