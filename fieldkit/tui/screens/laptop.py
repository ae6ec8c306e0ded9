"""This laptop's own settings."""

from typing import TYPE_CHECKING

from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.tui.framework.page import MenuItem
from fieldkit.tui.global_actions import leave, switch_glare
from fieldkit.tui.widgets.form import Ask

if TYPE_CHECKING:
    from fieldkit.tui.app import FieldkitApp

_REMEMBERED = 20


async def switch_person(app: "FieldkitApp") -> None:
    project = app.project
    known = list(dict.fromkeys((project.person, *(preference(project, "people") or ()))))
    ask = Ask("name", "Name", suggestions=known[1:], hint=f"Before: {', '.join(known[:5])}")
    text = "Every record from now on carries this name. It is declared, not proved."
    await app.form(
        "Who is at the keyboard?",
        [ask],
        text,
        "Switch",
        False,
        lambda answers: project.switch_person(answers["name"]),
    )
    set_preference(project, "people", known[:_REMEMBERED])
    app.say(f"Recording as {project.person}.", "pass")


MENU = [
    MenuItem("Switch person", switch_person, "This laptop", "The name that goes on each record."),
    MenuItem("Glare", switch_glare, "This laptop", "Black on white for bright light, and back. Key: g."),
    MenuItem("Quit", leave, "This laptop", "Everything shown as recorded is already on disk. Key: q."),
]
