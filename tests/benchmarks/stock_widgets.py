"""What Textual's own parts would cost in place of those in fieldkit/tui/framework."""

import asyncio
import time
from statistics import median

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.widgets import DataTable, Footer, Input, OptionList

from tests.benchmarks.timing import Line, span

TABLE = [(f"A{n:04}", "not begun", "0/38", "Identify the rack") for n in range(1400)]
KEYS = {"y": "Done", "i": "Attach a file", "f": "Fail", "s": "Steps", "h": "History", "o": "Other"}
KEYS |= {"escape": "Racks", "l": "Leak", "m": "Menu", "?": "Help", "g": "Glare", "q": "Quit", "f5": "Sync"}


class Holder(App):
    BINDINGS = tuple(Binding(key, f"press({key!r})", label) for key, label in KEYS.items())
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, widget):
        super().__init__()
        self.widget, self.submitted = widget, []

    def compose(self):
        yield self.widget

    def on_input_submitted(self, event):
        self.submitted.append(event.value)
        event.input.clear()


async def _cost(widget, change):
    """Processor time until the change is painted."""
    async with Holder(widget).run_test() as pilot:
        times = []
        for turn in range(7):
            await pilot.pause(0.1)
            began = time.process_time()
            change(widget, turn)
            await pilot.pause()
            await pilot.pause()
            times.append(time.process_time() - began)
        return median(times)


def _fill_table(table, turn):
    table.clear(columns=True).add_columns("Rack", "State", "Progress", "Next step")
    table.add_rows(TABLE)


async def _scans_intact():
    codes = [f"$C{n:012}" for n in range(20)]
    async with (app := Holder(Input())).run_test() as pilot:
        for key in (key for code in codes for key in (*code, "enter")):
            app.post_message(events.Key(key, key if len(key) == 1 else None))
        await pilot.pause(1)
    return len(set(codes).intersection(app.submitted))


async def _footer_width():
    async with Holder(footer := Footer(compact=True)).run_test(size=(200, 24)) as pilot:
        await pilot.pause(0.2)
        return sum(key.outer_size.width + key.styles.margin.width for key in footer.children)


async def _quit_with_a_stuck_thread():
    async with (app := Holder(Input())).run_test() as pilot:
        app.run_worker(lambda: time.sleep(3), thread=True)
        await pilot.pause()


async def _measure():
    from fieldkit.tui.framework import bars, rows
    from fieldkit.tui.framework.keys import KeyBinding

    keys = [KeyBinding(key, label, print) for key, label in KEYS.items()]
    cases = {
        "1,400 rows in a DataTable": (DataTable(), _fill_table),
        "  in an OptionList": (OptionList(), lambda one, _: one.set_options(map("  ".join, TABLE))),
        "  in Rows": (rows.Rows([rows.Column()] * 4), lambda one, _: one.show_lazily(TABLE, list)),
        "New keys in Textual's Footer": (Footer(), lambda one, _: one.screen.refresh_bindings()),
        "  in ours": (bars.Footer(), lambda one, turn: one.show("", keys[turn % 2 : 2], keys[2:])),
    }
    return [Line(title, span(await _cost(*case))) for title, case in cases.items()]


def compare(projects):
    yield from asyncio.run(_measure())
    yield Line("A step's keys in Textual's Footer", f"{asyncio.run(_footer_width())} columns")
    yield Line("Back-to-back scans into a plain Input", f"{asyncio.run(_scans_intact())} of 20 intact")
    began = time.perf_counter()
    asyncio.run(_quit_with_a_stuck_thread())
    yield Line("Quit with a thread worker stuck for 3 s", span(time.perf_counter() - began))
