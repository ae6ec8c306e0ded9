"""The coolant steps, with the CDU's own values in place of typing."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from inspect import isawaitable
from typing import Any

from textual.app import ComposeResult

from fieldkit.actions.extras.redfish import cdu_watch
from fieldkit.actions.instruments.manager import Setup
from fieldkit.actions.steps.form import confirm
from fieldkit.actions.work import attempts
from fieldkit.common.errors import InstrumentFault, Refused
from fieldkit.rules.extras.redfish.evidence import KEY, cdu_answers
from fieldkit.rules.extras.redfish.verdict import coolant_of, supply_sensor
from fieldkit.rules.steps.coolant import Conditions
from fieldkit.tui.dialogs.form import Submit
from fieldkit.tui.kit import Ask, KeyBinding, Label, Panel, Text, badge, joined, toned
from fieldkit.tui.services import trays as service
from fieldkit.tui.steps.coolant import CoolantPanel
from fieldkit.tui.steps.shared.form import FormPanel
from fieldkit.tui.steps.shared.measuring import Offer

_THE_CDU = "the CDU"  # chosen in place of a thermometer
_SHARED = "Another rack shares this connector of the CDU, so type this rack's own values."


class _Cdu:
    """The rack's CDU while a panel is on show. What it does not give is left to be typed."""

    def __init__(self, panel: Panel) -> None:
        self._app, self._rack, self._step = panel.app, panel.rack, panel.step
        self._bmcs = panel.project.bmcs
        self._key = self._bmcs.own_cdu(panel.rack)
        self.typed = False
        if self._key:
            service.view(self._app, self._rack, [self._key])

    def leave(self) -> None:
        if self._key:
            service.leave(self._app, self._rack)

    @property
    def values(self) -> dict[str, str]:
        if self.typed or not self._key:
            return {}
        return cdu_answers(self._step, self._app.project.plan(self._rack), self._bmcs.latest(self._rack))

    @property
    def supply(self) -> tuple[str, Decimal] | None:
        """The supply sensor's name in the register and its temperature, if it can feed a watch."""
        if not self._key or "flow_lpm" not in self.values:
            return None
        device = self._app.project.plan(self._rack).devices[self._key]
        sensor = supply_sensor(device, tray := self._bmcs.latest(self._rack).get(self._key))
        return (sensor, coolant_of(device, tray)["supply_c"]) if sensor else None

    @property
    def status(self) -> Text:
        if not self._key:
            return toned(_SHARED, "muted")
        if (tray := self._bmcs.latest(self._rack).get(self._key)) is None:
            return toned("Reading the CDU…", "muted")
        if self.values or self.typed:
            return toned(" ".join(tray.warnings), "warn")
        if self._bmcs.wanting_login(self._rack, [self._key]):
            return toned("The CDU wants a login: p, among the other keys. Or type its values.", "warn")
        return toned(f"The CDU gives no value for this rack, so type it. {tray.capture.fault}", "warn")

    def keys(self) -> Iterator[KeyBinding]:
        if self.values:
            yield KeyBinding("c", "Type, not the CDU", lambda: setattr(self, "typed", True))
        elif self._key and self._bmcs.wanting_login(self._rack, [self._key]):
            yield KeyBinding("p", "Log in", lambda: service.log_in(self._app, self._rack))

    async def read(self, names: Iterable[str]) -> tuple[dict[str, str], dict[str, Any]]:
        """Read these answers afresh. Also returns the evidence for them."""
        app, rack, wanted, keys = self._app, self._rack, list(names), [self._key or ""]
        reading = await app.work("Reading the CDU", lambda report: self._bmcs.read(rack, keys, report))
        if any(tray.wet for tray in reading.trays.values()):
            service.alarm_if_wet(app, rack, dict(reading.trays))
            raise Refused("The CDU reports a leak. Stop the flow, and find it.")
        values = cdu_answers(self._step, app.project.plan(rack), reading.trays)
        if not values.keys() >= set(wanted):
            raise InstrumentFault(
                "The CDU has stopped giving its values. Read them off its display, and type them."
            )
        return {name: values[name] for name in wanted}, {KEY: reading.evidence(wanted)}


