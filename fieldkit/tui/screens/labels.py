"""The menu's entries for labels. The page loads the PDF library, so it is imported only when opened."""

from fieldkit.tui.kit import MenuItem, Shell
from fieldkit.tui.screens.several_racks import choose_racks


async def open_labels(
    app: Shell,
    racks: tuple[str, ...] = (),
    kinds: tuple[str, ...] = (),
    only: tuple[str, ...] = (),
    name: str = "",
) -> None:
    """Show the labels of these racks, or of all. `only` narrows that to these cables."""
    from fieldkit.actions.outputs import labels
    from fieldkit.tui.printing import LabelsPage

    job = labels.Job(racks=racks, kinds=kinds, only=only)
    every = await app.work("Wording the labels", lambda _: labels.every_label(app.project, job))
    app.show(LabelsPage(job, labels.chosen(app.project, job, every) if only else every, name))


async def open_wave(app: Shell) -> None:
    name, racks = await choose_racks(app, "Print the labels of which racks?")
    await open_labels(app, tuple(racks), name=name)


MENU = [
    MenuItem(
        "Print the rack's labels",
        lambda app: open_labels(app, (app.rack or "",)),
        "Paper",
        "The rack and its cables",
        True,
    ),
    MenuItem(
        "Print port labels",
        lambda app: open_labels(app, (app.rack,) if app.rack else (), ("port",)),
        "Paper",
        "To check each cable against its port",
    ),
    MenuItem("Print a wave's labels", open_wave, "Paper", "A wave, or the racks that you name"),
    MenuItem("Print all labels", open_labels, "Paper", "Every rack and cable, or only those that changed"),
]
