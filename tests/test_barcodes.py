"""Makers' serials and lots that arrive in a wrong keyboard layout."""

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.outputs.finding import find
from fieldkit.actions.scripted import record_step
from fieldkit.actions.work import runs
from fieldkit.actions.work.blocks import hindrances
from fieldkit.actions.work.replacing import replace_part
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.records.barcodes import garbled, layout_hint, looks_garbled
from fieldkit.rules.records.keyboard_tables import LAYOUTS
from tests.actions.work.test_dock import READ, SENT
from tests.support import add_rack, advance, state, supervisor
from tests.tui.driver import drive
from tests.tui.framework.test_scanner_gate import Desk, Field, spaced, through
from tests.xkb import through_xkb

SERIAL = "TR-88213/A"
CHANGING = [name for name in LAYOUTS if name not in ("US", "UK")]
NORDIC = ("Swedish/Finnish", "Norwegian", "Danish")  # TR+88213-A could be a serial


@pytest.mark.parametrize("laptop", CHANGING)
def test_a_garbled_serial_is_recognised(laptop):
    typed = through_xkb(SERIAL, "US", laptop)
    assert "Set the scanner to the laptop's layout" in garbled(typed, SERIAL)
    assert layout_hint(typed, SERIAL) and layout_hint(SERIAL, typed)
    assert bool(looks_garbled(typed)) == (laptop not in NORDIC)


@pytest.mark.parametrize(
    "text",
    [SERIAL, "LOT#24_36", "(01)09501101530003", "it's", "O'NEIL", "data\\a1.csv", "2,015", "4,6bar",
     "100%", "21°C", "12,50", "-0,60", "1,000.5", "https://example.com/?sn=12", "Müller2", "A01 leaf:1"],
)  # fmt: skip
def test_honest_text_is_not_doubted(text):
    assert not looks_garbled(text)


def test_another_serial_is_not_taken_for_a_garbled_one():
    assert not any(garbled(one, "Y-12") for one in ("Y-12", "y-12", "Z-12", "Y-13", "Y'13", "Y12", ""))
    assert not garbled("Z12", "Y12") and layout_hint("Z12", "Y12") and not layout_hint("Y13", "Y12")


def test_a_field_refuses_it_from_a_scanner_and_takes_it_from_a_person():
    desk = through(spaced("TR'88213-A\r", 0.01), Desk(Field()))
    assert desk.keys == ["backspace"] * 10 and "Spanish" in desk.scans[0]
    for desk in (
        through(spaced("TR'88213-A\r", 0.3), Desk(Field())),
        through(spaced("TR'88213-A\r", 0.01), Desk(Field(password=True))),
        through(spaced(f"{SERIAL}\r", 0.01), Desk(Field())),
    ):
        assert (desk.keys, desk.scans) == (["enter"], [])


def fit_seals(project, rack, lot):
    record_step(project, rack, "new-seals", {"part": "EPDM-214", "lot": lot})


@pytest.fixture
def arrived(project):
    rack = add_rack(project, nodes="1")
    runs.begin_run(project, rack, at_receive=True)
    advance(project, rack, "new-seals")
    return rack


@pytest.mark.parametrize(
    "laptop", ["German", "French", "Spanish", "Italian", "Portuguese", "Czech", "Russian"]
)
def test_a_recall_reaches_a_lot_that_was_recorded_garbled(project, arrived, laptop):
    typed = through_xkb("LY-2291/A", "US", laptop)
    fit_seals(project, arrived, typed)
    done = project.summary(arrived)
    retests = register.recall(project, "lot", "LY-2291/A", "Splits", supervisor=supervisor(project))
    assert [one.step for one in retests] == ["new-seals"] and state(project, arrived, "new-seals") == "stale"
    assert project.summary(arrived) != done
    assert [(one.rack, one.recalled) for one in find(project, "LY-2291/A")] == [(arrived, True)]
    with pytest.raises(Refused, match="recalled"):
        fit_seals(project, arrived, typed)
    with pytest.raises(Refused, match="recalled"):
        replace_part(project, arrived, "A01-W01", "Kinked", lot=typed)
    fit_seals(project, arrived, "LZ-2291/A")
    assert state(project, arrived, "new-seals") == "passed"


def test_the_old_part_does_not_pass_for_a_new_one(project, arrived):
    replace_part(project, arrived, "A01-W01", "Kinked", serial=SERIAL)
    for laptop in CHANGING:
        with pytest.raises(BadInput, match="keyboard layout"):
            replace_part(project, arrived, "A01-W01", "Kinked", serial=through_xkb(SERIAL, "US", laptop))


def test_nobody_is_told_to_register_an_instrument_twice(project, arrived):
    wrench = project.state.register.of_sort("wrench")[0].serial
    (reason,) = hindrances(
        project, arrived, "new-seals", None, [("wrench", through_xkb(wrench, "US", "French"))]
    )
    assert "French" in reason and "Add it" not in reason


def dispatched(project, seal):
    rack = add_rack(project)
    advance(project, rack, "dispatch")
    record_step(project, rack, "dispatch", SENT | {"seal": seal})
    return rack


def test_a_garbled_seal_or_sensor_is_no_final_fail(project):
    rack = dispatched(project, SERIAL)
    for laptop in CHANGING:
        with pytest.raises(BadInput, match="keyboard layout"):
            record_step(project, rack, "receive", READ | {"seal": through_xkb(SERIAL, "US", laptop)})
    with pytest.raises(BadInput, match="Spanish"):
        record_step(project, rack, "receive", READ | {"seal": SERIAL, "shock_sensor": "SW'40417"})
    assert not project.history(rack).attempts_at("receive", None).attempts
    record_step(project, rack, "receive", READ | {"seal": SERIAL})
    assert state(project, rack, "receive") == "passed"


@pytest.mark.parametrize(("sent", "read"), [("TR'88213-A", SERIAL), ("Y12", "Z12")])
def test_a_seal_that_may_be_another_still_fails_and_names_the_layout(project, sent, read):
    rack = dispatched(project, sent)
    record_step(project, rack, "receive", READ | {"seal": read})
    (attempt,) = project.history(rack).attempts_at("receive", None).attempts
    assert not attempt.passed and "keyboard layout" in attempt.reasons[0]


@pytest.mark.slow
async def test_the_app_takes_a_garbled_lot_out_of_its_field(project, arrived):
    async with drive(project) as ui:
        await ui.open(arrived, "new-seals")
        await ui.fill("EPDM-214")
        ui.app.dispatch.gate.timed = True
        await ui.scan("Lß2291")
        ui.app.dispatch.gate.timed = False
        assert ui.shows("It arrived as Lß2291") and ui.shows("laptop to German"), ui.text
        await ui.press("space")
        assert ui.app.dispatch.editor().value == ""
        await ui.scan("L-2291")
        await ui.press("y")
        assert [one.rack for one in find(project, "L-2291")] == [arrived]
        await ui.paste("A01'T01")
        assert ui.shows("Spanish"), ui.text
