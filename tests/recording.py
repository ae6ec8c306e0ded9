"""Makes the README's recording from the demo: python -m tests.recording"""

import asyncio
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from fieldkit.actions.practice.demo import FIRST_RACK, leak, open_demo
from fieldkit.actions.workstation import Workstation
from fieldkit.files import asset
from tests.screenshots import FOLDER, skip_to
from tests.tui.driver import drive

CELL, ROW = 12, 24  # pixels; at this size the font's box lines meet
MONO = ImageFont.truetype(asset("fonts", "DejaVuSansMono.ttf"), 20)
CAPTION = ImageFont.truetype(asset("fonts", "DejaVuSansCondensed-Bold.ttf"), 20)


class Film:
    def __init__(self):
        self.frames, self.durations = [], []

    def shoot(self, ui, caption, seconds):
        frame = Image.new("RGB", (80 * CELL, 26 * ROW), "black")
        draw = ImageDraw.Draw(frame)
        for row, strip in enumerate(ui.app.screen._compositor.render_strips()):
            cells = ((character, segment.style) for segment in strip for character in segment.text)
            for column, (character, style) in enumerate(cells):
                draw_cell(draw, column * CELL, row * ROW, character, style)
        draw.text((40 * CELL, 25 * ROW), caption, "white", CAPTION, anchor="mm")
        self.frames.append(frame)
        self.durations.append(round(seconds * 1000))

    def save(self, path):
        first, *rest = self.frames
        first.save(path, save_all=True, append_images=rest, duration=self.durations, loop=0)
        print(path)


def draw_cell(draw, x, y, character, style):
    ink, paper = (tuple(colour.get_truecolor()) for colour in (style.color or style.bgcolor, style.bgcolor))
    if style.reverse:
        ink, paper = paper, ink
    draw.rectangle((x, y, x + CELL - 1, y + ROW - 1), paper)
    if "⠀" <= character <= "⣿":  # the charts' Braille, which this font lacks
        dots = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
        for bit, (across, down) in enumerate(dots):
            if ord(character) >> bit & 1:
                draw.circle((x + 3 + across * 6, y + 3 + down * 6), 2, ink)
        return
    for shift in range(2 if style.bold else 1):
        draw.text((x + shift, y), character, ink, MONO)


async def level(film, folder):
    with open_demo(folder) as project:
        async with drive(project) as ui:
            film.shoot(ui, "Scan a rack, or choose it", 2.5)
            await ui.press("enter")
            await ui.see("STEADY")
            film.shoot(ui, "The level is read live, and says which side to raise", 3)
            await ui.press("p")
            await ui.until(lambda: ui.text.count("IN LIMIT") == 2 and ui.shows("STEADY"))
            film.shoot(ui, "Within 2 mm", 1.5)
            await ui.press("y")
            await ui.see("Anchor the rack")
            film.shoot(ui, "One key records it, and opens the next step", 2.5)


async def hold(film, folder):
    skip_to(folder, "pressure-hold")
    with Workstation(folder) as project:
        leak(project)
        async with drive(project) as ui:
            await ui.open(project.rack(FIRST_RACK), "pressure-hold")
            await ui.see("In practice the app pumps")
            await ui.press("y")
            await ui.see("Drop 0.0")
            while not ui.shows("FAILED"):
                film.shoot(ui, "A pressure hold, on a fast clock. This loop leaks", 0.3)
                await asyncio.sleep(0.4)
                await ui.settle()
            film.shoot(ui, "More than 0.1 bar was lost", 3)
            await ui.open(project.rack(FIRST_RACK), "pdu-on")
            film.shoot(ui, "Power stays blocked until the leak is fixed and retested", 3.5)


async def fibres(film, folder):
    skip_to(folder, "otdr")
    with Workstation(folder) as project:
        async with drive(project) as ui:
            await ui.open(project.rack(FIRST_RACK), "otdr")
            await ui.press("p")
            await ui.see("Esc Back")
            await ui.press("escape")
            await ui.see("FAILED")
            film.shoot(ui, "Every fibre is judged, and the dirty connector is found", 4)


async def main(folder):
    film = Film()
    for scene in (level, hold, fibres):
        await scene(film, folder)
    film.save(FOLDER / "demo.gif")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch, "practice")))
