"""Taps on rows and keys, and pastes into text fields."""

import pytest

from fieldkit.rules.records.ids import code
from fieldkit.tui.kit import Ask
from tests.loops import rack_at
from tests.support import add_rack, state
from tests.tui.driver import drive


async def test_a_step_is_opened_and_recorded_by_taps_alone(project):
    add_rack(project)
    rack = rack_at(project, "leave-nvlink", "A02")
    async with drive(project) as ui:
        await ui.tap("A02")
        assert ui.app.rack == rack and ui.shows("2 racks")
        await ui.tap("Leave NVLink")
        assert ui.page.step == "leave-nvlink"
        await ui.pilot.mouse_down(offset=(40, 23))  # a swipe that ends on the key
        await ui.pilot.mouse_up(offset=(4, 22))
        await ui.tap("When it is done")
        assert state(project, rack, "leave-nvlink") == "ready"
        await ui.tap("Done")
        assert state(project, rack, "leave-nvlink") == "passed"
        await ui.tap("Back")
        await ui.tap("↑")
        assert ui.app.rack != rack


async def test_taps_on_a_cable_choose_it_and_never_tick_it(project):
    rack = rack_at(project, "disconnect-mpo")
    last = list(project.plan(rack).trunks.values())[-1]
    async with drive(project) as ui:
        await ui.open(rack)
        for _ in range(3):
            await ui.tap(last.label)
        assert ui.panel.item() == last.id
        assert not project.progress(rack)["disconnect-mpo"].attempts


async def test_a_form_s_questions_and_choices_answer_to_taps(project):
    asks, answers = [Ask("a", "Serial", "old"), Ask("b", "Seal", choices=("whole", "broken"))], []
    async with drive(project) as ui:
        ui.app.launch(lambda: ui.app.form("Check", asks, submit=answers.append))
        await ui.see("Serial")
        await ui.tap("Seal")
        await ui.tap("broken")
        await ui.tap("Serial")
        await ui.fill("new")
        await ui.tap("Save")
    assert answers == [{"a": "new", "b": "broken"}]


@pytest.mark.parametrize(
    ("ask", "pasted", "answer"),
    [
        (Ask("a", "Note", "offered"), "[b]Łódź\x1b\r\n", "[b]Łódź"),
        (Ask("a", "Note"), "x" * 900, "x" * 900),
        (Ask("a", "Passphrase", secret=True), code("C0123456789AB"), code("C0123456789AB")),
    ],
    ids=["markup", "long", "secret"],
)
async def test_a_field_takes_a_paste_whole_and_its_line_break_submits_nothing(project, ask, pasted, answer):
    answers = []
    async with drive(project) as ui:
        ui.app.launch(lambda: ui.app.form("Paste", [ask], confirms=False, submit=answers.append))
        await ui.see(ask.title)
        await ui.paste(pasted)
        assert not answers
        await ui.press("enter")
    assert answers == [{"a": answer}]


async def test_a_field_shows_no_control_character_and_edits_in_the_middle(project):
    async with drive(project) as ui:
        ui.app.launch(lambda: ui.app.form("Edit", [Ask("a", "Note", "row\x1b[31m one")]))
        await ui.see("row [31m one")
        await ui.press("end", "left", "left", "left", "ctrl+u", "n")
        assert ui.shows("Note none")
