"""Labels in the order of printing, and the printer that they go to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.outputs import labels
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
        "a jam, choose or scan the first bad label and print from there. Set-up holds the printer, the "
        "stock, the offset, the calibration page and the project's pattern."
    )

    def __init__(self, job: Job, every: Sequence[content.LabelContent]) -> None:
        super().__init__()
        self._scope, self._labels = job, every
        self._printed: dict[str, str] = {}
        self._choices: dict[str, str] = {}
        self._stopped: tuple[Job, str] | None = None
        self._changed = 0
        self._setup = Label(id="setup", tone="muted")
        self._rows = Rows([Column("No.", 5, right=True), Column("Label", 12), Column("Reads"), Column("", 7)])

    def body(self) -> ComposeResult:
        yield from (self._setup, self._rows)

    def rack_in_view(self) -> str | None:
        return next(iter(self._scope.racks), None)

    @property
    def _printer(self) -> str:
        return self._choices.get("printer", "")

    @property
    def _job(self) -> Job:
        dpi = None if zebra.address(self._printer) else _LANGUAGES.get(self._choices.get("language", ""))
        return replace(self._scope, stock=self._choices.get("stock", ""), dpi=dpi)

    def _stock(self) -> str:
        zpl = bool(self._job.dpi or zebra.address(self._printer))
        return self._job.stock or labels.stock_for(self.project, self._job, zpl=zpl).name

    def update(self) -> None:
        project, rack = self.project, self.rack_in_view()
        self._choices, self._printed = labels.setup(project), labels.printed_digests(project)
        self._stopped = labels.unfinished(project)
        self._changed = sum(self._printed.get(label.key) != label.digest for label in self._labels)
        self.heading = f"{len(self._labels):,} labels for {project.plan(rack).name if rack else project.name}"
        right, down = self._scope.offset or labels.saved_offset(project, self._printer, self._stock())
        parts = (
            f"To {self._printer or 'a file'}",
            self._job.dpi and f"ZPL at {self._job.dpi} dpi",
            self._stock(),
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
        return [str(at + 1), label.name, label.gist, state]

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
        yield KeyBinding("u", "Set-up", self._set_up)
        yield from (replace(key, label="") for key in self._rows.keys())

    def scanned(self, code: str) -> bool:
        item = id_in(code)
        at = next((at for at, label in enumerate(self._labels) if label.item == item), None)
        if at is not None:
            self._rows.select(at)
        return at is not None

    async def _print_job(self, job: Job) -> None:
        if self._printer:
            await self._send(job, self._printer)
            return
        ending = ".zpl" if job.dpi else ".pdf"
        name = ("calibration" if job.calibrate else "labels") + ending
        out = await self.app.pick_path("Save the labels", suffixes=(".pdf", ".zpl"), save_as=name)
        done = await self.app.work("Saving labels", partial(labels.save, self.project, job, out, force=True))
        await self._done(f"Saved {done.labels:,} to {out}. Print it at actual size.", done)

    async def _send(self, job: Job, printer: str) -> None:
        done = await self.app.work("Printing", partial(labels.send, self.project, job, printer))
        await self._done(
            f"{'Printed' if zebra.address(printer) else 'Queued'} {done.labels:,} on {printer}.", done
        )

    async def _done(self, text: str, done: labels.Printed) -> None:
        self._scope = replace(self._scope, start=1)  # that sheet is used up
        await self.app.announce(text, done.warnings)

    async def _set_up(self) -> None:
        parts = (
            (self._choose_printer, "Printer", self._printer or "a file"),
            (self._choose_stock, "Stock", self._stock()),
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

    async def _choose_stock(self) -> None:
        stocks = [(name, stock.title) for name, stock in built_in().items()]
        name = await self.app.pick("Stock", [*stocks, ("", "Your own, from a TOML file")])
        name = name or str(await self.app.pick_path("The stock's file", suffixes=(".toml",)))
        labels.save_setup(self.project, {"stock": find_stock(name).name})
        self._scope = replace(self._scope, start=1, offset=None)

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
        self._labels = await self.app.work(
            "Wording the labels", lambda _: labels.every_label(project, self._scope)
        )
