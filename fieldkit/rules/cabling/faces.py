"""Lays a comparison out by switch and port number, for a picture of each switch's face."""

import re
from dataclasses import dataclass, field

from fieldkit.rules.cabling.comparing import CableVerdict, Outcome, Planned
from fieldkit.rules.cabling.verdict import CablingCheck
from fieldkit.rules.model.plan import End


@dataclass
class SwitchFace:
    """The ports of one switch that the plan gives to these cables."""

    end: End  # one of them, for the switch's name, rack and unit
    ports: dict[int, Outcome] = field(default_factory=dict)


def number_of(planned: Planned) -> int | None:
    """A port's place on its switch's face. The legs of a breakout share one."""
    if number := dict(planned.keys).get("switch"):
        return int(number)
    numbers = [int(digits) for digits in re.findall(r"\d{1,4}", planned.end.port)]
    return numbers[-1 if "/" in planned.end.port else 0] if numbers else None


def faces(comparison: CablingCheck) -> dict[str, SwitchFace]:
    """By device. Of two cables at one number, the worse shows."""
    found: dict[str, SwitchFace] = {}
    for outcome in sorted(
        comparison.outcomes, key=lambda one: (one.kind.fails, one.kind is CableVerdict.UNKNOWN)
    ):
        for planned in outcome.ends:
            if planned.on_switch and (number := number_of(planned)) is not None:
                found.setdefault(planned.device, SwitchFace(planned.end)).ports[number] = outcome
    return found
