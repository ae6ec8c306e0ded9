"""The programme's gate for the move itself: which racks are signed, wave by wave."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby

from textual.app import ComposeResult

from fieldkit.actions.steps.waves import check_waves
from fieldkit.rules.records.ids import natural
from fieldkit.tui.kit import Bar, Column, KeyBinding, Panel, Rows, toned


class WavesPanel(Panel):
    """Counts the signed racks of each wave."""

    _version = -1
    _all_signed = False

    def compose(self) -> ComposeResult:
        self._bar = Bar()
        self._first: dict[str, str] = {}  # each wave's first rack that is not signed
        self._rows = Rows(
            [Column("Wave", 12), Column("Signed", 12), Column("Not signed yet")], "No racks yet."
        )
        yield from (self._bar, self._rows)

    def update(self) -> None:
        if self._version == (version := self.project.version):
            return
        racks = sorted(self.project.racks(), key=lambda rack: natural(rack.wave))
        signed = sum(bool(rack.signed) for rack in racks)
        self._version, self._all_signed = version, 0 < signed == len(racks)
        self._bar.show(signed / max(len(racks), 1), f"{signed} of {len(racks)} signed", "pass")
        rows = []
        for wave, group in groupby(racks, lambda rack: rack.wave):
            members = list(group)
            left = [rack.name for rack in members if not rack.signed]
            self._first[wave] = next((rack.id for rack in members if not rack.signed), "")
            count = toned(f"{len(members) - len(left)} of {len(members)}", "plain" if left else "pass")
            rows.append((wave, [toned(wave or "none"), count, toned(", ".join(left[:30]), "muted")]))
        self._rows.show(rows)

    def keys(self) -> Iterable[KeyBinding]:
        if self._all_signed:
            yield KeyBinding(
                "y", "All moved", partial(check_waves, self.project, self.rack, self.step.id), confirms=True
            )
        if rack := self._first.get(self._rows.current):
            yield KeyBinding("enter", "Open its next rack", partial(self.app.open_rack, rack))
        yield from self._rows.keys()


PANEL: type[Panel] = WavesPanel
