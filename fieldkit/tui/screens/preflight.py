"""What is wrong with the plan, before anything moves."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.instruments import readiness
from fieldkit.actions.plans import editing
from fieldkit.actions.verify import disk_space
from fieldkit.common.errors import NeedsSupervisor
from fieldkit.common.reporter import Reporter
from fieldkit.common.text import counted, some
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.plan_import.preflight import EIGHT_FIBRES, Finding, Level, preflight, verdict
from fieldkit.tui.kit import (
    Cancelled,
    Column,
    KeyBinding,
    Label,
    MenuItem,
    Page,
    Rows,
    Shell,
    Text,
    Tone,
    badge,
    joined,
    toned,
)
from fieldkit.tui.screens.plan import CABLES_TAB, FIGURES_TAB, PlanPage
from fieldkit.tui.widgets.search import Search

_TONES: dict[Level, Tone] = {Level.FAIL: "fail", Level.MISSING: "warn", Level.NOTE: "muted"}
_OF_CABLES = ("cables", "lengths", "ports", EIGHT_FIBRES)


class PreflightPage(Page):
    """Lists the findings of the pre-flight check."""

    search: Search
    help = (
        "The whole plan against the limits. FAIL cannot work as planned. MISSING cannot be checked yet. "
        "NOTE can work if someone acts on it. Enter opens the rack's plan. "
        "Only f, where it is offered, changes the plan."
    )
    DEFAULT_CSS = """PreflightPage {
        Rows { margin-top: 1; }
        #detail { height: 5; border-top: solid $line; }
    }"""

    def __init__(self) -> None:
        super().__init__()
        self._rows = Rows([Column("", 7), Column("Rack", 12), Column("Finding")])
        self._detail, self.search = Label(id="detail"), Search()
        self._findings: list[Finding] = []
        self._version: int | None = None
        self._checking = False

    def body(self) -> ComposeResult:
        yield from (self._rows, self._detail)

    async def check(self, app: Shell) -> None:
        project, self._checking = app.project, True
        self._version = project.version

        def work(report: Reporter) -> list[Finding]:
            plans = editing.whole_plan(project, report)
            notes = readiness.findings(project, plans) + disk_space.estimate(project, plans).findings
            return preflight(plans) + notes

        try:
            self._findings = await app.work("Checking the plan", work)
        except Cancelled:
            if self.arrived:
                self.close()  # what it shows is out of date
            raise
        finally:
            self._checking = False

    def update(self) -> None:
        if self._version != self.project.version and not self._checking and self.app.pages[-1] is self:
            self._checking = True
            self.app.launch(partial(self.check, self.app))
        counts = Counter(finding.level for finding in self._findings)
        tally = (toned(f"{counts[level]:,} {level}", tone) for level, tone in _TONES.items() if counts[level])
        word = badge(verdict(self._findings).upper())
        self.heading = joined("Pre-flight", word, *tally)
        self._rows.empty = "Nothing matches." if self._findings else "Every rack fits where it is going."
        finds = self.search.finds
        self._rows.show_lazily(
            (f for f in self._findings if finds(f.level, f.check, f.message, *f.racks)), _cells
        )
        current: Finding | None = self._rows.current
        self._detail.display = current is not None
        if current:
            self._detail.show(joined(toned(some(current.racks, 8), "strong"), current.message))

    def keys(self) -> Iterable[KeyBinding]:
        current: Finding | None = self._rows.current
        if current and current.check != "instruments" and (current.racks or current.check == "unplaced"):
            yield KeyBinding("enter", "Open its plan", partial(self._open, current))
        if any(finding.check == EIGHT_FIBRES for finding in self._findings):
            yield KeyBinding("f", "Mark 5-8 unused", self._use_eight_fibres, confirms=True)
        yield from self.search.keys()
        yield from self._rows.keys()

    async def _use_eight_fibres(self) -> None:
        app, fix = self.app, partial(editing.use_eight_fibres, self.project)
        try:
            fixed = await app.work("Changing the plan", lambda _: fix())
        except NeedsSupervisor as needed:
            fixed = await app.supervised(str(needed), lambda key: fix(supervisor=key), "Changing the plan")
        app.say(f"Marked fibres 5-8 unused on {counted(fixed, 'trunk')}.", "pass")

    async def _open(self, finding: Finding) -> None:
        names = finding.racks
        name = (
            await self.app.pick("Which rack?", [(one, one) for one in names]) if names[1:] else "".join(names)
        )
        tab = CABLES_TAB if finding.check in _OF_CABLES else FIGURES_TAB
        self.app.show(PlanPage(self.project.rack(name) if name else UNPLACED, tab))


def _cells(finding: Finding) -> list[Text]:
    return [
        toned(finding.level.upper(), _TONES[finding.level], bold=True),
        "".join(finding.racks) if len(finding.racks) < 2 else f"{len(finding.racks)} racks",
        finding.message,
    ]


async def check_plan(app: Shell) -> None:
    """Run the pre-flight check, and show its findings."""
    page = PreflightPage()
    await page.check(app)
    app.show(page)


MENU = [MenuItem("Pre-flight check", check_plan, "Plan", "Catch it before the truck leaves")]
