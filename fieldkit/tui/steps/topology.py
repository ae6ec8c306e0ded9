"""The plan's cables, to compare with those on the rack."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.steps import topology as actions
from fieldkit.rules.plan_import.columns import value_of
from fieldkit.rules.records.ids import fold, id_in
from fieldkit.rules.steps import topology
from fieldkit.tui import planning
from fieldkit.tui.kit import Ask, KeyBinding, Label, Panel, Rows, counted, joined, toned

_NOUNS = {"power": "power feed", "coolant": "coolant line", "fibre": "trunk", "copper": "copper cable"}
_FOR_ALL = "For each feed, line and trunk that has none."


class TopologyPanel(Panel):
    DEFAULT_CSS = "TopologyPanel > Label { height: auto; max-height: 5; }"
    compact = True

    def compose(self) -> ComposeResult:
        self._summary, self._rows = Label(), Rows(planning.CABLE_TABLE)
        yield from (self._summary, self._rows)

    def update(self) -> None:
        plan = self.plan
        counts = topology.counts(plan)
        planned = (
            counted(counts[kind], noun) for kind, noun in _NOUNS.items() if counts[kind] or kind != "copper"
        )
        gaps = (toned(gap.text, "warn") for gap in topology.gaps(plan))
        self._summary.show(joined(toned(" · ".join(planned), "strong"), *gaps, by="\n"))
        planning.show_cables(self._rows, plan, plan.cables.values())

    def scanned(self, code: str) -> bool:
        self._rows.select(id_in(code))
        return id_in(code) in self.plan.cables

    def keys(self) -> Iterable[KeyBinding]:
        if topology.gaps(self.plan):
            yield KeyBinding("y", "Fill the gaps", self._fill)
        else:
            yield KeyBinding("y", "It matches the rack", partial(self._record, {}), confirms=True)
        yield from planning.cable_keys(self.app, self.rack, self._rows)
        yield from self._rows.keys()

    def _record(self, answers: dict[str, str]) -> None:
        actions.map_topology(self.project, self.rack, self.step, answers)

    async def _fill(self) -> None:
        asks = [_ask(name) for name in actions.topology_answers(self.plan)]
        text = "This completes the plan, and records that it matches the rack. Add any trunks first."
        await self.app.form("Fill the gaps", asks, text, "It matches the rack", submit=self._record)


def _ask(name: str) -> Ask:
    if figure := actions.COUNTS.get(name):
        return Ask(name, figure.title, hint="How many the rack has.", check=figure.clean)
    if name == "length_m":
        return Ask(name, "Length now", unit="m", hint=_FOR_ALL, check=partial(value_of, name))
    return Ask(
        name, "New length", unit="m", hint=f"{_FOR_ALL} Or type {actions.SAME}.", check=_check_new_length
    )


def _check_new_length(text: str) -> None:
    if fold(text) != actions.SAME:
        value_of("new_length_m", text)


PANEL = TopologyPanel
