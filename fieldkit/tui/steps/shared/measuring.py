"""What the panels that read an instrument have in common."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from fieldkit.actions.instruments.manager import Claim, Setup
from fieldkit.actions.steps.shared.offers import usable_serials
from fieldkit.actions.work import attempts
from fieldkit.common.numbers import number
from fieldkit.common.units import quantity
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.tui.kit import Ask, KeyBinding, Panel, Text, toned
from fieldkit.tui.screens.instruments import InstrumentsPage

Offer = tuple[Callable[[], None], str, str]
_TICK_SECONDS = 0.2


def number_ask(
    name: str, title: str, unit: str, hint: str = "", *, optional: bool = False, value: str = ""
) -> Ask:
    """A question whose answer is a number."""
    check = partial(quantity, base=unit) if unit in ("bar", "°C", "L/min") else number
    return Ask(name, title, value, unit, optional=optional, hint=hint, check=check)


class MeasuringPanel(Panel):
    """The base of panels that read an instrument."""

    sort: ClassVar[InstrumentType]
    compact = True

    chosen = ""  # the set-up's name, where the technician picked one
    _stopped = False
    _keys: tuple[tuple[str, str], ...] = ()

    def on_mount(self) -> None:
        self.set_interval(_TICK_SECONDS, self._tick)

    def draw(self) -> None:
        """Redraw the live values."""

    def _tick(self) -> None:
        if self._stopped or not self.screen.is_current:
            return
        with self.project.if_free() as free:
            if not free:
                return
            self.draw()
            keys = tuple((key.key, key.label) for key in self.keys())
        if keys != self._keys:
            self._keys = keys
            self.app.changed()

    def stop(self) -> None:
        self._stopped = True

    def candidates(self) -> list[Setup]:
        return self.project.instruments.free(self.sort)

    def choice(self) -> Setup | None:
        """The instrument to use: the one picked, else the last one used on this step, else any free one."""
        free = self.candidates()
        used = [
            one.get("serial")
            for attempt in self.progress[self.step.id].attempts
            for one in attempt.instruments
        ]
        ranked = sorted(free, key=lambda setup: (setup.name != self.chosen, [setup.serial] != used[-1:]))
        return ranked[0] if ranked else None

    def obstacle(self, claim: Claim | None) -> Text:
        """Why this instrument cannot give a pass now."""
        if claim is None:
            manager = self.project.instruments
            jobs = [job for setup in manager.setups(self.sort) if (job := manager.holder(setup.name))]
            lack = (
                f"Every {self.sort} is in use: {', '.join(jobs)}." if jobs else f"No {self.sort} is set up."
            )
            return toned(f"{lack} Press u to set one up, or t to type the readings.", "warn")
        used = [(str(self.sort), claim.identity.serial)]
        reasons = attempts.hindrances(self.project, self.rack, self.step.id, None, used)
        return toned(next(iter(reasons), claim.status), "warn")

    def instrument_key(self) -> KeyBinding:
        return KeyBinding("u", self.sort.capitalize(), self._choose)

    def offers(self) -> Iterator[Offer]:
        now = self.choice()
        for setup in self.candidates():
            yield partial(setattr, self, "chosen", setup.name), setup.title, "On show" if setup == now else ""

    async def _choose(self) -> None:
        offers = [*self.offers(), (self._set_up, "Set up an instrument", "")]
        (await self.app.pick(f"Which {self.sort}?", offers) if offers[1:] else self._set_up)()

    def _set_up(self) -> None:
        self.app.show(InstrumentsPage())

    def serial_ask(self) -> Ask:
        serials = usable_serials(self.project, self.sort)
        only = serials[0] if len(serials) == 1 == len(self.project.state.register.of_sort(self.sort)) else ""
        return Ask("serial", f"Serial of the {self.sort}", only, suggestions=serials)

    def typed_asks(self) -> list[Ask]:
        return [self.serial_ask(), Ask("reason", "Why it is typed")]
