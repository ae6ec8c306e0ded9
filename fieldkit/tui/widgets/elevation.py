"""A rack's trays at a glance, top to bottom in as many columns as fit."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from fieldkit.rules.extras.redfish.elevation import ElevationRow
from fieldkit.tui.text import Tone, badge, fitted, joined, tail, toned

_CELL = 25
_MOST_LINES = 10
_TONES: dict[str, Tone] = {"dry": "pass", "ok": "pass", "wet": "fail", "wrong": "fail", "unread": "muted"}


def state_of(row: ElevationRow) -> Content:
    tone = _TONES.get(row.word, "warn")
    return badge("WET", tone) if row.word == "wet" else toned(row.word.upper(), tone, bold=tone != "muted")


class Elevation(Widget):
    DEFAULT_CSS = "Elevation { height: auto; text-wrap: nowrap; }"
    _rows: Sequence[ElevationRow] = ()

    def show(self, rows: Sequence[ElevationRow]) -> None:
        resized, self._rows = len(rows) != len(self._rows), rows
        self.refresh(layout=resized)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(-(-len(self._rows) // max(width // _CELL, 1)), _MOST_LINES)

    def render(self) -> Content:
        width, rows = self.size.width, list(self._rows)
        columns = max(width // _CELL, 1)
        lines = self.get_content_height(self.size, self.size, width)
        if len(rows) > lines * columns:  # those in trouble must not be the ones left out
            rows.sort(key=lambda row: (row.word != "wet", row.judgement.passed))
        cells = [_cell(row, min(width // columns, 36)) for row in rows[: lines * columns]]
        return Content("\n").join(Content("").join(cells[line::lines]) for line in range(lines))


def _cell(row: ElevationRow, width: int) -> Content:
    unit, name, _, _, power, *_ = row.cells
    room = width - 16
    return joined(
        fitted(toned(unit, "muted"), 2, right=True) + toned("▐", _TONES.get(row.word, "warn")),
        fitted(tail(name, room), room) + " ",
        fitted(state_of(row), 7),
        fitted(
            toned(power if power in ("on", "off") else power and "…", "live" if power == "on" else "muted"), 5
        ),
        by="",
    )
