"""An attempt at a step."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fieldkit.rules.model.measurement import WHOLE, Measurement
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.records.kinds import AttemptData, RecordKind
from fieldkit.rules.records.record import Record


class Source(StrEnum):
    """Where an attempt's readings came from."""

    TICK = "tick"  # confirmed by a person, with any answers that the step asks for
    SCAN = "scan"
    INSTRUMENT = "instrument"
    FILE = "file"
    TYPED = "typed"  # in place of an instrument that would not connect
    PLAN = "plan"
    REPORT = "report"  # a fail reported in words, with no readings
    WAIVER = "waiver"
    SIGNATURE = "signature"


def is_measured(source: str, readings: object) -> bool:
    """Whether an attempt is backed by readings. For a step judged from the plan, the plan counts."""
    return source == Source.PLAN or (
        bool(readings) and source in (Source.INSTRUMENT, Source.FILE, Source.TYPED)
    )


def serials_in(readings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The serials in a node's logs, each after the name of its GPU. The node's own has an empty name."""
    found = []
    with suppress(TypeError, AttributeError):  # malformed readings pass nothing
        for output in readings.get("outputs", ()):
            found.append(("", output.get("serial")))
            gpus = output.get("gpus")
            for gpu in gpus if isinstance(gpus, list) else ():
                found.append((f"GPU {gpu.get('index')}", gpu.get("serial")))
    return [(name, serial) for name, serial in found if serial and isinstance(serial, str)]


@dataclass(slots=True, eq=False)
class Attempt:
    """An attempt record, with what the rack's history has worked out about it."""

    record: Record
    run: int
    step: str
    item: str | None
    verdict: Verdict
    bit: int
    seen: int  # mask of the records it had seen; for a timed attempt, only as of its start
    counts: bool  # False for a pass from a revoked key, or from a signer without authority
    void: Record | None = None
    measurement: Measurement | None = None
    overruled: Judgement | None = None  # the real verdict, if it was wrongly recorded as a pass
    judged_under: tuple[RackPlan, Judgement] | None = None  # cache of its verdict under a later plan
    final: bool = False  # a fail that no retest can clear
    began: Record | None = None  # its start, if it took time

    @property
    def data(self) -> AttemptData:
        return RecordKind.ATTEMPT.typed(self.record.data)

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    @property
    def source(self) -> str:
        return self.data["source"]

    @property
    def people(self) -> str:
        """Who recorded it. A test that ran over a change of shift names both people."""
        first, last = (self.began or self.record).person, self.record.person
        return last if first == last else f"begun by {first}, ended by {last}"

    @property
    def marginal(self) -> bool:
        return self.passed and bool(self.data.get("marginal"))

    @property
    def note(self) -> str:
        """The reason given for a typed reading, a reported fail or a waiver."""
        return self.data.get("note", "")

    @property
    def reasons(self) -> Sequence[str]:
        if self.overruled:
            return [
                "It was recorded as a pass, but its readings do not bear that out.",
                *self.overruled.reasons,
            ]
        return self.data.get("reasons", ())

    @property
    def elsewhere(self) -> Sequence[str]:
        """IDs of other racks' records that it knew of: fails and voids of its cable, and reuse."""
        return self.data.get("elsewhere", ())

    @property
    def reused(self) -> bool:
        """Whether its evidence belonged to another cable, loop or node."""
        return bool(self.data.get("reused"))

    @property
    def only_adds_evidence(self) -> bool:
        """Whether it adds a microscope's results to a trunk that had passed, with no new work."""
        return self.data.get("scope", {}).get("late") is True

    @property
    def failed_parts(self) -> Collection[str]:
        return self.measurement.failed_parts(self.facts) if self.measurement else (WHOLE,)

    @property
    def instruments(self) -> Sequence[Mapping[str, Any]]:
        return self.data.get("instruments", ())

    @property
    def lots(self) -> Sequence[str]:
        return self.data.get("lots", ())

    @property
    def serials(self) -> list[tuple[str, str]]:
        return serials_in(self.readings)

    @property
    def covers(self) -> Sequence[str]:
        return self.data.get("covers", ())

    @property
    def readings(self) -> Mapping[str, Any]:
        return self.data.get("readings", {})

    @property
    def facts(self) -> Mapping[str, Any]:
        return self.overruled.facts if self.overruled else self.data.get("facts", {})

    @property
    def limits(self) -> Mapping[str, str]:
        """The plan values that it was judged by."""
        return self.data.get("limits", {})