class CduFormPanel(FormPanel):
    def compose(self) -> ComposeResult:
        self._cdu, self._from_cdu = _Cdu(self), Label()
        self._values: dict[str, str] = {}
        yield from (self._from_cdu, *super().compose())

    def on_unmount(self) -> None:
        self._cdu.leave()

    def _asks(self, answers: Mapping[str, str]) -> list[Ask]:
        return [ask for ask in super()._asks(answers) if ask.name not in self._values]

    def readings(self) -> dict[str, str]:
        return super().readings() | self._values

    def update(self) -> None:
        # A calibrated thermometer on the loop counts for more than the CDU's own.
        self._values = {
            name: value for name, value in self._cdu.values.items() if name not in self.live.values
        }
        lines = (
            joined(badge("CDU", "live"), one.title, toned(f"{value} {one.unit}", "live", bold=True), by=" ")
            for one in self.step.fields
            if (value := self._values.get(one.name))
        )
        self._from_cdu.show(joined(*lines, self._cdu.status, by="\n"))
        super().update()

    def keys(self) -> Iterable[KeyBinding]:
        yield from (*super().keys(), *self._cdu.keys())

    async def record(self) -> None:
        if not self._values:
            return await super().record()
        answers, note = self.readings(), self.live.note()
        values, evidence = await self._cdu.read(self._values)
        where = self.project, self.rack, self.step.id
        await self.app.act(confirm, *where, {**answers, **values, **evidence}, files=self.files, note=note)
        self.files = []
        return self.form.clear()


Then = Callable[[Conditions, Mapping[str, str]], object]


async def _submitted(submit: Submit, answers: dict[str, str]) -> None:
    if isawaitable(result := submit(answers)):
        await result


class CduCoolantPanel(CoolantPanel):
    """The CDU gives the flow and the room, and the temperature too unless a thermometer is in use."""

    def compose(self) -> ComposeResult:
        self._cdu = _Cdu(self)
        yield from super().compose()

    def on_unmount(self) -> None:
        self._cdu.leave()

    def limit(self) -> str:
        flow = self._cdu.values.get("flow_lpm")
        return super().limit() + (f". The CDU reads {flow} L/min" if flow else "")

    def choice(self) -> Setup | None:
        return None if self.chosen == _THE_CDU and self._cdu.supply else super().choice()

    def offers(self) -> Iterator[Offer]:
        yield from super().offers()
        if supply := self._cdu.supply:
            title = f"The CDU's own sensor, {supply[0]}"
            yield partial(setattr, self, "chosen", _THE_CDU), title, "" if self.preview else "On show"

    def idle_value(self) -> Decimal | None:
        return supply[1] if not self.preview and (supply := self._cdu.supply) else super().idle_value()

    def idle_advice(self) -> Text:
        if self.preview or not (supply := self._cdu.supply):
            return super().idle_advice() if self.preview else self._cdu.status or super().idle_advice()
        if why := cdu_watch.unregistered(self.project, supply[0]):
            return toned(f"{why} See Register in the menu. Or u sets up a thermometer.", "warn")
        used = [(str(self.sort), supply[0])]
        if reasons := attempts.hindrances(self.project, self.rack, self.step.id, None, used):
            return toned(reasons[0], "warn")
        said = self._cdu.status or toned(f"The CDU's own sensor, {supply[0]}", "muted")
        return joined(said, "Press y to watch its temperature and its flow.", by="\n")

    def idle_keys(self) -> Iterator[KeyBinding]:
        if not self.preview and self._cdu.supply:
            yield KeyBinding("y", "Start", partial(self._ask, "Watch the coolant", [], self._start_on_cdu))
        yield from (*super().idle_keys(), *self._cdu.keys())

    def _start_on_cdu(self, conditions: Conditions, _: Mapping[str, str]) -> None:
        cdu_watch.begin(self.project, self.rack, self.step.id, conditions)

    def _conditions(self, then: Then) -> tuple[list[Ask], Submit]:
        given, extras = self._cdu.values, dict[str, Any]()
        if "flow_lpm" not in given:
            return super()._conditions(then)
        asks, submit = super()._conditions(
            lambda found, answers: then(replace(found, extras=extras), answers)
        )

        async def read_and_submit(answers: dict[str, str]) -> None:
            values, evidence = await self._cdu.read(given)
            extras.update(evidence)
            await _submitted(submit, answers | values)

        return [ask for ask in asks if ask.name not in given], read_and_submit

    async def _ask(self, title: str, more: Sequence[Ask], then: Then) -> None:
        asks, submit = self._conditions(then)
        await (super()._ask(title, more, then) if asks or more else _submitted(submit, {}))
