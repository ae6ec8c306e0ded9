"""Offers, live values and a stray `y` on forms; and what a leak under power leads with."""

from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.steps import coolant, hold
from fieldkit.actions.steps.form import confirm
from fieldkit.actions.steps.shared.offers import offers
from fieldkit.actions.work import attempts, corrections
from fieldkit.common.clock import Clock
from fieldkit.rules.steps.coolant import Conditions
from tests.loops import COOLANT, HOLD, practice, rack_at
from tests.support import add_rack, advance, new_project, state, supervisor
from tests.tui.driver import drive

SEALS = {"part": "EPDM-214", "lot": "2410"}


def offered(project, rack, step, **answers):
    found = offers(project, rack, project.progress(rack)[step].step, answers)
    return {name: offer.value for name, offer in found.items()}


@pytest.fixture
def racks(project):
    """One that is past its torque, and one that is at its seals."""
    first, second = (add_rack(project, name, trunks=1, torque_nm="40") for name in ("A01", "A02"))
    for rack in (first, second):
        advance(project, rack, until="new-seals")
    confirm(project, first, "new-seals", SEALS)
    confirm(project, first, "torque", {"torque": "40", "wrench": "T1"})
    return first, second


def test_only_names_are_offered_and_only_while_they_could_pass(project, racks, monkeypatch):
    first, second = racks
    everything = {step: offered(project, second, step) for step in project.progress(second).steps}
    assert {step: found for step, found in everything.items() if found} == {
        "dispatch": {"carrier": "X1"},
        "new-seals": SEALS,
        "torque": {"wrench": "T1"},
    }
    assert offered(project, second, "new-seals", part="FKM-9") == {"part": "EPDM-214"}
    assert not offered(project, add_rack(project, "A03", type="hgx-liquid"), "new-seals")

    with monkeypatch.context() as later:
        now = project.clock.now() + timedelta(400)
        later.setattr(Clock, "now", lambda self: now)
        assert not offered(project, second, "torque")
    register.recall(project, "wrench", "T1", "Dropped", supervisor=supervisor(project))
    register.recall(project, "lot", "2410", "Porous", supervisor=supervisor(project))
    assert not offered(project, second, "torque")
    assert offered(project, second, "new-seals") == {"part": "EPDM-214"}
    corrections.void(project, first, project.progress(first)["new-seals"].attempts[-1].id, "Wrong bag")
    assert not offered(project, second, "new-seals")


async def test_enter_accepts_an_offer_and_records_nothing_and_a_stray_y_is_dropped(project, racks):
    _, rack = racks
    async with drive(project) as ui:
        await ui.open(rack, "new-seals")
        assert ui.shows("Accept EPDM-214") and ui.shows("last used, on A01")
        await ui.press("escape", "y")  # an offer that nobody accepted is no answer
        assert state(project, rack, "new-seals") == "ready" and ui.shows("Press Enter to accept it")
        await ui.press("enter", "y")
        assert ui.shows("Here y is a letter")
        await ui.press("enter", "enter")
        assert state(project, rack, "new-seals") == "ready"
        await ui.press("y")
        assert project.progress(rack)["new-seals"].attempts[-1].readings == SEALS

        await ui.fill("y")
        assert ui.shows("This is needed")
        await ui.fill("40y", "")
        await ui.press("y")
        assert project.progress(rack)["torque"].attempts[-1].readings == {"torque": "40", "wrench": "T1"}

        await ui.press("f9")
        await ui.fill("supply")  # a word keeps its y
        await ui.press("y")
        assert project.progress(rack)[HOLD].attempts[-1].note == "Leak reported: supply"


@pytest.mark.slow
async def test_a_form_takes_the_value_of_the_instrument_on_this_rack_only(tmp_path):
    with practice(tmp_path / "lab", speed=1500) as lab:
        other, rack = (add_rack(lab, name, trunks=1) for name in ("A01", "A02"))
        for one in (other, rack):
            advance(lab, one, until=COOLANT)
            coolant.run(lab, one, Conditions.from_data({"flow_lpm": "100"}))
        async with drive(lab) as ui:
            await ui.open(other, "pdu-on")  # the probe has moved on since
            assert not (ui.panel.live.waiting or ui.panel.live.values)
            await ui.open(rack, "pdu-on")
            await ui.see("LIVE")
            await ui.fill("100")
            lab.instruments.simulator("thermometer-1").set(60)
            await ui.see("This will FAIL")
            lab.instruments.simulator("thermometer-1").set(23)
            await ui.see("When that is so")
            await ui.press("y")
            made = lab.progress(rack)["pdu-on"].attempts[-1]
            assert made.passed and round(float(made.readings["temperature"])) == 23 and "900004" in made.note


@pytest.mark.slow
async def test_make_safe_takes_the_gauge_of_the_hold_unless_it_is_off_the_loop(tmp_path):
    with practice(tmp_path / "lab", speed=1500) as lab:
        rack = rack_at(lab, HOLD)
        hold.run(lab, rack)
        attempts.report_leak(lab, rack)
        async with drive(lab) as ui:
            await ui.open(rack, "make-safe")
            await ui.see("Open no joint")
            await ui.press("p")
            await ui.see("LIVE")
            await ui.press("t")
            assert [ask.name for ask in ui.panel.form.asks] == ["vented"] and not ui.shows("LIVE")
            await ui.open(rack, HOLD)
            await ui.open(rack, "make-safe")
            await ui.see("When that is so")
            await ui.press("y")
            assert not lab.progress(rack).hazards


@pytest.mark.slow
async def test_a_leak_under_power_leads_with_making_it_safe(tmp_path, cli):
    with new_project(tmp_path / "default-data") as project:
        rack = add_rack(project, trunks=1)
        advance(project, rack, until="switches-on")
        async with drive(project) as ui:
            await ui.open(rack)
            await ui.press("l")
            assert ui.text.index("Make it safe now") < ui.text.index("Keep people")
            await ui.press("enter", "y")
            assert ui.shows("w Make safe")
            assert ui.text.index("Make it safe now") < ui.text.index("Leak reported") and not ui.shows("Soap")
    for command in (
        ("leak", "A01", "--by", "Technician"),
        ("step", "A01", HOLD, "--fail", "Wet floor", "--by", "Technician"),
        ("status", "A01"),
        ("status", "A01", HOLD),
    ):
        said = cli(*command).out
        assert said.startswith("Make it safe now") and "Soap" not in said
