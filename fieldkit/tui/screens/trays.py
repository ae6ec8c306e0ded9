"""A rack's elevation as its BMCs give it: dry or wet, power, serial and slot."""

from collections.abc import Iterable

from textual.app import ComposeResult

from fieldkit.common.errors import Refused
from fieldkit.rules.extras.redfish.elevation import ElevationRow, elevation, judge_now
from fieldkit.rules.extras.redfish.verdict import addressed
from fieldkit.tui.kit import Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, Text, joined, toned
from fieldkit.tui.services import trays as service
from fieldkit.tui.widgets.elevation import state_of


class TraysPage(Page):
    """Lists the rack's BMCs from top to bottom, and keeps reading them."""

    help = (
        "Each line is what a BMC says now. fieldkit only reads. A silent BMC proves nothing, and dry trays "
        "are not a dry rack. Before the move, b keeps the serials and slots to compare afterwards."
    )
    DEFAULT_CSS = "TraysPage #detail { height: 4; border-top: solid $line; }"

    def __init__(self, rack: str) -> None:
        super().__init__()
        self.rack = rack
        columns = [Column("U", 2, right=True), Column("Device"), Column("State", 6), Column("Dry", 3)]
        columns += [Column("Power", 5), Column("Serial", 15), Column("Slot", 4), Column("On leak", 8)]
        self._rows, self._detail = Rows(columns), Label(id="detail")
        self._shown: dict[str, ElevationRow] = {}
        self._pointed = False  # at the first device in trouble

    def body(self) -> ComposeResult:
        yield from (self._rows, self._detail)

    def on_mount(self) -> None:
        service.view(self.app, self.rack)

    def on_unmount(self) -> None:
        service.leave(self.app, self.rack)

    def rack_in_view(self) -> str:
        return self.rack

    def update(self) -> None:
        history, trays = self.project.history(self.rack), self.project.bmcs.latest(self.rack)
        self._shown = {row.key: row for row in elevation(history, trays)}
        self.heading = f"Trays of {history.plan.name}: {judge_now(history, trays).facts['summary']}"
        self._rows.show((key, _cells(row)) for key, row in self._shown.items())
        troubled = [row for row in self._shown.values() if row.tray and not row.judgement.passed]
        if troubled and not self._pointed and len(trays) == len(self._shown):
            self._pointed = True
            self._rows.select(min(troubled, key=lambda row: row.word != "wet").key)
        row = self._shown.get(self._rows.current)
        self._detail.show(_detail(row) if row else "")

    def keys(self) -> Iterable[KeyBinding]:
        from fieldkit.actions.telemetry.recording import takes_baseline

        bmcs = self.project.bmcs
        if bmcs.wanting_login(self.rack):
            yield KeyBinding("p", "Log in", lambda: service.log_in(self.app, self.rack))
        if (bmc := bmcs.of(self.rack).get(self._rows.current)) and bmc.offered:
            yield KeyBinding("t", "Trust its certificate", self._trust)
        if takes_baseline(self.project.progress(self.rack)):
            yield KeyBinding("b", "Keep as baseline", self._baseline, confirms=True)
        yield from self._rows.keys()

    async def _trust(self) -> None:
        bmcs, key = self.project.bmcs, self._rows.current
        bmc = bmcs.of(self.rack)[key]
        offered = bmc.offered
        text = (
            f"{bmc.address} now shows another certificate, with this SHA-256:\n{offered}\n\n"
            "Trust it only if you know why: a new tray, new firmware or a reset. The BMC then gets your "
            "password, and the sign-off says that its certificate changed."
        )
        await self.app.confirm(f"Trust {self._shown[key].device.name}?", text, "Trust it")
        bmc.trusted = (offered,)
        await self.app.work("Reading it", lambda report: bmcs.read(self.rack, [key], report))

    async def _baseline(self) -> None:
        from fieldkit.actions.telemetry.recording import record_baseline

        bmcs = self.project.bmcs
        reading = await self.app.work("Reading the trays", lambda report: bmcs.read(self.rack, None, report))
        count = await self.app.act(record_baseline, self.project, self.rack, reading)
        self.app.say(f"Kept the serials and slots of {count} of {len(reading.trays)} devices.", "pass")


def _cells(row: ElevationRow) -> list[Text]:
    unit, name, _, dry, power, serial, slot = row.cells
    cuts = row.tray.cuts_power if row.tray else None
    policy = toned("stays on", "warn") if cuts is False else toned("cuts off" if cuts else "", "muted")
    lit = toned(power.replace("powering", "…"), "live" if power == "on" else "muted")
    return [toned(unit, "muted"), name, state_of(row), dry, lit, serial, slot, policy]


def _detail(row: ElevationRow) -> Text:
    where = toned(row.device.bmc_address, "muted")
    if row.tray is None:
        return joined(where, "Reading…")
    if row.judgement.reasons:
        return joined(
            where, toned(" ".join(row.judgement.reasons), "fail" if row.word in ("wet", "wrong") else "warn")
        )
    return joined(where, row.judgement.facts["summary"])


def show_trays(app: Shell) -> None:
    assert app.rack
    if not addressed(plan := app.project.plan(app.rack)):
        raise Refused(
            f"The plan gives no BMC address in {plan.name}. Import a device list with bmc_address and "
            "detectors, or press b on a device in the rack's plan."
        )
    app.show(TraysPage(app.rack))


MENU = [MenuItem("Read the trays", show_trays, "Rack", "Leak detectors, power and serials", rack=True)]
