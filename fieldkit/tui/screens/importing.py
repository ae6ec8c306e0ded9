"""Importing plan files, with a look at what they would change."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.plans import importing
from fieldkit.actions.plans.importing import Preview, Request
from fieldkit.common.encoding import ENCODINGS
from fieldkit.readers.plans.own_columns import fates_in_words
from fieldkit.rules.model.plan import CableKind
from fieldkit.rules.plan_import.drafts import Notice
from fieldkit.tui.framework.keys import Deferred
from fieldkit.tui.kit import (
    Ask,
    Column,
    KeyBinding,
    Label,
    MenuItem,
    Page,
    Rows,
    Shell,
    Text,
    Tone,
    counted,
    joined,
    toned,
)
from fieldkit.tui.planning import tab_keys, tab_strip
from fieldkit.tui.screens.mapping import map_columns

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_TONES: dict[str, Tone] = {"added": "pass", "changed": "accent", "removed": "fail", "reopens": "warn"}
_KEEP, _REPLACE = "keep it", "remove it"

Line = tuple[Text, Text, str]  # where, what, and the whole of it


class ImportPage(Page):
    """Previews an import, and applies it."""

    help = (
        "Nothing is imported until you press y. The arrows turn between changes, errors, warnings and "
        "skipped rows. Add the plan's other files with a. A column that is not known is kept as your own "
        "field: map it, or ignore it, with c."
    )
    DEFAULT_CSS = """ImportPage {
        #summary { height: auto; max-height: 4; text-wrap: nowrap; text-overflow: ellipsis; }
        #tabs { margin: 1 0; }
        #detail { height: auto; min-height: 4; max-height: 8; border-top: solid $line; }
    }"""

    def __init__(self, preview: Preview) -> None:
        super().__init__()
        self._summary, self._strip, self._detail = Label(id="summary"), Label(id="tabs"), Label(id="detail")
        self._rows = Rows([Column("", 16), Column()])
        self._take(preview)

    def _take(self, preview: Preview) -> None:
        revision, self.preview = preview.revision, preview
        self._lists = {
            "Changes": list(_changes(preview)),
            "Errors": _notices(revision.errors, "fail"),
            "Warnings": _notices(revision.warnings, "warn"),
            "Skipped": _notices(revision.skipped, "muted"),
        }
        if preview.files.columns:
            self._lists["Own fields"] = _notices(fates_in_words(preview.files.columns), "accent")
        self._turn("Errors" if revision.errors else "Changes")

    def _turn(self, tab: str) -> None:
        self._tab, lines = tab, self._lists[tab]
        self._rows.empty = "Nothing would change." if tab == "Changes" else "None."
        self._rows.show_lazily(range(len(lines)), lambda at: lines[at][:2])
        self._rows.select(0)

    def body(self) -> ComposeResult:
        yield from (self._summary, self._strip, self._rows, self._detail)

    def update(self) -> None:
        preview, revision = self.preview, self.preview.revision
        self.heading = f"Import {', '.join(path.name for path in preview.request.paths)}"
        counts = (
            counted(revision.racks, "rack"),
            counted(revision.devices, "device"),
            counted(revision.cables, "cable"),
        )
        reopened = sum(len(effect.reopens) for effect in preview.effects)
        ignored = sum(bool(one.ignored) for one in preview.files.columns)
        kept = len(preview.files.columns) - ignored
        remarks = (
            counted(kept, "own field") if kept else "",
            f"{counted(ignored, 'column')} ignored" if ignored else "",
            toned(counted(len(revision.errors), "error"), "fail", bold=True) if revision.errors else "",
            toned(f"reopens {counted(reopened, 'step')}", "warn") if reopened else "",
            toned("needs a supervisor", "warn") if preview.needs_supervisor else "",
        )
        read_as = [f"{one} (o changes it)" for one in preview.files.encodings if one.sample]
        self._summary.show(joined(joined(*counts, *remarks, by=" · "), *read_as, by="\n"))
        self._strip.show(tab_strip({tab: len(lines) for tab, lines in self._lists.items()}, self._tab))
        at = self._rows.current
        self._detail.show("" if at is None else self._lists[self._tab][at][2])

    def keys(self) -> Iterable[KeyBinding]:
        preview = self.preview
        if preview.effects:
            yield KeyBinding(
                "y", "Import good rows" if preview.revision.errors else "Import", self._import, confirms=True
            )
        yield KeyBinding("a", "Add file", self._add)
        if preview.files.headers:
            yield KeyBinding("c", "Columns", self._map)
        yield KeyBinding("o", "Options", self._options)
        yield from tab_keys(list(self._lists), self._tab, self._turn)
        yield from (replace(key, label="") for key in self._rows.keys())

    def more_keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("r", "Read again", partial(self._read, self.preview.request))
        yield from super().more_keys()

    async def _read(self, request: Request) -> None:
        self._take(await _preview(self.app, request))

    async def _add(self) -> None:
        request, path = self.preview.request, await self.app.pick_path("Another file of the plan", _SUFFIXES)
        await self._read(replace(request, paths=tuple(dict.fromkeys((*request.paths, path)))))

    async def _map(self) -> None:
        request = self.preview.request
        chosen, keep = await map_columns(self.app, self.preview.files.headers)
        await self._read(replace(request, maps=(*request.maps, chosen)))
        if keep:
            importing.save_mapping(self.app.folder, self.preview)
            self.app.say("Saved. Files with this header will be read this way.", "pass")

    async def _options(self) -> None:
        request, kinds = self.preview.request, [kind.value for kind in CableKind]
        asks = [
            Ask(
                "type",
                "Racks with no type",
                request.rack_type,
                choices=list(self.project.state.rack_types),
                optional=True,
            ),
            Ask("kind", "Cables with no kind", request.kind or "", choices=kinds, optional=True),
            Ask(
                "rest",
                "What the files leave out",
                _REPLACE if request.replace else _KEEP,
                choices=(_KEEP, _REPLACE),
            ),
            Ask(
                "encoding",
                "Encoding",
                request.encoding,
                optional=True,
                hint="Detected, if left empty",
                suggestions=ENCODINGS,
            ),
        ]
        answers = await self.app.form("Options", asks, verb="Apply", confirms=False)
        request = replace(request, encoding=answers["encoding"])
        kind = CableKind(answers["kind"]) if answers["kind"] else None
        await self._read(
            replace(request, rack_type=answers["type"], kind=kind, replace=answers["rest"] == _REPLACE)
        )

    async def _import(self) -> None:
        app, preview, revision = self.app, self.preview, self.preview.revision
        if revision.errors:
            text = "Whatever has an error stays out of the plan. You can correct it and import again later."
            await app.confirm(
                f"Import in spite of {counted(len(revision.errors), 'error')}?", text, "Import the rest"
            )
        if preview.supersedes:
            await app.ask_to_supersede(preview.supersedes)
        apply = partial(importing.apply, self.project, preview, accept=True)
        key = None
        if effect := next((effect for effect in preview.effects if effect.guarded), None):
            why = f"Only a supervisor can change {effect.guarded[0]} of {effect.name}."
            try:
                key = await app.supervisor_if_here(why) or await app.request(
                    lambda key: apply(supervisor=key), warned=bool(preview.supersedes)
                )
            except Deferred:
                self.close()
                app.say("Nothing is imported until the approval is redeemed.", "warn")
                raise
        await app.work("Importing", lambda report: apply(supervisor=key, report=report))
        self.close()
        app.say(
            f"Imported. Changed {counted(len(preview.effects), 'plan')}. Next: m, Pre-flight check.", "pass"
        )


def _changes(preview: Preview) -> Iterable[Line]:
    for effect in preview.effects:
        lines = [
            (one.change, f" {one.detail}" if one.what == "rack" else str(one).removeprefix(one.change))
            for one in effect.differences
        ]
        if effect.reopens:
            lines.insert(0, ("reopens", f" {', '.join(effect.reopens)}"))
        for word, rest in lines:
            yield effect.name, toned(word, _TONES[word]) + toned(rest), f"{effect.name}: {word}{rest}"


def _notices(notices: Iterable[Notice], tone: Tone) -> list[Line]:
    def where(notice: Notice) -> str:
        origin = notice.origin
        return (
            f"{(origin.sheet or origin.file)[:10]}:{origin.row}"
            if origin.row
            else origin.sheet or origin.file
        )

    return [(toned(where(notice), tone), notice.message, str(notice)) for notice in notices]


async def _preview(app: Shell, request: Request) -> Preview:
    return await app.work("Reading the plan", partial(importing.preview, app.project, app.folder, request))


async def import_plan(app: Shell) -> None:
    """Ask for a plan file, and preview its import."""
    path = await app.pick_path("A rack list, device list or cable list", _SUFFIXES)
    app.show(ImportPage(await _preview(app, Request((path,)))))


async def _write_plan(app: Shell) -> None:
    path = await app.pick_path("Save the plan as a workbook", (".xlsx",), save_as="plan.xlsx")
    await app.work("Writing the plan", partial(importing.write_plan, app.project, path, force=True))
    app.say(f"Wrote {path}. Fill it in and import it.", "pass")


MENU = [
    MenuItem("Import a plan", import_plan, "Plan", "CSV or xlsx, with a preview"),
    MenuItem("Save the plan as a workbook", _write_plan, "Plan", "Our template, to fill in or revise"),
]
