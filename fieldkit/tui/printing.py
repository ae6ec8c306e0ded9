"""Labels in the order of printing, and the printer that they go to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from textual.app import ComposeResult

from fieldkit.actions.outputs import label_stocks, labels
from fieldkit.actions.outputs.labels import Job
from fieldkit.common.errors import BadInput
from fieldkit.rules.records.ids import id_in
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, Page, Rows, toned
from fieldkit.tui.text import Text
from fieldkit.writers.labels import content, queues, zebra
from fieldkit.writers.labels.stock import built_in, find_stock

_LANGUAGES = {"PDF": None, "ZPL 203 dpi": 203, "ZPL 300 dpi": 300}


class LabelsPage(Page):
    """Lists the labels, and prints or saves them."""

    DEFAULT_CSS = "LabelsPage #setup { margin-bottom: 1; }"
    help = (
        "Labels print in the order shown: front and rear of each rack, then both ends of each cable. After "
        "a jam, choose or scan the first bad label and print from there. A second scan chooses the cable's "
        "other end. Set-up holds the printer, the stock for each kind, the offset, the calibration page, "
        "permanent labels and the project's pattern."
    )

    def __init__(self, job: Job, every: Sequence[content.LabelContent], name: str = "") -> None:
        super().__init__()
        self._of, self._scanned = name, ""
        self._stocks: dict[str, str] = {}
        self._scope, self._labels = job, every
        self._printed: dict[str, str] = {}
        self._choices: dict[str, str] = {}
        self._stopped: tuple[Job, str] | None = None
        self._changed = 0
        self._setup = Label(id="setup", tone="muted")
        self._rows = Rows(
            [
                Column("No.", 5, right=True),
                Column("Label", 12),
                Column("Kind", 7),
                Column("End", 5),
                Column("Reads"),
                Column("", 7),
            ]
        )

    def body(self) -> ComposeResult:
        yield from (self._setup, self._rows)

    def rack_in_view(self) -> str | None:
        return self._scope.racks[0] if len(self._scope.racks) == 1 else None

    @property
    def _printer(self) -> str:
        return self._choices.get("printer", "")

    @property
    def _job(self) -> Job:
        dpi = None if zebra.address(self._printer) else _LANGUAGES.get(self._choices.get("language", ""))
        return replace(self._scope, stock=self._choices.get("stock", ""), stocks=self._stocks, dpi=dpi)

    def _stock(self) -> str:
        job = self._job
        own = job.stocks.get(job.kinds[0]) if len(job.kinds) == 1 else ""
        return own or job.stock or label_stocks.default(self.project, job.kinds, zpl=self._zpl)

    @property
    def _zpl(self) -> bool:
        return bool(self._job.dpi or zebra.address(self._printer))

    def update(self) -> None:
        project, rack = self.project, self.rack_in_view()
        self._choices, self._printed = labels.setup(project), labels.printed_digests(project)
        self._stopped, self._stocks = labels.unfinished(project), label_stocks.saved(project)
        self._changed = sum(self._printed.get(label.key) != label.digest for label in self._labels)
        what = " ".join((*["permanent"] * self._scope.permanent, *self._scope.kinds, "labels"))
        whose = self._of or (project.plan(rack).name if rack else project.name)
        self.heading = f"{len(self._labels):,} {what} for {whose}"
        kinds = {label.kind for label in self._labels}
        own = [f"{kind} on {name}" for kind, name in self._stocks.items() if kind in kinds and len(kinds) > 1]
        right, down = self._scope.offset or labels.saved_offset(project, self._printer, self._stock())
        parts = (
            f"To {self._printer or 'a file'}",
            self._job.dpi and f"ZPL at {self._job.dpi} dpi",
            *own,
            len(own) < len(kinds) and f"{'the rest on ' if own else ''}{self._stock()}",
            self._scope.start > 1 and f"from place {self._scope.start}",
            (right or down) and f"offset {right:g}, {down:g} mm",
        )
        self._setup.show(" · ".join(part for part in parts if part))
        self._rows.show_lazily(range(len(self._labels)), self._cells)

    def _cells(self, at: int) -> list[Text]:
        label = self._labels[at]
        printed = self._printed.get(label.key)
        state = (
            toned("printed", "muted")
            if printed == label.digest
            else toned("changed" if printed else "", "warn")
        )
        end = label.side if label.kind == content.RACK else "near" if label.near else "far"
        return [str(at + 1), label.name, toned(label.kind, "muted"), toned(end, "muted"), label.gist, state]

    def keys(self) -> Iterator[KeyBinding]:
        job, at = self._job, self._rows.current or 0
        if self._stopped:
            yield KeyBinding(
                "r",
                f"Resume {len(self._stopped[0].keys)}",
                partial(self._send, *self._stopped),
                confirms=True,
            )
        yield KeyBinding(
            "y", "Print all" if self._printer else "Save all", partial(self._print_job, job), confirms=True
        )
        if 0 < self._changed < len(self._labels):
            yield KeyBinding(
                "c", "Changed", partial(self._print_job, replace(job, changed=True)), confirms=True
            )
        yield KeyBinding(
            "1",
            "This one",
            partial(self._print_job, replace(job, keys=(self._labels[at].key,))),
            confirms=True,
        )
        if at:
            yield KeyBinding(
                "b", "From here", partial(self._print_job, replace(job, first=str(at + 1))), confirms=True
            )
        yield KeyBinding("k", "Kind", self._choose_kind)
        yield KeyBinding("u", "Set-up", self._set_up)
        yield KeyBinding("v", "CSV", self._save_table)
        yield from (replace(key, label="") for key in self._rows.keys())

    def scanned(self, code: str) -> bool:
        item = id_in(code)
        places = [at for at, label in enumerate(self._labels) if label.item == item]
        if places:
            other_end = self._scanned == item and self._rows.current == places[0]
            self._rows.select(places[-1 if other_end else 0])
        self._scanned = item or ""
        return bool(places)

    async def _print_job(self, job: Job) -> None:
        if self._printer:
            await self._send(job, self._printer)
            return
        ending = ".zpl" if job.dpi else ".pdf"
        name = ("calibration" if job.calibrate else "labels") + ending
        out = await self.app.pick_path("Save the labels", suffixes=labels.ENDINGS, save_as=name)
        await self._save(job, out)

    async def _save_table(self) -> None:
        out = await self.app.pick_path("Save for a label maker's program", (".csv",), save_as="labels.csv")
        await self._save(self._job, out)

    async def _save(self, job: Job, out: Path) -> None:
        # The person has agreed to replace this file, and none that is named after it.
        save = partial(labels.save, self.project, job, out, replaces=out)
        done = await self.app.work("Saving labels", save)
        files = ", ".join(str(part.file) for part in done.parts[:1]) + "".join(
            f", {part.file.name}" for part in done.parts[1:] if part.file
        )
        advice = "" if done.format == "csv" else " Print at actual size."
        await self._done(f"Saved {done.labels:,} to {files}.{advice}", done)

    async def _send(self, job: Job, printer: str) -> None:
        zpl = bool(job.dpi or zebra.address(printer))
        parts = await self.app.work(
            "Wording the labels", lambda _: labels.by_stock(self.project, job, zpl=zpl)
        )
        for (part, _), what in zip(parts, labels.describe(parts), strict=True):
            if parts[1:]:
                await self.app.confirm(f"Load {part.stock}", f"Next come {what}.", "Print")
            await self._send_part(part, printer)

    async def _send_part(self, job: Job, printer: str) -> None:
        done = await self.app.work("Printing", partial(labels.send, self.project, job, printer))
        await self._done(
            f"{'Printed' if zebra.address(printer) else 'Queued'} {done.labels:,} on {printer}.", done
        )

    async def _done(self, text: str, done: labels.Printed) -> None:
        self._scope = replace(self._scope, start=1)  # that sheet is used up
        await self.app.announce(text + done.remark, done.warnings)

    async def _set_up(self) -> None:
        parts = (
            (self._choose_printer, "Printer", self._printer or "a file"),
            (self._choose_stock, "Stock", self._stock()),
            (self._choose_own_stock, "Stock for one kind", ", ".join(self._stocks)),
            (self._toggle_permanent, "Permanent: no old address", "yes" if self._scope.permanent else "no"),
            (self._place, "Start position and offset", ""),
            (partial(self._print_job, replace(self._job, calibrate=True)), "Print the calibration page", ""),
            (self._choose_pattern, "Identifier pattern", labels.pattern(self.project)),
        )
        await (await self.app.pick("Label set-up", parts))()

    async def _choose_printer(self) -> None:
        known = await self.app.work("Looking for printers", lambda _: queues.queue_names())
        hint = "A queue's name, or a Zebra's HOST:9100. Empty saves a file."
        asks = [
            Ask(
                "printer",
                "Printer",
                self._printer,
                optional=True,
                hint=hint,
                check=zebra.address,
                suggestions=known,
            ),
            Ask("language", "Send", self._choices.get("language", "PDF"), choices=tuple(_LANGUAGES)),
        ]
        text = "A Zebra on the network always gets ZPL, at the resolution that it reports."
        labels.save_setup(self.project, await self.app.form("Printer", asks, text=text))
        self._scope = replace(self._scope, offset=None)

    async def _pick_stock(self, title: str, *first: tuple[None, str]) -> str:
        stocks = [(name, stock.title) for name, stock in built_in().items()]
        name = await self.app.pick(title, [*first, *stocks, ("", "Your own, from a TOML file")])
        if name == "":
            name = str(await self.app.pick_path("The stock's file", suffixes=(".toml",)))
        self._scope = replace(self._scope, start=1, offset=None)
        return find_stock(name).name if name else ""

    async def _choose_stock(self) -> None:
        """With one kind on show, it is that kind's stock."""
        if len(self._scope.kinds) == 1:
            return await self._choose_own_stock(self._scope.kinds[0])
        return labels.save_setup(self.project, {"stock": await self._pick_stock("Stock")})

    async def _choose_own_stock(self, kind: str = "") -> None:
        kinds = [(one, one.capitalize(), self._stocks.get(one, "")) for one in content.KINDS]
        kind = kind or await self.app.pick("Stock for which labels?", kinds)
        name = await self._pick_stock(f"Stock for {kind} labels", (None, "None of its own"))
        label_stocks.save(self.project, {kind: name})

    async def _choose_kind(self) -> None:
        kinds = [((), "Racks and cables"), *(((one,), one.capitalize()) for one in content.KINDS)]
        chosen = await self.app.pick("Which labels?", kinds, current=self._scope.kinds)
        await self._reword(replace(self._scope, kinds=chosen, only=(), start=1, offset=None))

    async def _toggle_permanent(self) -> None:
        await self._reword(replace(self._scope, permanent=not self._scope.permanent))

    async def _reword(self, scope: Job) -> None:
        every = await self.app.work("Wording the labels", lambda _: labels.every_label(self.project, scope))
        self._scope, self._labels = scope, labels.chosen(self.project, scope, every)
        self.update()  # at once, since the rows on show are of the old list

    async def _place(self) -> None:
        places = find_stock(self._stock()).per_page
        right, down = self._scope.offset or labels.saved_offset(self.project, self._printer, self._stock())

        def on_the_sheet(typed: str) -> None:
            if typed not in map(str, range(1, places + 1)):
                raise BadInput(f"Give a place from 1 to {places}, counted along the rows.")

        asks = [
            Ask("start", "First free place", str(self._scope.start), check=on_the_sheet),
            Ask("offset", "Offset: right, down", f"{right:g}, {down:g}", "mm", check=labels.offset_in),
        ]
        answers = await self.app.form("Start position and offset", asks)
        self._scope = replace(
            self._scope, start=int(answers["start"]), offset=labels.offset_in(answers["offset"])
        )

    async def _choose_pattern(self) -> None:
        project = self.project
        await self.app.form(
            "Identifier pattern",
            [Ask("pattern", "Pattern", labels.pattern(project), optional=True)],
            text="For every laptop. Build it from {site} {position} {rack} {unit} {device} {port}.",
            submit=lambda answers: labels.set_pattern(project, answers["pattern"]),
        )
        await self._reword(self._scope)
