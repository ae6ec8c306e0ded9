"""A night's move on two laptops, with every exception, through the real app in real terminals."""

import pytest

from fieldkit.actions.practice import demo
from fieldkit.actions.practice.autopilot import WRENCH, Autopilot
from fieldkit.actions.work import dock
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records.ids import code
from tests import phone
from tests.needs import needs_pty
from tests.support import PASSPHRASE
from tests.tui.laptop import ENTER, ESC, F5, Laptop
from tests.tui.terminal import FIELDKIT
from tests.writers.racks import pages

pytestmark = needs_pty

# So that nothing races the test: only F5 syncs, and a hold all but stands still until a file appears.
PACED = """
import os
from fieldkit.actions.work.timed_test import TimedTest
from fieldkit.instruments.practice_clock import SampleClock
from fieldkit.tui.services import syncing

syncing.EVERY_SECONDS = float("inf")
go, advance, begun = TimedTest.go, SampleClock.advance, []
TimedTest.go = lambda test, began: (begun.append(test), go(test, began))[1]
SampleClock.advance = lambda clock, s: advance(clock, 0.002 if begun and not os.path.exists({go_on!r}) else s)
"""


class Night:
    """The supervisor's laptop is at the source, and the crew's at the destination."""

    def __init__(self, folder, project):
        self.folder, self.rack = folder, project.rack("A01")
        cables = project.plan(self.rack).cables.values()
        self.ids = {one.label.removeprefix("A01-"): one.id for one in cables}
        self.ports = {one.label.removeprefix("A01-"): code(port_id(project.id, one.a)) for one in cables}
        self.labels = {name: code(key) for name, key in self.ids.items()}
        self.go_on, self.stick = folder / "go-on", folder / "stick"
        self.stick.mkdir()
        self.script = PACED.format(go_on=str(self.go_on)) + FIELDKIT

    def dispatch(self, source):
        source.see("Leave NVLink plugged in")
        source.enter(code(self.rack), "0 of 2 scanned")
        source.enter(self.labels["PA"], "1 of 2 scanned")
        source.enter(self.labels["PB"], "2 of 2 scanned")
        source.press("j", "What is wrong")
        source.enter("Rear door dented", "▌ Grade")
        source.press("1", "Grade A: blocks signing")
        source.press("y", "It blocks signing A01")
        for step in (
            "Drain the manifold",
            "Cap the couplings",
            "Secure the sleds",
            "Check the lifter",
            "Dispatch",
        ):
            source.press("y", f"A01 {step}")
        source.enter("SK-2231", "▌ Temperature sensor's serial")
        source.enter("TL-0873", "▌ Sensors")
        source.press("1", "▌ Seal number")
        source.enter("440918", "▌ Carrier")
        source.enter("Own van", "▌ Condition")
        source.press("1", "y Done")
        source.press("y", "t Transit sheet")
        source.press("t", "Save the transit sheet")
        source.enter(str(sheet := self.folder / "transit.pdf"), "Saved transit.pdf")
        source.press(ESC, "Next step")
        assert "Rear door dented" in pages(sheet)[0]
        return dock.code_in(str(sheet))

    def receive(self, crew, sheet):
        crew.see("Identify the rack")
        crew.enter(sheet, "It left with seal 440918")
        crew.see("PUNCH A Rear door dented", "Punch 1A")
        crew.press("1", "▌ Temperature sensor")
        crew.press("1", "▌ Seal number")
        crew.enter("440918", "1 intact")
        crew.press("1", "▌ Condition")
        crew.press("1", "y Done")
        crew.press("y", "▌ Floor position")
        crew.enter("K11", "y Done")
        crew.press("y", "A01 Level the rack")
        crew.see("STEADY", "y Capture")
        crew.press("y", "A01 Anchor the rack")
        crew.press("y", "A01 Connect power")

    def replace_a_cord_from_the_wrong_port(self, crew):
        crew.enter(self.ports["PB"], "takes A01-PB. Scan its cable")
        crew.enter(self.labels["PA"], "Wrong port: A01-PA is not ticked")
        crew.press("o", "5 Replace a part")
        crew.press("5", "scan the old cable's label")
        crew.enter(self.labels["PA"], "▌ What was wrong")
        crew.enter("Bent pin", "▌ New serial")
        self._finish_replacing(crew, "PA", "A01 Connect power")
        crew.see("wrong port")  # a new cord does not put that right
        for cord in ("PA", "PB"):
            crew.enter(self.ports[cord], f"takes A01-{cord}. Scan its cable")
            crew.enter(self.labels[cord], f"A01-{cord} is in")
        crew.press("y", "▌ Part number")

    def _finish_replacing(self, crew, cable, then):
        crew.enter(f"SN-{cable}", "▌ New lot")
        crew.enter("2436", "y Replace")
        crew.press("y", "Print new labels")
        crew.press("n", "1 to relabel")
        crew.enter(self.labels[cable], then)

    def change_shift_in_the_hold(self, crew):
        crew.enter("EPDM-214", "▌ Lot")
        crew.enter("2410", "y Done")
        crew.press("y", "▌ Wrench set to")
        crew.enter(self.labels["WS"], "1 of 2 scanned")
        crew.enter(self.labels["WR"], "2 of 2 scanned")
        crew.enter("40", "▌ Wrench's serial")
        crew.enter(WRENCH, "y Done")
        crew.press("y", "1 water")
        crew.press("1", "y Done")
        crew.press("y", "A01 Hold the pressure")
        crew.see("Simulated Keller", "y Start")
        crew.press("y", "x Stop")
        crew.press("m", "1 Switch person")
        crew.press("1", "Who is at the keyboard?")
        crew.enter("Night shift", "▌ Outgoing note")
        crew.enter("Spare seals are in the van", "Handover")
        crew.see("RUNNING A01 Hold the pressure, begun by Technician", "PRESSURISED A01", "Spare seals")
        crew.see("grade A, on its transit sheet")
        crew.press(ENTER, "x Stop")
        self.go_on.touch()
        crew.see("A01 Refill with coolant", "y Done")
        crew.press("y", "A01 Inspect and clean")

    def replace_a_failed_trunk(self, crew):
        for done, trunk in enumerate(("T1", "T2", "T3"), 1):
            crew.enter(self.labels[trunk], f"{done} of 4")
        crew.enter(self.labels["T4"], "p Test all")
        crew.press("p", "Go to the trunk")
        crew.press(ENTER, "r Replace")
        crew.press("r", "scan the old cable's label")
        crew.press(ENTER, "Replace the trunk A01-T3")
        crew.press(ENTER, "▌ New serial")  # the fail's own reason is on offer
        self._finish_replacing(crew, "T3", "A01 Inspect and clean")
        crew.enter(self.labels["T3"], "p Test all")
        crew.press("p", "A01 Trace the links")
        crew.press(ESC, "Next step")

    def power_up(self, crew):
        # These steps meet no exception, and test_whole_procedure presses their keys.
        with Workstation(self.folder / "crew", clock=Clock(1500)) as project:
            Autopilot(project, self.rack).work(until="servers-on")
        crew.press("m", "2 Handover")
        crew.press("2", "ENERGISED A01 Its feeds are live")
        crew.press(ENTER, "▌ Highest current")
        crew.enter("61", "y Done")
        crew.press("y", "Its transit sheet lists punch item")
        crew.press("l", "Make it safe now")
        crew.press(ESC, "BLOCKED")

    def attach_photos_and_find_the_lot(self, crew):
        shots = {"IMG_1.jpg": phone.jpeg(1, self.rack), "IMG_2.jpg": phone.jpeg(2, self.ids["T3"])}
        phone.folder(self.folder / "phone", shots)
        crew.press("m", "6 Attach photos")
        crew.press("6", "Type part of a name")
        crew.enter(str(self.folder / "phone"), "y Attach 2")
        crew.press("y", "2 photos attached")
        crew.press("m", "7 Find a lot or serial")
        crew.press("7", "▌ Lot or serial")
        crew.enter("2436", "2436 is in 1 rack")
        crew.see("A01 A01-PA", "A01 A01-T3")
        crew.press(ESC, "BLOCKED")

    def sync(self, laptop, *, first=False):
        ends = ("What the sync brought", "Synced only to")
        laptop.press(F5, *(["Where do you sync?"] if first else ends))
        if first:
            laptop.press("1", "The folder to sync with")
            laptop.enter(str(self.stick), *ends)
        if laptop.shows(ends[0]):
            laptop.press(" ", ends[1])

    def settle_the_door(self, crew, source):
        crew.press("w", "f Fixed")
        crew.press("f", "▌ What was done")
        crew.enter("Panel beaten", "y Mark fixed")
        crew.press("y", "c Close")
        crew.press("c", "▌ Checked by")
        crew.enter("Technician", "y Close")
        crew.press("y", "is closed")
        crew.press("r", "▌ What is still wrong")
        crew.enter("It still shows", "y Reopen")
        crew.press("y", "is reopened")
        crew.press("e", "Change it to")
        crew.press("1", "this makes a request")
        crew.enter("Cosmetic", "y Request")
        crew.press("y", "Send it to a supervisor")
        source.paste(crew.code("FKR"), "approve this?")
        source.see("to grade B", "Reason: Cosmetic", "lacks the latest records of A01", "y Approve")
        source.press("y", "▌ Passphrase")
        source.enter(PASSPHRASE, "Send it back")
        crew.paste(source.code("FKA"), "Approved by Supervisor, and recorded")
        source.press(" ", "Next step")
        crew.press(ESC, "y Sign")

    def sign(self, crew, source):
        crew.press("y", "Ask a supervisor from afar?")
        crew.press("y", "Sync: the supervisor")
        crew.press(" ", "y Sign")
        self.sync(crew)
        self.sync(source)
        source.press("b", "Requests (1) Sign off A01 as moved")
        source.press("r", "a Approve")
        source.press("a", "Review: 1 punch item")
        source.see("y Sign")
        source.press("y", "▌ Passphrase")
        source.enter(PASSPHRASE, "Signed. Sync (F5)")
        self.sync(source)
        crew.press("m", "4 Requests")
        crew.press("4", "Sign off A01 as moved")
        self.sync(crew)
        crew.press(ESC, "PASSED")


