"""This laptop's own settings."""

from fieldkit.tui.page import MenuItem
from fieldkit.tui.screens.shift import switch_person
from fieldkit.tui.shell import Shell

MENU = [
    MenuItem("Switch person", switch_person, "Shift", "The name on each record, and the handover."),
    MenuItem(
        "Glare", Shell.action_glare, "This laptop", "Black on white for bright light, and back. Key: g."
    ),
    MenuItem(
        "Quit", Shell.action_quit, "This laptop", "Everything shown as recorded is already on disk. Key: q."
    ),
]
