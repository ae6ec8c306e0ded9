"""The menu's entries for labels. The page loads the PDF library, so it is imported only when opened."""

from fieldkit.tui.kit import MenuItem, Shell


async def open_labels(
    app: Shell, racks: tuple[str, ...] = (), kinds: tuple[str, ...] = (), only: tuple[str, ...] = ()
) -> None:
    """Show the labels of these racks, or of all. `only` narrows that to these cables."""
    from fieldkit.actions.outputs import labels
    from fieldkit.tui.printing import LabelsPage

    job = labels.Job(racks=racks, kinds=kinds, only=only)
    every = await app.work("Wording the labels", lambda _: labels.every_label(app.project, job))
    app.show(LabelsPage(job, labels.chosen(app.project, job, every) if only else every))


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
    MenuItem("Print all labels", open_labels, "Paper", "Every rack and cable, or only those that changed"),
]