@pytest.mark.slow
def test_a_night_on_two_laptops(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "_STAGES", {})
    demo.open_demo(tmp_path / "source").close()
    at_source, at_dock = ("--data", tmp_path / "source"), ("--data", tmp_path / "crew")
    assert cli(*at_source, "rack", "set", "A01", "procedure=move-only").status == 0
    assert cli(*at_source, "invite", "--out", tmp_path / "crew.invite").status == 0
    assert cli(*at_dock, "join", tmp_path / "crew.invite", "--name", "Technician").status == 0
    with Workstation(tmp_path / "source") as project:
        night = Night(tmp_path, project)
        Autopilot(project, night.rack).work(until="leave-nvlink")

    with Laptop(tmp_path / "source", night.script) as source, Laptop(tmp_path / "crew", night.script) as crew:
        night.receive(crew, night.dispatch(source))
        night.replace_a_cord_from_the_wrong_port(crew)
        night.change_shift_in_the_hold(crew)
        night.replace_a_failed_trunk(crew)
        night.power_up(crew)
        night.attach_photos_and_find_the_lot(crew)
        night.sync(source, first=True)
        night.sync(crew, first=True)
        night.settle_the_door(crew, source)
        night.sign(crew, source)

    pdf = tmp_path / "A01.pdf"
    assert cli(*at_dock, "report", "A01", "--out", pdf).status == 0
    assert cli("verify", pdf).status == 0
    assert cli(*at_dock, "verify").status == cli(*at_source, "verify").status == 0
    first, *rest = pages(pdf)
    for text in ("Commissioning was not in its scope", "Rear door dented"):
        assert text in first
    assert "DRAFT" not in first
    for text in (
        "Regraded as B: Cosmetic",
        "serial SN-PA, lot 2436",
        "serial SN-T3, lot 2436",
        "A01-PA was scanned in A01 PDU-B in",
        "begun by Technician, ended by Night shift",
        "Seal number 440918 440918",
        "IMG_2.jpg",
    ):
        assert text in " ".join(rest)
