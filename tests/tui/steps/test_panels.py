"""How a step finds its panel, and what is said above it."""

from dataclasses import replace

from fieldkit.actions.work import attempts
from fieldkit.common.registry import modules_in
from fieldkit.tui.kit import Panel
from fieldkit.tui.rack.page import panel_for
from fieldkit.tui.steps.shared.form import FormPanel
from fieldkit.tui.steps.shared.items import ItemsPanel
from tests.loops import HOLD, rack_at
from tests.support import add_rack
from tests.tui.driver import drive

REASON = (
    "The pressure fell by 0.412 bar in the 15 minutes of the hold, after the correction for the "
    "temperature of the water in the loop, as read at the return manifold, and the limit is 0.1 bar."
)


def test_each_module_declares_its_panel_so_that_mypy_checks_it():
    for module in modules_in("fieldkit.tui.steps"):
        assert module.__annotations__["PANEL"] == type[Panel], module


def test_a_kind_with_no_module_gets_the_form_s_panel(project):
    toy = replace(project.progress(add_rack(project))["leave-nvlink"].step, kind="toy")
    assert (panel_for(toy), panel_for(replace(toy, each="trunk"))) == (FormPanel, ItemsPanel)


async def test_a_fail_s_reason_shows_to_its_end_on_the_step_and_on_make_safe(project):
    rack = rack_at(project, "switches-on")
    attempts.fail(project, rack, HOLD, REASON)
    async with drive(project) as ui:
        for step in (HOLD, "make-safe"):
            await ui.open(rack, step)
            assert ui.shows(REASON), ui.text
