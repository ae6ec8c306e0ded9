"""The menu's way to the label page, which loads the PDF library only when it is opened."""

from typing import TYPE_CHECKING

from fieldkit.tui.kit import MenuItem

if TYPE_CHECKING:
    from fieldkit.tui.app import FieldkitApp


async def open_labels(app: "FieldkitApp", racks: tuple[str, ...] = ()) -> None:
    from fieldkit.actions.outputs import labels
    from fieldkit.tui.printing import LabelsPage

    job = labels.Job(racks=racks)
    app.show(
        LabelsPage(job, await app.work("Wording the labels", lambda _: labels.every_label(app.project, job)))
    )


MENU = [
    MenuItem(
        "Print the rack's labels",
        lambda app: open_labels(app, (app.rack or "",)),
        "Paper",
        "The rack and its cables",
        True,
    ),
    MenuItem("Print all labels", open_labels, "Paper", "Every rack and cable, or only those that changed"),
]
