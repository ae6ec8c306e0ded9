"""The project's register of instruments: calibration, waivers, recalls and the retests that they call for."""

from collections.abc import Iterator

from textual.app import ComposeResult

from fieldkit.actions.instruments import register, register_text
from fieldkit.actions.instruments.register import LOT
from fieldkit.actions.instruments.register_text import Standing, standing
from fieldkit.common.dates import parse_day
from fieldkit.rules.engine.calibration import SORTS, Instrument, called
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, Tone, toned
from fieldkit.tui.text import Text, counted, joined

_DATE = "Year-month-day"


def _noun(sort: str) -> str:
    return "lot of seals" if sort == LOT else called(sort)


def tone_for(found: Standing) -> Tone:
    """The colour of a calibration status."""
    return "fail" if found.blocks else "pass" if found.state == "in date" else "warn"


def standing_word(found: Standing) -> Text:
    """A calibration status as one coloured word."""
    return toned(found.state.upper() if found.blocks else found.state, tone_for(found))


async def enter_calibration(app: Shell, sort: str, serial: str = "", model: str = "") -> None:
    """Ask for an instrument's calibration, and register it."""
    old = app.project.state.register.find(sort, serial) if serial else None
    accuracy = str(old.accuracy or "") if old else ""
    asks = [
        *([] if serial else [Ask("serial", "Serial number")]),
        Ask("model", "Model", old.model if old else model),
        Ask("calibrated", "Calibrated on", hint=_DATE, check=parse_day),
        Ask("due", "Due on", optional=True, hint="A year later, if left empty", check=parse_day),
        Ask("accuracy", "Accuracy ±", accuracy, SORTS[sort], optional=sort == "continuity"),
    ]
    entered: list[Instrument] = []

    async def save(answers: dict[str, str]) -> None:
        entered.append(
            await app.act(register_text.enter_typed, app.project, sort, **{"serial": serial} | answers)
        )

    title = f"Calibration of the {_noun(sort)} {serial}"
    await app.form(title, asks, text="Copy it from the certificate.", submit=save)
    found = standing(app.project, sort, entered[0].serial)
    app.say(f"{entered[0].serial} is in the register, {found.state}.", tone_for(found))
    if warning := register_text.warning(app.project, entered[0]):
        await app.tell("A coarse level", warning, "warn")


async def recall(app: Shell, sort: str, serial: str = "") -> None:
    """Recall an instrument or a lot of seals, and list the retests."""
    asks = [*([] if serial else [Ask("serial", "Lot")]), Ask("reason", "Reason")]

    async def save(answers: dict[str, str]) -> None:
        await app.act(register.recall, app.project, sort, answers.get("serial", serial), answers["reason"])

    text = "Every result that rests on it goes stale, in every rack. That cannot be undone."
    answers = await app.supervised_form(
        f"Recall the {_noun(sort)} {serial}", asks, text, "Recall", submit=save
    )
    app.show(RetestsPage(sort, answers.get("serial", serial)))


