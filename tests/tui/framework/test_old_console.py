"""The old Windows console: sixteen colours, and few glyphs."""

from pathlib import Path

import pytest
from rich.cells import cell_len
from textual._border import BORDER_CHARS
from textual.renderables.digits import DIGITS3X3, DIGITS3X3_BOLD
from textual.scrollbar import ScrollBarRender

import fieldkit.tui
from fieldkit.tui.framework import old_console
from fieldkit.tui.framework.glyphs import SAFE, stand_ins
from tests.loops import HOLD, rack_at
from tests.tui.driver import drive

PUNCTUATION = "–—‘’“”•…€"  # the rest of what we use is Latin-1; all of it is in Windows Glyph List 4


def missing(text):
    return {glyph for glyph in text if ord(glyph) > 0x17F and glyph not in SAFE and glyph not in PUNCTUATION}


def test_every_glyph_that_the_app_can_draw_has_a_stand_in():
    own = (path.read_text(encoding="utf-8") for path in Path(fieldkit.tui.__file__).parent.rglob("*.py"))
    borders = (glyph for rows in BORDER_CHARS.values() for row in rows for glyph in row)
    bars = (*ScrollBarRender.VERTICAL_BARS, *ScrollBarRender.HORIZONTAL_BARS)
    braille = map(chr, range(0x2800, 0x2900))
    text = "".join((*own, *borders, *bars, *braille, *DIGITS3X3, *DIGITS3X3_BOLD))
    assert missing(text) and not missing(text.translate(stand_ins()))
    assert all(cell_len(chr(code)) == cell_len(other) == 1 for code, other in stand_ins().items())


def test_digits_stay_apart_and_no_dot_of_a_plot_is_lost():
    table = stand_ins()
    rows = [row.ljust(3).translate(table) for row in DIGITS3X3_BOLD]
    assert len({tuple(rows[at : at + 3]) for at in range(3, 33, 3)}) == 10
    assert " " not in "".join(map(chr, range(0x2801, 0x2900))).translate(table)
    assert "Łódź 机架".translate(table) == "Łódź 机架"


@pytest.mark.parametrize(
    ("forced", "conhost", "colours", "count"),
    [("", True, "truecolor", 2), ("", False, "truecolor", 0), ("", False, "standard", 1),
     ("modern", True, "standard", 0), ("old", False, "truecolor", 2)],
)  # fmt: skip
def test_it_is_guessed_and_can_be_forced(monkeypatch, forced, conhost, colours, count):
    monkeypatch.setenv("FIELDKIT_CONSOLE", forced)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("os.isatty", lambda number: True)
    monkeypatch.setattr(old_console, "_in_conhost", lambda: conhost)
    assert len(old_console.filters(colours)) == count


@pytest.mark.slow
async def test_screens_are_readable_in_both_themes(project, monkeypatch):
    monkeypatch.setenv("FIELDKIT_CONSOLE", "old")
    monkeypatch.delenv("NO_COLOR", raising=False)
    rack = rack_at(project, HOLD)
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        for key in ("s", "g", "escape", "g", "f10"):
            await ui.press(key)
            assert not missing(ui.text)
            for text, style, _ in (
                one for strip in ui.app.screen._compositor.render_strips() for one in strip
            ):
                assert style.bgcolor.number in range(16)
                if any(map(str.isalnum, text)):
                    assert old_console.contrast(style.color.number, style.bgcolor.number) > 2.8, text
