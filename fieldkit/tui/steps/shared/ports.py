"""The port that was scanned last, which the next cable is checked against."""

from collections.abc import Iterator, Mapping

from fieldkit.actions.steps.shared import cable_scans
from fieldkit.actions.steps.shared.cable_scans import Scanned, ScannedPort
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.cable_scans import Demand, demand_in, unmet
from fieldkit.rules.model.plan import Cable
from fieldkit.rules.model.ports import Handling
from fieldkit.rules.signoff.cable_checks import checks_at
from fieldkit.tui.kit import Ask, KeyBinding, Panel, Text, joined, toned


class PortCheck:
    """Takes the scans of a panel whose step unplugs or connects cables."""

    def __init__(self, panel: Panel, does: Handling) -> None:
        self._panel, self.does = panel, does
        self.port: ScannedPort | None = None
        self._wrong = ""  # stays on show, since the next scan wipes the notice
        self.misplaced: set[str] = set()

    def take_port(self, code: str, *, typed: bool = False) -> bool:
        """Hold this port for the next cable. False if the code is no port's."""
        panel = self._panel
        port = cable_scans.port_called(panel.project, panel.rack, code, new=self.does.connects)
        if port:
            # A site's own barcode reads as a name.
            self.port, self._wrong = ScannedPort(port.id, port.end, port.cables, not typed), ""
            panel.app.say("")
        return port is not None

    def take_cable(
        self, cable: Cable, *, scanned: bool, again: bool, answers: Mapping[str, str] | None = None
    ) -> Scanned:
        """Record the cable with the port that is held. A wrong pair is refused."""
        panel, port, self.port = self._panel, self.port, None
        where = panel.project, panel.rack, panel.step.id
        done = cable_scans.scan(*where, cable.id, port, scanned=scanned, again=again, answers=answers)
        self._wrong = done.wrong
        if done.wrong:
            panel.app.bell()
            panel.app.say(f"Wrong port: {cable.name} is not ticked.", "fail")
        elif port and not done.attempt and panel.step.each:
            left = unmet(panel.progress.history, panel.step, self.does, cable.id, scanned=scanned)
            if not panel.progress[panel.step.id].cells[cable.id].sound and (why := next(left, "")):
                raise Refused(f"{done} Its other end is left. {why}")
        return done

    def line(self) -> Text:
        """What to scan next, or what was wrong. It also notes which cables are misplaced."""
        progress, step = self._panel.progress, self._panel.step
        checks = checks_at(progress, progress[step.id]) if progress.history.scans else None
        faults = [one.misplaced for one in checks.cables if one.misplaced] if checks else []
        self.misplaced = {one.cable.id for one in faults}
        if port := self.port:
            said = toned(port.takes, "live" if port.cables else "warn", bold=True)
            return joined(said, toned("Scan its cable.", "live"), by=" ")
        if faults:
            said = toned(self._wrong or str(faults[0]), "fail", bold=True)
            return joined(said, toned("Move it, then scan that port and the cable."), by=" ")
        demand = demand_in(progress.history)
        if self.does.connects and demand is Demand.PORTS:
            return toned("Scan each port, then its cable. This project demands it.", "warn")
        if demand is not Demand.NONE:
            return toned("This project demands each scan. With no scanner, type the code from its $.", "warn")
        return toned("Where ports have labels, scan the port first.", "muted") if self.does.connects else ""

    def keys(self) -> Iterator[KeyBinding]:
        if self.port:
            yield KeyBinding("x", "Drop the port", self.drop)
        elif self.misplaced:
            yield KeyBinding("t", "Type the port", self._type)

    def drop(self) -> None:
        self.port = None

    async def _type(self) -> None:
        def find(answers: dict[str, str]) -> None:
            if not self.take_port(answers["port"], typed=True):
                raise BadInput("The plan has no such port. Give the device and the port, such as leaf 1.")

        text = "For a port with no label. Read it from the device, then scan the cable."
        await self._panel.app.form(
            "Which port is it in?", [Ask("port", "Device and port")], text, "Use", False, find
        )
