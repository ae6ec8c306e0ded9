"""Run by the Windows kit's Python: takes A01 through its hold in the app, with the gauge that is set up."""

import asyncio
import sys
from pathlib import Path

sys.path.append("C:/checkout")

from fieldkit.actions.workstation import Workstation
from fieldkit.rules.steps.shared.timed_phases import Stage
from tests.support import state
from tests.tui.driver import drive


async def hold(project):
    rack = project.rack("A01")
    async with drive(project) as ui:
        await ui.open(rack, "pressure-hold")
        await ui.see("Keller Series 30 123456")
        await ui.press("y")
        await ui.until(lambda: project.timed_tests.running[0].view.stage is Stage.SETTLING)
        project.timed_tests.running[0].hurry()
        await ui.until(lambda: state(project, rack, "pressure-hold") == "passed")
        await ui.see("PASS")


with Workstation(Path("data")) as opened:
    asyncio.run(hold(opened))
