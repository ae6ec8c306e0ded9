"""Makes the README's screenshots from the demo: python -m tests.screenshots"""

import asyncio
import re
import tempfile
from pathlib import Path

import pypdfium2

from fieldkit.actions.practice.autopilot import Autopilot
from fieldkit.actions.practice.demo import FIRST_RACK, leak, open_demo, run_unattended, tilt
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from tests.tui.driver import drive

FOLDER = Path(__file__).parent.parent / "assets" / "screenshots"


def save(ui, name):
    # Without the web font, a picture fetches nothing when it is shown.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", ui.app.export_screenshot(simplify=True), flags=re.DOTALL)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono, Menlo, Consolas").replace(
        "<svg ", '<svg xml:space="preserve" ', 1
    )
    svg = svg.replace(
        "font-size: 20px", "font-size: 20.264px; text-rendering: geometricPrecision"
    )  # one cell wide
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.svg").write_text(svg, encoding="utf-8")
    print(FOLDER / f"{name}.svg")


def skip_to(folder, step):
    with Workstation(folder, clock=Clock(1500)) as project:
        Autopilot(project, project.rack(FIRST_RACK)).work(until=step)


def page_one(folder):
    run_unattended(folder, lambda step: None)
    with pypdfium2.PdfDocument(folder / "signoff.pdf") as pdf:
        pdf[0].render(scale=1.8).to_pil().save(FOLDER / "signoff.png", optimize=True)
    print(FOLDER / "signoff.png")


async def main(folder):
    with open_demo(folder) as project:
        rack = project.rack(FIRST_RACK)
        async with drive(project) as ui:
            save(ui, "racks")
            tilt(project)
            await ui.open(rack, "level")
            await ui.see("STEADY")
            save(ui, "level")
    skip_to(folder, "pressure-hold")
    with Workstation(folder) as project:
        leak(project)
        async with drive(project) as ui:
            await ui.open(rack, "pressure-hold")
            await ui.see("In practice the app pumps")
            await ui.press("y")
            await ui.see("Drop 0.08")
            save(ui, "hold")
    skip_to(folder, "otdr")
    with Workstation(folder) as project:
        async with drive(project) as ui:
            await ui.open(rack, "otdr")
            await ui.press("p")
            await ui.see("Esc Back")
            await ui.press("escape")
            await ui.see("FAILED")
            save(ui, "fibre")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch, "practice")))
        page_one(Path(scratch, "auto"))
