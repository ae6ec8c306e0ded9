"""Drives the app by keys and scans, and reads its screen."""

import asyncio
import os
import subprocess
import time
from contextlib import asynccontextmanager
from pathlib import Path

from textual import events

from fieldkit.tui.app import FieldkitApp

DEADLINE = float(os.environ.get("FIELDKIT_TEST_DEADLINE", 120))  # seconds; shorten it while writing a test


class Ui:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.presses = 0  # besides scans and typed values
        self.typed = 0  # characters

    @property
    def page(self):
        return self.app.page

    @property
    def panel(self):
        return self.page.panel

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    def shows(self, text):
        """Wherever its lines happen to break."""
        return " ".join(text.split()) in " ".join(self.text.split())

    def send(self, *keys, at=None):
        """As the terminal would, without waiting. `at` stamps them with a time."""
        for key in keys:
            event = events.Key(key, " " if key == "space" else key if len(key) == 1 else None)
            event.time = event.time if at is None else at
            self.app.post_message(event)

    async def settle(self):
        await self.until(lambda: self.app.page and self.app.page.settled and self.app.dispatch.gate.idle)
        await self.app.settled()
        await self.pilot._wait_for_screen()
        self.app.screen._on_timer_update()  # lay out and paint now, not at the next frame

    async def press(self, *keys):
        for key in keys:
            self.presses += 1
            self.send(key)
            await self.settle()

    async def tap(self, text):
        """On the last place where this text shows."""
        y, line = [(y, line) for y, line in enumerate(self.text.split("\n")) if text in line][-1]
        await self.pilot.click(offset=(line.rindex(text), y))
        await self.settle()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def type(self, text):
        self.typed += len(text)
        self.send(*text)
        await self.settle()

    async def fill(self, *values):
        for value in values:
            self.typed += len(value)
            self.send(*value)
            await self.press("enter")

    async def scan(self, *codes):
        for code in codes:
            if code.startswith("$") or self.app.dispatch.editor():
                self.send(*code, "enter")
            else:  # only its speed marks another barcode, and a headless app keeps no time
                self.app.post_message(events.Paste(code))
        await self.settle()

    async def until(self, condition, what="the condition"):
        give_up, pause = time.monotonic() + DEADLINE, 0.002
        while not condition():
            if self.app.crashes:
                raise self.app.crashes[0]
            assert time.monotonic() < give_up, f"Waited in vain for {what}:\n{self.text}"
            await asyncio.sleep(pause := min(pause * 1.3, 0.05))

    async def see(self, text):
        give_up = time.monotonic() + DEADLINE
        while not self.shows(text):
            assert time.monotonic() < give_up, f"Waited in vain for {text!r}:\n{self.text}"
            await asyncio.sleep(0.05)
            await self.settle()

    async def open(self, rack, step=None):
        with self.app._context():
            self.app.open_rack(rack, step)
        await self.settle()

    async def choose(self, label):
        """In a list to pick from."""
        await self.see("Select")
        rows = self.page.query_one("Rows")
        texts = [[str(cell) for cell in rows._cells(at)] for at in range(len(rows.values))]
        found = [at for at, cells in enumerate(texts) if label in cells]
        found = found or [at for at, cells in enumerate(texts) if any(label in cell for cell in cells)]
        assert found, f"No {label!r} among {texts}"
        rows.select(rows.values[found[0]])
        await self.press("enter")

    async def menu(self, title):
        await self.press("f10")
        await self.choose(title)

    def picture(self, path):
        svg = self.app.export_screenshot().replace("Fira Code", "DejaVu Sans Mono")
        svg = svg.replace("font-size: 20px", "font-size: 20.264px; text-rendering: geometricPrecision")
        svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["rsvg-convert", "-o", str(path)], input=svg.encode(), check=True)


@asynccontextmanager
async def drive(project, size=(80, 24)):
    """Takes an open project, a data folder or an app."""
    if isinstance(project, FieldkitApp):
        app = project
    elif isinstance(project, Path):
        app = FieldkitApp(project)
    else:
        app = FieldkitApp(project.folder, project)
    async with app.run_test(size=size) as pilot:
        ui = Ui(pilot)
        await ui.settle()
        yield ui
        if app.crashes:
            raise app.crashes[0]
