"""Photos from a phone: where each would go, shown before anything is attached."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal

from fieldkit.actions.work import photo_import
from fieldkit.actions.work.photo_import import PhotoFile, Target
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter
from fieldkit.readers.photos import ENDINGS
from fieldkit.tui.kit import (
    Column,
    KeyBinding,
    Label,
    MenuItem,
    Page,
    Rows,
    Shell,
    Text,
    counted,
    joined,
    toned,
)
from fieldkit.tui.widgets.picture import Picture

_THUMBNAIL_PIXELS = 64


async def attach_photos(app: Shell, here: Target | None = None) -> None:
    """Ask for a photo or a folder, and show where each photo would go. `here` is the step in view."""
    app.show(PhotosPage(await _read(app, here, []), here))


async def _read(app: Shell, here: Target | None, earlier: list[PhotoFile]) -> list[PhotoFile]:
    path = await app.pick_path("A photo, or a phone's whole folder", ENDINGS, either=True)

    def read(report: Reporter) -> list[PhotoFile]:
        found = photo_import.read([path], report, thumbnails=_THUMBNAIL_PIXELS)
        photo_import.require_photos(found, [path])
        found = [one for one in found if all(one.path != other.path for other in earlier)]
        photo_import.sort(app.project, found, earlier=earlier)
        if here:
            # A phone's folder holds private pictures too, so one with no label goes only where it is sent.
            ours = [one for one in found if one.path == path or (one.candidates and not one.unsorted)]
            photo_import.send_the_rest(
                app.project, ours, replace(here, items=()) if path.is_dir() else here, [path]
            )
        return sorted(found, key=lambda one: (not one.unsorted, not one.targets, one.photo is None))

    return await app.work("Reading the photos", read)


class PhotosPage(Page):
    """Lists the files with where each would go, and shows the one under the cursor."""

    DEFAULT_CSS = """
    PhotosPage Horizontal { height: 1fr; }
    PhotosPage Rows { width: 2fr; }
    PhotosPage Picture { width: 1fr; height: 100%; max-width: 64; padding: 1 0 0 1; }
    """
    help = (
        "Each photo goes to the rack or cable whose label it shows. One marked ? has no label that can be "
        "read, or has those of two racks: it stays out until you send it somewhere. Space takes a photo in "
        "or leaves it out. Nothing is attached until you press y, and then it cannot be taken back."
    )

    def __init__(self, found: list[PhotoFile], here: Target | None) -> None:
        super().__init__()
        self._found, self._here = found, here
        self._rows = Rows([Column("", 1), Column("File", 16), Column("Goes to")])
        self._picture, self._detail = Picture(), Label(id="detail")
        self._left_out: dict[PhotoFile, tuple[Target, ...]] = {}  # where each went, until Space took it out

    def body(self) -> ComposeResult:
        with Horizontal():
            yield from (self._rows, self._picture)
        yield self._detail

    @property
    def _unsorted(self) -> list[PhotoFile]:
        return [one for one in self._found if one.unsorted]

    def update(self) -> None:
        due, unsorted = sum(bool(one.targets) for one in self._found), len(self._unsorted)
        rest = len(self._found) - due - unsorted
        tally = joined(
            toned(f"{due} to attach", "pass"),
            toned(f"{unsorted} not sorted" if unsorted else "", "warn"),
            toned(f"{rest} left out" if rest else "", "muted"),
            by="   ",
        )
        self.heading = joined("Photos", tally.stylize("not bold"), by="    ")
        self._rows.show_lazily(self._found, self._cells)
        one: PhotoFile = self._rows.current
        self._picture.show(one.thumbnail, "No preview of HEIC" if one.photo else "")
        taken = f"taken {one.photo.taken}" if one.photo and one.photo.taken else ""
        where = toned(str(Path(*one.path.parts[-3:])), "strong")
        self._detail.show(joined(joined(where, toned(taken, "muted")), self._cells(one)[-1], by="\n"))

    def _cells(self, one: PhotoFile) -> list[Text]:
        name = one.path.name if len(one.path.name) <= 16 else f"…{one.path.name[-15:]}"  # the ends differ
        if one.targets:
            where = "; ".join(photo_import.described(self.project, target) for target in one.targets)
            return [toned("✓", "pass", bold=True), name, where]
        if one.unsorted:
            return [toned("?", "warn", bold=True), name, toned(one.why, "warn")]
        if one.damaged:
            return [toned("×", "fail", bold=True), name, toned(one.why, "fail")]
        return [toned("·", "muted"), toned(name, "muted"), toned(one.why, "muted")]

    def keys(self) -> Iterable[KeyBinding]:
        one: PhotoFile = self._rows.current
        if due := sum(bool(one.targets) for one in self._found):
            yield KeyBinding("y", f"Attach {due}", self._save, confirms=True)
        if one.photo:
            yield KeyBinding("space", "Leave out" if one.targets else "Take in", lambda: self._toggle(one))
            yield KeyBinding("r", "Rack", lambda: self._choose_rack([one]))
        if one.targets:
            yield KeyBinding("c", "Cable", lambda: self._choose_item(one))
            yield KeyBinding("s", "Step", lambda: self._choose_step(one))
        if len(self._unsorted) > 1:
            yield KeyBinding("a", "Send all ?", lambda: self._choose_rack(self._unsorted))
        yield KeyBinding("i", "Add more", self._add_more)
        yield from self._rows.keys()

    async def _toggle(self, one: PhotoFile) -> None:
        if one.targets:
            self._left_out[one], one.targets, one.why = one.targets, (), "Left out"
        elif one in self._left_out:
            photo_import.send(self.project, one, self._left_out.pop(one))
        elif self._here and (not one.candidates or self._here.rack in one.candidates):
            photo_import.send(self.project, one, [self._here])
        else:
            await self._choose_rack([one])
        self._rows.move(1)

    async def _choose_rack(self, photos: list[PhotoFile]) -> None:
        shown = photos[0].candidates if len(photos) == 1 else ()
        racks = sorted(self.project.racks(), key=lambda rack: rack.id not in shown)
        choices = [
            (r.id, r.name, "Its label is in the picture" if r.id in shown else r.position) for r in racks
        ]
        here = self._here
        title = f"The rack for {photos[0].path.name if len(photos) == 1 else counted(len(photos), 'photo')}"
        rack = await self.app.pick(title, choices, current=None if shown else self.app.rack)
        for one in photos:
            photo_import.send(self.project, one, [here if here and here.rack == rack else Target(rack)])

    async def _choose_item(self, one: PhotoFile) -> None:
        target = one.targets[0]
        plan = self.project.plan(target.rack)
        items = [((key,), plan.item_name(key)) for key in (*plan.cables, *plan.nodes)]
        if not items:
            raise BadInput(f"The plan of {plan.name} has no cables or nodes.")
        chosen = await self.app.pick("Which cable or node does it show?", items, current=target.items)
        photo_import.send(self.project, one, [replace(target, items=chosen)])

    async def _choose_step(self, one: PhotoFile) -> None:
        target = one.targets[0]
        progress = self.project.progress(target.rack)
        steps = [
            (key, step.step.title, "Requires a photo" if step.step.needs_photo else "")
            for key, step in progress.steps.items()
            if progress.applies(key)
        ]
        current = target.step or (progress.next and progress.next.id)
        chosen = await self.app.pick("Which step is it of?", [("", "None", ""), *steps], current=current)
        photo_import.send(self.project, one, [replace(to, step=chosen or None) for to in one.targets])

    async def _add_more(self) -> None:
        more = await _read(self.app, self._here, self._found)
        self._found = [*self._found, *more]
        self.update()
        self._rows.select(next(iter(more), None))

    async def _save(self) -> None:
        app, unsorted = self.app, len(self._unsorted)
        count = await app.work(
            "Attaching", lambda report: photo_import.attach(app.project, self._found, "", report)
        )
        self.close()
        left = f" {unsorted} not sorted, and left out." if unsorted else ""
        app.say(f"{counted(count, 'photo')} attached.{left}", "warn" if unsorted else "pass")


MENU = [
    MenuItem("Attach photos", attach_photos, "Rack", "A phone's folder, sorted by the labels in the pictures")
]
