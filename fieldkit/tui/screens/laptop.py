"""This laptop's own settings."""

from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.tui.page import MenuItem
from fieldkit.tui.shell import Shell
from fieldkit.tui.widgets.form import Ask

_REMEMBERED = 20


async def switch_person(app: Shell) -> None:
    """Ask whose name goes on the records from now on."""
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
    MenuItem(
        "Glare", Shell.action_glare, "This laptop", "Black on white for bright light, and back. Key: g."
    ),
    MenuItem(
        "Quit", Shell.action_quit, "This laptop", "Everything shown as recorded is already on disk. Key: q."
    ),
]
