"""What the checks require of a node's logs, and the findings that they collect."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from fieldkit.common.text import plural, some
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.log.outputs import Output

_MOST_NAMED = 8


@dataclass(frozen=True)
class LogRequirements:
    """Expected values from the plan. A check that needs one that is None is inconclusive."""

    gpus: int | None = None
    nvlinks: int | None = None
    nvlink_gbs: Decimal | None = None
    spine: bool = False
    ports: int | None = None
    port_gbps: Decimal | None = None
    fabric: str = ""
    pcie_gen: int | None = None
    pcie_width: int | None = None
    nodes: int | None = None
    min_busbw: Decimal | None = None
    bandwidth_loss: Decimal = Decimal(0)
    seconds: Decimal | None = None
    versions: Mapping[str, str] = field(default_factory=dict)  # the cluster's, by plan field
    baseline: Mapping[str, Any] = field(default_factory=dict)  # the node's inventory before the move
    domain: str = ""  # the NVLink domain of the rack's other trays


@dataclass
class LogFindings:
    """What the checks found in one node's logs. It becomes the step's judgement."""

    fails: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # these make a pass marginal
    notes: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def unset(self, figure: str, what: str) -> None:
        """Record that the plan lacks a value that a check needs."""
        self.doubts.append(f"Nothing says {what}. Set {figure}.")

    def short(self, output: Output, text: str) -> None:
        """Fail for something missing, unless the log is cut off, which is reported already."""
        if output["complete"]:
            self.fails.append(text)

    def judgement(self) -> Judgement:
        summary = {"summary": ", ".join(dict.fromkeys(self.summary))} if self.summary else {}
        return Judgement.of(
            fails=dict.fromkeys(self.fails),
            doubts=dict.fromkeys(self.doubts),
            notes=dict.fromkeys((*self.warnings, *self.notes)),
            facts=self.facts | summary,
            marginal=bool(self.warnings),
        )


def listed(things: Iterable[object]) -> str:
    """Join names for a message, shortened if there are many."""
    return some(things, _MOST_NAMED)


def named(noun: str, things: Iterable[object]) -> str:
    """A noun with its numbers, such as "GPU 3" or "links 4, 5"."""
    names = list(things)
    return f"{plural(noun, len(names))} {listed(names)}"


def grouped(findings: Iterable[tuple[Any, str]]) -> Iterable[tuple[str, str]]:
    """Merge (GPU index, text) findings that have the same text."""
    gpus: dict[str, list[Any]] = {}
    for index, text in findings:
        gpus.setdefault(text, []).append(index)
    return ((named("GPU", indexes), text) for text, indexes in gpus.items())