class RegisterPage(Page):
    """Lists the registered instruments and their calibration."""

    heading = "Register of instruments"
    help = (
        "An instrument gives a pass only while it is here and in calibration. A supervisor can waive an "
        "overdue calibration, or recall an instrument or a lot of seals: every result that rests on it "
        "then goes stale."
    )
    DEFAULT_CSS = "RegisterPage #about { height: 4; border-top: solid $line; }"

    def __init__(self) -> None:
        super().__init__()
        columns = [
            Column("Sort", 11),
            Column("Serial", 12),
            Column("Model"),
            Column("Due", 10),
            Column("State", 9),
        ]
        self._rows = Rows(columns, empty="The register is empty. Press a to enter an instrument.")
        self._about = Label(id="about")

    def body(self) -> ComposeResult:
        yield self._rows
        yield self._about

    @property
    def _instrument(self) -> Instrument | None:
        return self.project.state.register.find(*self._rows.current) if self._rows.current else None

    def keys(self) -> Iterator[KeyBinding]:
        yield KeyBinding("a", "Add", self._add)
        if instrument := self._instrument:
            which = instrument.sort, instrument.serial
            yield KeyBinding("c", "Renew", lambda: enter_calibration(self.app, *which))
            if standing(self.project, *which).state in ("overdue", "waived", "due soon"):
                yield KeyBinding("w", "Waive", lambda: self._waive(*which))
            if not instrument.recall:
                yield KeyBinding("x", "Recall", lambda: recall(self.app, *which))
        if self._rows.current and (not instrument or instrument.id in self.project.state.register.recalls):
            yield KeyBinding("t", "Retests", lambda: self.app.show(RetestsPage(*self._rows.current)))
        if register.later_days(self.project):
            yield KeyBinding("d", "Confirm the date", self._confirm_date)
        yield KeyBinding("s", "Recall lot", lambda: recall(self.app, LOT))
        yield from self._rows.keys()

    def update(self) -> None:
        project = self.project
        rows: list[tuple[tuple[str, str], list[Text]]] = []
        for each in project.state.register.instruments.values():
            state = standing_word(standing(project, each.sort, each.serial))
            rows.append(
                ((each.sort, each.serial), [each.sort, each.serial, each.model, str(each.due), state])
            )
        lots = register_text.recalled_lots(project)
        rows += [((LOT, lot), ["seals", lot, "", "", toned("RECALLED", "fail")]) for lot in lots]
        self._rows.show(rows)
        if instrument := self._instrument:
            found = standing(project, instrument.sort, instrument.serial)
            about = joined(
                instrument.model, instrument.serial, register_text.accuracy_in_words(instrument), by=", "
            )
            self._about.show(joined(toned(about, "muted"), toned(found.text, tone_for(found)), by="\n"))
        elif self._rows.current:
            self._about.show(f"Recalled: {lots[self._rows.current[1]]}.", "fail")

    async def _add(self) -> None:
        sort = await self.app.pick("What is it?", [(sort, _noun(sort)) for sort in SORTS])
        await enter_calibration(self.app, sort)

    async def _confirm_date(self) -> None:
        today, later = self.project.clock.now().date(), register.later_days(self.project)[-1]
        text = (
            f"The project has a record of {later}, so one clock was wrong. If it is this laptop's, set it. "
            "If not, a supervisor confirms today's date."
        )
        await self.app.confirm(f"Is today {today}?", text, "Confirm")
        await self.app.act(register.confirm_date, self.project)

    async def _waive(self, sort: str, serial: str) -> None:
        async def save(answers: dict[str, str]) -> None:
            until, reason = parse_day(answers["until"]), answers["reason"]
            await self.app.act(register.waive_calibration, self.project, sort, serial, until, reason)

        await self.app.supervised_form(
            f"Waive the calibration of {serial}",
            [Ask("until", "Last day", hint=_DATE, check=parse_day), Ask("reason", "Reason")],
            "Each result taken with it names the waiver.",
            "Waive",
            submit=save,
        )


class RetestsPage(Page):
    """Lists the retests that a recall calls for."""

    help = (
        "The least work that settles the recall, in the order in which to do it. "
        "Other stale steps pass again by themselves once these have passed."
    )

    def __init__(self, sort: str, serial: str) -> None:
        super().__init__()
        self._which, self._version = (sort, serial), -1
        columns = [Column("Rack", 12), Column("Step"), Column("Items", 14), Column("Why", 16)]
        self._rows = Rows(columns, empty="Nothing to retest: no result rests on it.")

    def body(self) -> ComposeResult:
        yield self._rows

    def keys(self) -> Iterator[KeyBinding]:
        if self._rows.current:
            yield KeyBinding("enter", "Open the step", lambda: self.app.open_rack(*self._rows.current))
        yield from self._rows.keys()

    def update(self) -> None:
        if self._version == self.project.version:
            return  # working it out reads every rack that used the instrument
        self._version, (sort, serial) = self.project.version, self._which
        retests = register.retests(self.project, sort, serial)
        self._rows.show(
            (
                (each.rack, each.step),
                [
                    each.rack_name,
                    each.title,
                    each.items[0] if len(each.items) == 1 else str(len(each.items) or ""),
                    "used it" if each.direct else toned("rests on rework", "muted"),
                ],
            )
            for each in retests
        )
        racks = counted(len({each.rack for each in retests}), "rack")
        self.heading = f"Recall of {_noun(sort)} {serial}: {counted(len(retests), 'retest')} in {racks}"


MENU = [
    MenuItem(
        "Register", lambda app: app.show(RegisterPage()), "Instruments", "Calibration, waivers and recalls"
    )
]
