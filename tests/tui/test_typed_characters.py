"""Keys and typed characters for a second clean rack, from `level` to both signatures."""

import pytest

from fieldkit.actions.instruments import register
from tests.support import ANSWERS, PASSPHRASE, add_rack, advance
from tests.tui.driver import drive
from tests.tui.test_whole_procedure import Technician, project  # noqa: F401 - a fixture

# The names that the demo uses, on both racks.
NAMES = {"part": "EPDM-214", "lot": "2410", "wrench": "900006", "partition": "burn-in"}
# The same technician, with nothing offered and no live value on a form.
KEYS_UNAIDED, TYPED_UNAIDED = 59, 48


class Reader(Technician):
    """Takes an offer that is right, and types the rest. Folders are pasted: their length is the machine's."""

    async def form(self, step):
        ui = self.ui
        if step.each:
            return await super().form(step)
        await ui.until(
            lambda: not (getattr(ui.panel, "live", None) and ui.panel.live.waiting), "a live value"
        )
        await ui.settle()
        for ask in ui.panel.editor().asks:
            answer = ANSWERS.get(ask.name)
            if ask.choices:
                await ui.press("1")
            else:
                await (ui.press("enter") if ui.shows(f"Accept {answer}") else ui.fill(answer))
        return await ui.press("y")

    async def choose_folder(self, folder):
        await self.ui.paste(str(folder))
        await self.ui.press("enter")


@pytest.mark.slow
async def test_a_second_rack_takes_half_the_typing_and_no_more_keys(project, tmp_path, monkeypatch):  # noqa: F811
    model = project.state.register.find("wrench", "T1")
    register.enter(project, "wrench", NAMES["wrench"], model.model, model.calibrated, model.due)
    figures = {"torque_nm": "40", "nodes": "2", "min_busbw": "700"}
    figures |= {"bios": "1.4.2", "bmc": "2.17", "vbios": "97.00.B9.00.69"}  # the baseline is waived here
    first, rack = (add_rack(project, name, trunks=1, fibres=2, **figures) for name in ("A01", "A02"))
    for name, value in NAMES.items():
        monkeypatch.setitem(ANSWERS, name, value)
    advance(project, first)
    advance(project, rack, until="level")
    async with drive(project) as ui:
        await ui.open(rack, "level")
        await Reader(ui, rack, tmp_path).work()
    assert project.progress(rack).signature("accepted")
    typed = ui.typed - 2 * len(PASSPHRASE)
    print(f"{ui.presses} keys, {typed} characters and two passphrases")
    assert ui.presses <= KEYS_UNAIDED and typed <= TYPED_UNAIDED / 2
    recorded = {k: v for one in project.history(rack).attempts.values() for k, v in one.readings.items()}
    assert {name: recorded[name] for name in NAMES} == NAMES
