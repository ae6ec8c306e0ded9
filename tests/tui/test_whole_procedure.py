"""One NVL72 rack from its first step to both signatures, by keys and scans, with simulators on real ports."""

from datetime import timedelta

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.instruments.manager import PRACTICE_INSTRUMENTS
from fieldkit.actions.practice.demo import leak, tilt
from fieldkit.actions.steps.fibre.practice import synthetic_traces
from fieldkit.actions.steps.log.practice import synthetic_logs
from fieldkit.common.clock import Clock
from fieldkit.rules.engine.states import State
from fieldkit.rules.records.ids import code, signoff_id
from fieldkit.tui.dialogs.base import Dialog
from tests.support import ANSWERS, PASSPHRASE, add_rack, new_project, state
from tests.tui.driver import drive

MOST_PRESSES = 150


@pytest.fixture
def project(tmp_path):
    with new_project(tmp_path / "data", practice=True, clock=Clock(1500)) as project:
        today = project.clock.now().date()
        for one in PRACTICE_INSTRUMENTS:
            register.enter(
                project, one.sort, one.serial, one.model, today - timedelta(9), today + timedelta(300)
            )
        yield project


class Technician:
    """Does whatever step the app puts in focus. The Enter after a typed value counts as a press."""

    def __init__(self, ui, rack, stick):
        self.ui, self.rack, self.stick = ui, rack, stick
        self.project = ui.app.project

    @property
    def progress(self):
        return self.project.progress(self.rack)

    def state(self, step):
        return state(self.project, self.rack, step)

    async def reaches(self, step, wanted):
        ui = self.ui
        await ui.until(lambda: self.state(step) == wanted, f"{step} to be {wanted}")
        ui.app.changed()
        await ui.settle()

    async def work(self, until=None):
        ui = self.ui
        while self.progress.next and ui.page.step != until:
            step = self.progress[ui.page.step].step
            await getattr(self, step.kind.replace("-", "_"), self.form)(step)
            await self.reaches(step.id, "passed")
            await ui.until(lambda: not isinstance(ui.page, Dialog), "the dialog to close")
            if step.is_signature and self.progress.next:
                await ui.press("n")
            await ui.until(
                lambda step=step: ui.page.step != step.id or not self.progress.next, "the next step"
            )
            await ui.settle()

    async def form(self, step):
        ui = self.ui
        if step.each:
            cells = self.progress[step.id].cells.items()
            return await ui.scan(*(code(item) for item, cell in cells if cell.state is not State.PASSED))
        form = ui.panel.editor()
        for ask in form.asks if form else ():
            await (ui.press("1") if ask.choices else ui.fill(ANSWERS.get(ask.name, "X1")))
        return await ui.press("y")

    async def level(self, step):
        await self.ui.see("STEADY")
        await self.ui.press("y")

    async def hold(self, step):
        await self.ui.see("bar")
        await self.ui.press("y")

    async def coolant(self, step):
        await self.ui.press("y")
        await self.ui.fill("100", "24", "45")
        await self.ui.press("y")

    async def fibre(self, step):
        serial = next(one.serial for one in PRACTICE_INSTRUMENTS if one.sort == "otdr")
        await self._from_the_stick(step, synthetic_traces(self.progress.plan, step, serial=serial))
        await self.ui.see("Nothing is recorded yet")
        await self.ui.press("y")

    async def log(self, step):
        files = synthetic_logs(self.progress.plan, step.options["check"], self.project.clock.now())
        await self._from_the_stick(step, files)

    async def _from_the_stick(self, step, files):
        folder = self.stick / step.id
        folder.mkdir(parents=True)
        for file in files:
            (folder / file.name).write_bytes(file.content)
        await self.ui.press("i")
        await self.choose_folder(folder)

    async def choose_folder(self, folder):
        await self.ui.fill(str(folder))

    async def sign(self, step):
        await self.ui.press("y")
        await self.ui.see("Passphrase")
        await self.ui.fill(PASSPHRASE)

    async def capture(self, trunk):
        """Live, through the OTDR's port."""
        ui = self.ui
        await ui.scan(code(trunk.id))
        for _ in range(trunk.fibres):
            panel = ui.panel
            await ui.press("y")
            await ui.until(lambda panel=panel: not panel.measuring, "the OTDR")
            await ui.settle()

    async def finds_blocked(self, step):
        """Neither the confirming key nor a scan gets past it."""
        ui, here = self.ui, self.ui.page.step
        await ui.open(self.rack, step)
        await ui.press("y")
        assert ui.shows("It waits for") and not self.progress[step].attempts
        await ui.press("w")
        assert ui.page.step == here


async def test_a_clean_rack_takes_at_most_150_key_presses(project, tmp_path):
    rack = add_rack(project, trunks=3, fibres=2, torque_nm="40")
    async with drive(project) as ui:
        await ui.scan(code(rack))
        await Technician(ui, rack, tmp_path).work()
        progress = project.progress(rack)
        assert progress.signature("moved") and progress.signature("accepted")
        assert all(
            attempt.passed and attempt.source != "waiver" for attempt in progress.history.attempts.values()
        )
        print(f"{ui.presses} key presses")
        assert ui.presses <= MOST_PRESSES


@pytest.mark.slow
async def test_a_tilt_a_leak_and_a_dirty_connector_each_block_until_their_retest(project, tmp_path):
    rack = add_rack(project, trunks=3, fibres=2, nodes="2")
    tilt(project)
    leak(project)
    async with drive(project) as ui:
        me = Technician(ui, rack, tmp_path)
        await ui.scan(code(rack))

        await me.work(until="level")
        await ui.see("Raise the")
        await me.level(None)
        await me.reaches("level", "failed")
        await me.finds_blocked("anchor")
        await ui.see("Turn the feet")
        await ui.press("p")
        await ui.see("Tilt it")

        await me.work(until="pressure-hold")
        await me.hold(None)
        await me.reaches("pressure-hold", "failed")
        await ui.see("ultrasonic detector")
        await ui.see(
            ": Hold the pressure"
        )  # its end is told here, or it would be an alarm on the next screen
        assert (me.state("refill"), me.state("pdu-on")) == ("blocked", "blocked")
        await me.finds_blocked("refill")
        await ui.see("Mend the leak")
        await ui.press("p", "w")
        assert ui.page.step == "make-safe"
        await ui.see("Open no joint")
        await ui.press("p")
        await ui.see("Gauge after venting")

        await me.work(until="otdr")
        *_, dirty = trunks = list(me.progress.plan.trunks.values())
        for trunk in trunks:
            await me.capture(trunk)
        await me.reaches("otdr", "failed")
        await ui.see("0.820")
        await ui.open(rack, "trace-links")
        await ui.scan(code(dirty.id))
        assert ui.shows("is blocked") and not me.progress["trace-links"].attempts
        await ui.open(rack, "otdr")
        await ui.press("w")
        await ui.scan(code(dirty.id))
        await me.capture(dirty)
        await me.reaches("otdr", "passed")

        await me.work()
        progress = me.progress
        assert progress.signature("moved") and progress.signature("accepted")
        for step, item in (("level", None), ("pressure-hold", None), ("otdr", dirty.id)):
            made = progress[step].cells[item].attempts
            assert [(a.verdict, a.source) for a in made] == [("fail", "instrument"), ("pass", "instrument")]
        assert len(progress["new-seals"].attempts) == 2

        await ui.scan(code(signoff_id(progress.signature("moved").id)))
        await ui.see("CURRENT sign-off")
