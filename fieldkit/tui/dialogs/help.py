"""What this screen is for, its keys, and what the marks mean."""

from fieldkit.rules.engine.states import WAIVED, State
from fieldkit.tui.dialogs.base import Message
from fieldkit.tui.framework.bars import key_name, labelled
from fieldkit.tui.framework.screen import BaseScreen
from fieldkit.tui.step_text import mark
from fieldkit.tui.text import Text, fitted, joined, toned

_STATES: dict[str, str] = {
    State.READY: "Its turn has come.",
    State.BLOCKED: "It waits for an earlier step, and says which.",
    State.RUNNING: "A timed test. It goes on while you work elsewhere.",
    State.PASSED: "Recorded, and it still holds.",
    WAIVED: "A supervisor let the work go on without a pass.",
    State.FAILED: "Put it right, then test again. The fail stays on record.",
    State.INCONCLUSIVE: "The evidence was not good enough. Test again.",
    State.STALE: "It passed, but work since then undid that.",
    State.CONFLICT: "Two laptops disagree. Test again.",
}
_SCANNING = (
    "Scan at any time. A rack's label opens the rack, and a cable's ticks or shows the cable. "
    "Enter and held keys never record anything. While a text field has the letters, use F1 for help, "
    "F2 for glare, F4 for a punch item, F9 for a leak and F10 for the menu. "
    "Tap a key in the footer to press it. "
    "Tap a row to choose it, and again to open it."
)


class Help(Message):
    """The help of one screen."""

    def __init__(self, page: BaseScreen) -> None:
        hints = [
            fitted(joined(fitted(toned(key_name(key.key), "accent", bold=True), 5), key.label, by=" "), 22)
            for row in page.all_keys()
            for key in labelled(row)
        ]
        lines: list[Text] = [*([page.help, " "] if page.help else []), toned("Keys here", "strong")]
        lines += [joined(*hints[at : at + 3], by=" ") for at in range(0, len(hints), 3)]
        lines += [" ", toned("Scanning", "strong"), _SCANNING, " ", toned("States of a step", "strong")]
        lines += [
            joined(mark(s), fitted(s, 12), toned(means, "muted"), by=" ") for s, means in _STATES.items()
        ]
        super().__init__("Help", joined(*lines, by="\n"))
