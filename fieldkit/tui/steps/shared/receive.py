"""Receiving a rack: the form, under what the source says it sent."""

from collections.abc import Mapping
from typing import Any

from textual.app import ComposeResult

from fieldkit.actions.work.dock import sensors_of
from fieldkit.rules.engine import transit
from fieldkit.rules.engine.answers import EARLIER
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.barcodes import garbled, layout_hint
from fieldkit.rules.records.ids import fold, id_in
from fieldkit.tui.kit import Label, Text, badge, fitted, joined, toned
from fieldkit.tui.steps.shared.form import FormPanel

_MOST_ITEMS = 2


class ReceivePanel(FormPanel):
    """Shows the seal and sensors that left the source, and warns before a seal that differs is recorded."""

    DEFAULT_CSS = "ReceivePanel > #sent { margin-bottom: 1; }"
    airy = False

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self._sent = Label(id="sent")
        self._scanned: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self._sent
        yield from super().compose()

    def readings(self) -> dict[str, Any]:
        earlier = transit.expected(self.progress.history, self.step)
        return {**super().readings(), **({EARLIER: earlier} if earlier else {})}

    def update(self) -> None:
        super().update()
        history = self.progress.history
        if (known := transit.dispatched(history)) is None:
            self._sent.show("No seal to check against. Scan its transit sheet, or sync.", "warn")
            return
        lines: list[Text] = [self._numbers(known.answers)]
        if sheet := known.sheet:
            why = transit.doubt(history, sheet)
            source = f"From its transit sheet, {f'NOT PROVED: {why}' if why else 'signed at the source'}."
            lines.append(toned(source, "warn" if why else "muted"))
        items = [(item.grade, item.text) for item in transit.awaited_punch(history)]
        items += ((item.grade, item.text) for item in history.punch.outstanding)
        items.sort(key=lambda item: item[0])
        for at, (grade, text) in enumerate(items[:_MOST_ITEMS], 1):
            more = f"+{len(items) - at} more" if at == _MOST_ITEMS < len(items) else ""
            mark = badge(f"PUNCH {grade}", "fail" if grade == "A" else "warn")
            lines.append(joined(mark, fitted(text, 54), toned(more, "warn"), by=" "))
        self._sent.show(joined(*lines, by="\n"))

    def _numbers(self, answers: Mapping[str, str]) -> Text:
        shown = {"seal": answers.get("seal", ""), **sensors_of(self.progress.history)}
        parts = [
            joined(
                toned(name.removesuffix("_sensor").replace("_", " "), "muted"),
                toned(text, "strong"),
                toned("✓" if name in self._scanned else "", "pass"),
                by=" ",
            )
            for name, text in shown.items()
            if text
        ]
        return joined("It left with", *parts) if parts else toned("No seal was recorded at dispatch.", "warn")

    def scanned(self, code: str) -> bool:
        """Check a sensor's own barcode against the serials that left."""
        sensors = sensors_of(self.progress.history)
        if id_in(code) or code.startswith("$") or not sensors:
            return False
        found = {name for name, serial in sensors.items() if fold(serial) == fold(code)}
        self._scanned |= found
        if found:
            self.app.say(f"That sensor, {code[:30]}, left with this rack.", "pass")
        elif any(garbled(code, serial) or layout_hint(code, serial) for serial in sensors.values()):
            self.app.bell()
            self.app.say(f"{code[:24]}: wrong keyboard layout? Read the sensor's serial by eye.", "warn")
        else:
            self.app.bell()
            self.app.say(f"{code[:24]} is no sensor of this rack. If one was swapped, press f.", "fail")
        return True
