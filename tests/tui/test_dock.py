"""The transit sheet and the dock, in the app."""

import pytest

from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.actions.work import dock, punch
from fieldkit.rules.records.ids import code as label
from fieldkit.writers.labels import queues
from tests.actions.work.test_dock import _sites, dispatch, midway, rack, scanned, source, there  # noqa: F401
from tests.support import state
from tests.tui.driver import drive

# ruff: noqa: F811
pytestmark = pytest.mark.slow


async def test_dispatch_prints_by_itself_once_a_printer_is_chosen(source, rack, monkeypatch):
    jobs = []
    monkeypatch.setattr(queues, "send", lambda queue, content, stock, raw: jobs.append((queue, content)))
    set_preference(source, "transit.printer", "office")
    async with drive(source) as ui:
        await ui.open(rack)
        await ui.fill("S1", "T1")
        await ui.press("1")
        await ui.fill("4471", "Carrier")
        await ui.press("1", "y")
        await ui.see("is queued on office")
        assert ui.page.step == "receive" and ui.shows("Transit sheet")
    ((queue, pdf),) = jobs
    assert queue == "office" and dock.checked(source, scanned(pdf)[0]).answers["seal"] == "4471"


async def test_a_sheet_leads_to_receive_and_a_wrong_seal_is_seen_before_it_is_recorded(source, midway, rack):
    punch.add(source, rack, "Rear door [b]dented")
    code = "$" + dispatch(source, rack)
    async with drive(midway) as ui:
        await ui.scan(code[:-5])
        await ui.see("altered or cut off")
        await ui.press("space")
        await ui.open(midway.rack("A02"))
        await ui.scan(code)
        await ui.see("the transit sheet of A01")
        await ui.press("o")
        await ui.see("seal 0048213")
        assert ui.shows("Rear door [b]dented") and ui.shows("signed at the source")
        await ui.scan("SW-40417")
        assert ui.shows("SW-40417 ✓")
        await ui.press("1", "1")
        await ui.scan(code)  # in the seal's field, where it must not be typed
        await ui.fill("0048218")
        await ui.press("1", "1")
        assert ui.shows("This will FAIL. Seal number is 0048218, but was 0048213")
        await ui.press("up", "up", "up", "end", "backspace")
        await ui.fill("3")
        await ui.press("enter", "enter", "y")
        assert state(midway, rack, "receive") == "passed"


async def test_a_label_at_the_dock_leads_to_receive_but_never_in_silence(there, rack):
    other = there.rack("A02")
    async with drive(there) as ui:
        await ui.scan(label(rack))
        await ui.see("At the destination? Press d.")
        await ui.press("d")
        assert ui.shows("Has A01 arrived at Hall 2?") and not there.progress(rack).dispatched
        await ui.press("y")
        assert ui.page.step == "receive" and ui.shows("No seal to check against")
        await ui.press("escape")
        await ui.scan(label(other))
        await ui.see("Has A02 arrived")
        await ui.press("n")
        await ui.see("At the destination?")
    assert not there.progress(other).dispatched and not preference(there, "dock")


async def test_the_question_takes_a_sheet_for_its_answer(source, midway, rack):
    async with drive(midway) as ui:
        await ui.menu("At the dock")
        await ui.scan(label(rack))
        await ui.see("needs a supervisor")
        code = dispatch(source, rack)
        await ui.paste(f"{code[:100]}\n{code[100:]}")
        await ui.see("seal 0048213")
