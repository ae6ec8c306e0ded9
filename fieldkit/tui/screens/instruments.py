"""This laptop's instruments, live, and the bytes behind their readings."""

from collections.abc import Iterator

from textual.app import ComposeResult

from fieldkit.actions.instruments.manager import Claim
from fieldkit.actions.instruments.register_text import standing
from fieldkit.actions.instruments.setup import dump, in_words, known_drivers
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.tui.kit import Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, toned
from fieldkit.tui.screens.instrument_setup import set_up_instrument
from fieldkit.tui.screens.register import RegisterPage, enter_calibration, standing_word, tone_for
from fieldkit.tui.text import Text, joined

_REFRESH_SECONDS = 0.25


class InstrumentsPage(Page):
    """Lists this laptop's instruments, with live readings."""

    heading = "Instruments on this laptop"
    help = (
        "Set an instrument up once, and it is found again on whichever port it is plugged into. "
        "It gives a pass only while the register has it in calibration. "
        "If it gives no reading, Bytes shows what goes over its cable."
    )
    DEFAULT_CSS = "InstrumentsPage #about { height: 6; border-top: solid $line; }"

    def __init__(self) -> None:
        super().__init__()
        self._claims: dict[str, Claim] = {}
        self._untried = {info.name for info in known_drivers() if not info.tried_on_hardware}
        columns = [
            Column("Name", 13),
            Column("Instrument"),
            Column("Reading", 15, True),
            Column("Calibration", 12),
        ]
        self._rows = Rows(columns, empty="No instrument is set up. Plug one in, and press a.")
        self._about = Label(id="about")

    def body(self) -> ComposeResult:
        yield self._rows
        yield self._about

    def on_mount(self) -> None:
        self.app.launch(self._watch)
        self.set_interval(_REFRESH_SECONDS, self._tick)

    def on_unmount(self) -> None:
        self._release()

    def keys(self) -> Iterator[KeyBinding]:
        yield KeyBinding("a", "Add", self._add)
        if claim := self._claims.get(self._rows.current):
            setup = claim.setup
            yield KeyBinding(
                "c", "Calibration", lambda: enter_calibration(self.app, setup.sort, setup.serial, setup.model)
            )
            yield KeyBinding("b", "Bytes", lambda: self.app.show(BytesPage(claim)))
            if simulator := claim.simulator:
                plugged = bool(simulator.port)
                yield KeyBinding(
                    "p", "Unplug" if plugged else "Plug in", simulator.unplug if plugged else simulator.replug
                )
            else:
                yield KeyBinding("x", "Forget", self._forget)
        yield KeyBinding("r", "Register", lambda: self.app.show(RegisterPage()))
        yield from self._rows.keys()

    def update(self) -> None:
        self._rows.show((name, self._cells(claim)) for name, claim in self._claims.items())
        claim = self._claims.get(self._rows.current)
        self._about.show(self._describe(claim) if claim else "")

    def _tick(self) -> None:
        if self.is_current and not self.closed:
            self.update()

    def _cells(self, claim: Claim) -> list[Text]:
        setup, reading = claim.setup, claim.reading
        value = toned(in_words(reading), "live") if reading else toned("NO READING", "warn")
        calibration = standing_word(standing(self.project, setup.sort, setup.serial))
        return [setup.name, setup.title, "" if setup.sort is InstrumentType.OTDR else value, calibration]

    def _describe(self, claim: Claim) -> Text:
        setup = claim.setup
        calibration, job = (
            standing(self.project, setup.sort, setup.serial),
            self.project.instruments.holder(setup.name),
        )
        port = claim.port or (claim.simulator.port if claim.simulator else setup.port)
        facts = [f"{setup.driver} on {port}" if port else setup.driver, f"in use for {job}" if job else ""]
        facts.append("not verified on hardware" if setup.driver in self._untried else "")
        return joined(
            toned(", ".join(filter(None, facts)), "muted"),
            toned(claim.status, "warn"),
            toned(calibration.text, tone_for(calibration) if calibration.blocks else "plain"),
            by="\n",
        )

    def _watch(self) -> None:
        if not self.closed:
            manager = self.project.instruments
            self._claims = {setup.name: manager.watch(setup.name) for setup in manager.setups()}

    def _release(self) -> None:
        for claim in self._claims.values():
            claim.release()

    async def _add(self) -> None:
        self._release()  # it may be one of these, on a new adapter
        try:
            setup = await set_up_instrument(self.app)
        finally:
            self._watch()
        self.update()
        self._rows.select(setup.name)
        self.app.say(f"{setup.title} is set up as {setup.name}.", "pass")
        if standing(self.project, setup.sort, setup.serial).state == "unregistered":
            await enter_calibration(self.app, setup.sort, setup.serial, setup.model)

    async def _forget(self) -> None:
        setup = self._claims[self._rows.current].setup
        text = "It stays in the register, and its results stand. It can be set up again."
        await self.app.confirm(f"Forget {setup.title}?", text, verb="Forget")
        self.project.instruments.forget(setup.name)
        del self._claims[setup.name]


class BytesPage(Page):
    """Shows the raw traffic on an instrument's cable."""

    help = (
        "The latest bytes on the cable, in hex and as text: > was sent to the instrument, and < came from it."
    )
    DEFAULT_CSS = "BytesPage #bytes { height: 1fr; text-wrap: nowrap; } BytesPage #why { height: 2; }"

    def __init__(self, claim: Claim) -> None:
        super().__init__()
        self.heading = f"Bytes of {claim.setup.title}"
        self._claim, self._frozen = claim, False
        self._bytes, self._why = Label(id="bytes"), Label(id="why")

    def body(self) -> ComposeResult:
        yield self._bytes
        yield self._why

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self.update)

    def keys(self) -> Iterator[KeyBinding]:
        yield KeyBinding("space", "Go on" if self._frozen else "Freeze", self._freeze)

    def _freeze(self) -> None:
        self._frozen = not self._frozen

    def update(self) -> None:
        if not self._frozen:
            rows = list(dump(self._claim.traffic))[-max(self._bytes.size.height, 1) :]
            lines = (toned(row, "muted" if row.startswith(">") else "plain") for row in rows)
            self._bytes.show(joined(*lines, by="\n") or toned("No bytes yet.", "muted"))
            self._why.show(self._claim.status, "warn")


async def check_laptop(app: Shell) -> None:
    """Run the checks of `fieldkit doctor`, and show the results."""
    from fieldkit.actions.verify.doctor import examine_open

    checks = await app.work("Checking this laptop", lambda _: examine_open(app.project))
    lines = (
        joined(
            toned(f"{'' if at else check.state.upper():4}", "pass" if check.state == "ok" else check.state),
            line,
        )
        for check in checks
        for at, line in enumerate(toned(check.text).wrap(62))
    )
    await app.tell("This laptop", joined(*lines, by="\n"))


MENU = [
    MenuItem(
        "Instruments", lambda app: app.show(InstrumentsPage()), "Instruments", "Set up, and see them live"
    ),
    MenuItem("Check this laptop", check_laptop, about="Ports, printer, clock, disk and database"),
]
