"""Stands before a safety step reached from the fibre work, so that a stray `y` records nothing."""

from textual.app import ComposeResult

from fieldkit.tui.page import Panel
from fieldkit.tui.text import badge, joined, toned
from fieldkit.tui.widgets.display import Label


class SafetyPanel(Panel):
    """Says that the work has changed hands. The rack's page has the key that takes the step on."""

    airy = True

    def compose(self) -> ComposeResult:
        yield Label(
            joined(
                toned("This is a safety step, and no part of the fibre work.", "warn", bold=True),
                "Leave it to whoever does that work.",
                " ",
                joined("If that is you, press", badge("t", "accent"), by=" "),
                by="\n",
            )
        )
