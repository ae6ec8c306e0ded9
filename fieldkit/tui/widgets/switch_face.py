"""A picture of a switch's face: odd ports above even ones, in banks of 32."""

from collections.abc import Collection

from textual.content import Content

from fieldkit.rules.cabling.comparing import CableVerdict
from fieldkit.rules.cabling.faces import SwitchFace
from fieldkit.tui.text import Tone, badge, fitted, joined, toned

_BANK, _GROUP = 32, 8  # ports
_INSIDE = 71  # columns: sixteen ports of four, the gaps between groups, and the margins

LEGEND = joined(
    toned("✓ as planned", "pass"), toned("× fault", "fail"), toned("? unknown", "warn"),
    toned("grey: not this rack's", "muted"), by="   ",
)  # fmt: skip


def look_of(kind: CableVerdict) -> tuple[str, Tone]:
    return ("×", "fail") if kind.fails else ("?", "warn") if kind is CableVerdict.UNKNOWN else ("✓", "pass")


def drawn(face: SwitchFace, chosen: Collection[int], most_banks: int = 2) -> list[Content]:
    """The face in a frame, with the `chosen` ports picked out. A large switch shows only their banks."""
    first = 0 if 0 in face.ports else 1
    banks = range((max(face.ports) - first) // _BANK + 1)
    wanted = {(number - first) // _BANK for number in chosen}
    shown = sorted(sorted(banks, key=lambda bank: bank not in wanted)[: max(most_banks, len(wanted))])
    end = face.end
    unit = f"U{end.unit}" if end.unit[:1].isdigit() else end.unit
    title = joined(toned(end.device, "strong"), end.rack and f"rack {end.rack}", unit, by=" · ")
    title = fitted(title, min(title.cell_length, _INSIDE - 4))
    lines = [toned("┌─ ", "muted") + title + toned(f" {'─' * (_INSIDE - title.cell_length - 3)}┐", "muted")]
    side = toned("│", "muted")
    for bank in shown:
        lines += [] if bank == shown[0] else [toned(f"├{'─' * _INSIDE}┤", "muted")]
        for row in (0, 1):
            start = first + bank * _BANK + row
            groups = (
                Content("").join(
                    _port(face, number, number in chosen) for number in range(at, at + _GROUP, 2)
                )
                for at in range(start, start + _BANK, _GROUP)
            )
            lines.append(side + fitted(Content("  ") + Content(" ").join(groups), _INSIDE) + side)
    return [*lines, toned(f"└{'─' * _INSIDE}┘", "muted")]


def _port(face: SwitchFace, number: int, chosen: bool) -> Content:
    outcome = face.ports.get(number)
    mark, tone = look_of(outcome.kind) if outcome else (" ", "muted")
    text = f"{number:3}{mark}"
    if chosen:
        return badge(text, tone if outcome else "warn")[1:-1]
    return toned(text, tone, bold=bool(outcome))
