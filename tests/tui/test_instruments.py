from datetime import timedelta

from fieldkit.actions.instruments import register, setup
from fieldkit.common.clock import Clock
from fieldkit.instruments.ports import Port
from fieldkit.instruments.simulators import simulator
from tests.support import PASSPHRASE, SERIAL, add_rack, advance, new_project, state
from tests.tui.driver import drive


async def test_a_gauge_is_set_up_registered_watched_and_forgotten(project, monkeypatch):
    with simulator("keller", Clock(), serial="123456") as gauge:
        gauge.pump("4.512")
        gauge.fail()
        monkeypatch.setattr(setup, "ports", lambda: [Port(gauge.port, "K-114 [/]")])
        async with drive(project) as ui:
            await ui.menu("Instruments")
            await ui.see("No instrument is set up")
            await ui.press("a")
            await ui.choose("Keller Series 30")
            await ui.press("1")
            await ui.fill("", "", "")
            await ui.choose("K-114 [/]")
            await ui.see("sensor fault")
            assert ui.shows("> FA 49 01 A1 A7")
            gauge.fail(False)
            await ui.press("escape")
            await ui.choose("K-114 [/]")
            await ui.see("It reads 4.512 bar")
            await ui.fill("", "")
            await ui.press("y")
            await ui.see("Copy it from the certificate")
            await ui.fill(str(project.clock.now().date()), "", "0.005")
            await ui.press("y")
            await ui.see("4.512 bar in date")
            assert ui.shows("not verified on hardware")
            await ui.press("b")
            await ui.see("< FA 49 01 A1 A7 FA 49")
            await ui.press("escape", "x", "y")
            await ui.see("No instrument is set up")
    assert project.state.register.find("gauge", "123456").model == "Keller Series 30"


async def test_an_unplugged_simulator_blanks_and_comes_back(tmp_path):
    with new_project(tmp_path, practice=True) as project:
        project.instruments.simulator("gauge-1").pump("4.5")
        async with drive(project) as ui:
            await ui.menu("Instruments")
            await ui.see("4.500 bar")
            await ui.press("p")
            await ui.see("is not plugged in")
            assert not ui.shows("4.500 bar")
            await ui.press("p")
            await ui.see("4.500 bar")


async def test_a_supervisor_waives_and_recalls_from_the_register(project):
    rack = add_rack(project, torque_nm="40")
    advance(project, rack, until="pressure-setup")
    today = project.clock.now().date()
    register.enter(project, "continuity", "A[/]", "Tester", today - timedelta(400), today - timedelta(35))
    async with drive(project) as ui:
        await ui.menu("Register")
        await ui.see("OVERDUE")
        await ui.press("w")
        await ui.fill(str(today + timedelta(7)), "Checked on site")
        await ui.press("y")
        await ui.see("assphrase")
        await ui.fill(PASSPHRASE)
        await ui.see("by Supervisor: Checked on site")

        ui.page.query_one("Rows").select(("wrench", SERIAL))
        await ui.press("x")
        await ui.fill("Dropped")
        await ui.press("y")
        await ui.see("assphrase")
        await ui.fill(PASSPHRASE)
        await ui.see("1 retest in 1 rack")
        assert state(project, rack, "torque") == "stale"
        await ui.press("enter")
        await ui.see("STALE")
