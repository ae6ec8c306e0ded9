"""The form that records a log file, under a plot of its curve and of the window that is judged."""

import re
from collections.abc import Iterable
from decimal import Decimal

from textual.app import ComposeResult

from fieldkit.actions.steps.shared.from_log import LogFile
from fieldkit.rules.model.step import Readings
from fieldkit.rules.steps.shared.timed_samples import WINDOW, minutes, samples_of
from fieldkit.rules.steps.shared.timed_window import LATER_TEST
from fieldkit.tui.dialogs.form import FormDialog, Submit
from fieldkit.tui.kit import Ask, Label, Plot, joined, toned

_MOST_ROWS, _NEAR_SECONDS = 14, 60
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")


class LogForm(FormDialog):
    """Asks what a log does not say, and shows which part of it will be judged."""

    def __init__(
        self, file: LogFile, judged: Readings, unit: str, asks: Iterable[Ask], submit: Submit
    ) -> None:
        super().__init__(f"Judge {file.name}", asks, "", "Record", True, submit)
        self._plot, self._caption = Plot(), Label("", id="text")
        whole, part = file.log.samples, samples_of(judged)
        if not part:
            self._caption.show(toned("It has no readings.", "warn"))
            return
        first, last, window = part[0].seconds, part[-1].seconds, judged[WINDOW]
        when = f"{window.get('start', minutes(first))} to {window.get('end', minutes(last))}"
        length, total = minutes(last - first), minutes(whole[-1].seconds - whole[0].seconds)
        share = f"All {total}" if len(part) == len(whole) else f"{length} of {total}"
        self._caption.show(
            joined(
                toned(f"Judged: {when}", "live", bold=True),
                toned(f"{share} of the log, in {unit}. The whole file is kept.", "muted"),
                toned(LATER_TEST, "warn") if LATER_TEST in judged["table"].get("notes", ()) else "",
                by="\n",
            )
        )
        xs, clock = [float(one.seconds) for one in whole], file.log.clock

        def label(x: float) -> str:
            nearest = min(range(len(xs)), key=lambda at: abs(xs[at] - x))
            if clock and (time := _TIME_OF_DAY.search(clock[nearest])):
                return time[0] if abs(xs[nearest] - x) < _NEAR_SECONDS else ""
            return minutes(Decimal(round(x)))

        self._plot.show(
            xs, [float(one.value) for one in whole], x_format=label, window=(float(first), float(last))
        )

    def body(self) -> ComposeResult:
        yield from (self._plot, self._caption)
        yield from super().body()

    def redraw(self) -> None:
        super().redraw()
        self._plot.styles.height = max(min(self.room - self._form.virtual_size.height, _MOST_ROWS), 0)
