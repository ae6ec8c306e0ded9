"""Choosing labels, and saving or printing them. This laptop remembers what it has printed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fieldkit import file_marks
from fieldkit.actions.outputs import label_stocks
from fieldkit.actions.plans.edits import set_setting
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import counted, some
from fieldkit.common.user_input import line
from fieldkit.files import write_atomic
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.records.ids import fold, id_in
from fieldkit.writers.labels import queues, zebra
from fieldkit.writers.labels.content import ENDS, KINDS, PORT, LabelContent, Wording
from fieldkit.writers.labels.layout import Drawing, calibration, is_fine, lay_out
from fieldkit.writers.labels.pattern import DEFAULT_PATTERN, Pattern
from fieldkit.writers.labels.pdf import to_pdf
from fieldkit.writers.labels.stock import Stock, find_stock
from fieldkit.writers.labels.zpl import dots_per_mm, to_zpl
from fieldkit.writers.pdf import fonts

MAX_OFFSET_MM = 20
ENDINGS = (".pdf", ".zpl", ".csv")

_PATTERN = "label-pattern"
_PRINTED, _UNFINISHED, _OFFSETS = "labels-printed", "labels-unfinished", "labels-offsets"
_SETUP = "labels-setup"
_PORT_TEXT_MM = 30  # of tape beside a port's QR, since ports stand close together

Offset = tuple[float, float]


@dataclass(frozen=True)
class Job:
    """Which labels to print, and how."""

    racks: tuple[str, ...] = ()  # rack IDs; empty for the whole project
    kinds: tuple[str, ...] = ()  # empty for racks and cables, with no ports
    only: tuple[str, ...] = ()  # racks, cables or ports, by name or code
    end: str = ""  # just this end of each; one of ENDS
    permanent: bool = False  # leave out the addresses from before the move
    changed: bool = False  # only labels that this laptop has not printed with their current text
    first: str = ""  # the label to begin at: its number in the job, or its name or code
    plan_order: bool = False
    stock: str = ""
    stocks: Mapping[str, str] = field(default_factory=dict)  # by kind, in place of `stock`
    start: int = 1  # the first free position on a partly used sheet
    offset: Offset | None = None  # None for the one last used with this printer and stock
    dpi: int | None = None
    calibrate: bool = False  # print the calibration page instead of labels
    keys: tuple[str, ...] = ()  # just these labels, such as what is left of a job that stopped


@dataclass(frozen=True)
class PrintedPart:
    """The labels of a job that are on one stock."""

    file: Path | None
    stock: str
    kinds: list[str]
    labels: int
    pages: int


@dataclass(frozen=True)
class Printed:
    labels: int
    pages: int
    stock: str
    format: str
    warnings: list[str] = field(default_factory=list)
    left_off: int = 0  # labels with no room for their optional lines
    parts: list[PrintedPart] = field(default_factory=list)

    @property
    def remark(self) -> str:
        if not self.left_off:
            return ""
        return f" {counted(self.left_off, 'label')} had no room for the optional small print."


def pattern(project: Project) -> str:
    return project.state.setting(_PATTERN, DEFAULT_PATTERN)


def set_pattern(project: Project, text: str) -> None:
    """Set the label pattern for the whole project. An empty one restores the default."""
    Pattern(text)
    set_setting(project, _PATTERN, text.strip() and line(text, "The label pattern"))


def offset_in(text: str) -> Offset:
    """Parse an offset such as "1,-0.5" or "1 -0,5": millimetres to the right, then down."""
    parts = text.replace(";", " ").replace(", ", " ").split()
    parts = parts[0].split(",") if len(parts) == 1 else parts
    if len(parts) != 2:
        raise BadInput(f"The offset is {text!r}. Give mm to the right and mm down, like 1,-0.5.")
    right, down = (float(number(part)) for part in parts)
    if max(abs(right), abs(down)) > MAX_OFFSET_MM:
        raise BadInput(f"The offset is {text}. It can be at most {MAX_OFFSET_MM} mm each way.")
    return right, down


def every_label(project: Project, job: Job) -> list[LabelContent]:
    """All labels of the job's racks, in printing order."""
    plans = {plan.id: plan for plan in project.plans()}
    wording = Wording(
        plans.values(), Pattern(pattern(project)), practice=project.practice, permanent=job.permanent
    )
    chosen = [plans[rack] for rack in job.racks if rack in plans]
    if not job.racks:
        chosen = [*plans.values(), project.plan(UNPLACED)]
    labels = [label for label in wording.labels(chosen, plan_order=job.plan_order) if label.item != UNPLACED]
    if not labels:
        raise BadInput("There is no rack to label. Import a plan, or add a rack.")
    if PORT in job.kinds or (job.only and not job.kinds):
        labels += wording.ports(project.id, chosen, plan_order=job.plan_order)
    labels = [label for label in labels if label.kind in (job.kinds or KINDS)]
    if not labels:
        raise BadInput(f"The plan has nothing for {' or '.join(job.kinds)} labels here. Choose another kind.")
    return labels


def chosen(project: Project, job: Job, labels: Sequence[LabelContent]) -> list[LabelContent]:
    """Filter the result of `every_label` down to the labels that the job prints."""
    found = list(labels)
    if job.keys:
        left = set(job.keys)
        return [label for label in found if label.key in left]
    if job.only:
        items = {label.item for typed in job.only for label in _called(found, typed)}
        found = [label for label in found if label.item in items]
    if job.end:
        if (end := fold(job.end)) not in ENDS:
            raise BadInput(f"{job.end!r} is not an end. Use {', '.join(ENDS)}.")
        if not (found := [label for label in found if label.is_at(end)]):
            raise BadInput(
                f"Nothing in this job has the end {end}. A rack has front and rear; a cable the others."
            )
    if job.changed:
        printed = printed_digests(project)
        found = [label for label in found if printed.get(label.key) != label.digest]
    if job.first:
        # A number means a position in the job. A cable whose name is a number needs its code.
        at = int(job.first) if job.first.isdecimal() and len(job.first) < 9 else None
        if at is not None and not 1 <= at <= len(found):
            raise BadInput(f"There is no label {at}. This job has {len(found)}.")
        found = found[at - 1 if at else found.index(_called(found, job.first)[0]) :]
    return found


def _called(labels: Sequence[LabelContent], typed: str) -> list[LabelContent]:
    permanent, name = id_in(typed), fold(typed)
    found = [label for label in labels if label.item == permanent or fold(label.name) == name]
    if not found:
        raise BadInput(
            f"No rack or cable in this job is called {typed!r}. Check the name, or scan its label."
        )
    return found


def stock_for(project: Project, job: Job, *, zpl: bool) -> Stock:
    """The stock of the job's kind if it has only one, and otherwise its general stock."""
    own = job.stocks.get(job.kinds[0]) if len(job.kinds) == 1 else ""
    stock = find_stock(own or job.stock or label_stocks.default(project, job.kinds, zpl=zpl))
    if zpl and stock.page:
        # One label of the sheet's size, on a roll.
        return replace(stock, page="", columns=1, rows=1, left=0, top=0)
    return stock


def by_stock(project: Project, job: Job, *, zpl: bool) -> list[tuple[Job, list[LabelContent]]]:
    """Split a job into one for each stock, each with its labels. There is always at least one."""
    general = stock_for(project, job, zpl=zpl).name
    groups: dict[str, list[LabelContent]] = {}
    for label in () if job.calibrate else chosen(project, job, every_label(project, job)):
        groups.setdefault(job.stocks.get(label.kind) or general, []).append(label)
    if len(groups) < 2:
        name, own = next(iter(groups.items()), (general, []))
        return [(replace(job, stock=name, stocks={}), own)]
    if job.offset:
        raise BadInput("An offset belongs to one stock, and this job has several. Choose one kind of label.")
    sheet = next((name for name in groups if find_stock(name).page), "")  # the one that may be part used
    return [
        (
            replace(
                job,
                stock=name,
                stocks={},
                keys=tuple(one.key for one in own),
                start=job.start if name == sheet else 1,
            ),
            own,
        )
        for name, own in groups.items()
    ]


def setup(project: Project) -> dict[str, str]:
    """The choices last made on the app's label screen."""
    return dict(project.store.preferences.get(_SETUP, {}))


def save_setup(project: Project, choices: dict[str, str]) -> None:
    project.store.preferences.set(_SETUP, setup(project) | choices)


def printed_digests(project: Project) -> dict[str, str]:
    return dict(project.store.preferences.get(_PRINTED, {}))


def saved_offset(project: Project, printer: str, stock: str) -> Offset:
    right, down = project.store.preferences.get(_OFFSETS, {}).get(f"{printer}|{stock}", (0, 0))
    return float(right), float(down)


def unfinished(project: Project) -> tuple[Job, str] | None:
    """The remainder of the last print job and its printer, if the job stopped part way."""
    saved: dict[str, Any] | None = project.store.preferences.get(_UNFINISHED)
    if not saved:
        return None
    job: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in saved["job"].items()
    }
    return Job(**job), saved["printer"]


class _Batch:
    """A job's labels, laid out for one printer."""

    def __init__(
        self,
        project: Project,
        job: Job,
        labels: list[LabelContent],
        printer: str,
        dpi: int | None,
        report: Reporter,
    ) -> None:
        """With no `dpi` the output is a PDF, otherwise ZPL."""
        self._project, self._job, self._dpi = project, job, dpi
        stock = stock_for(project, job, zpl=dpi is not None)
        if stock.shape == "tape" and _kinds(labels) == [PORT]:
            stock = replace(stock, width=min(stock.width, stock.height + _PORT_TEXT_MM))
        self.stock = stock
        self.offset = job.offset or saved_offset(project, printer, stock.name)
        self._place = f"{printer}|{stock.name}"
        scale = None if dpi is None else dots_per_mm(dpi)
        self.labels = labels
        positions = range(stock.per_page) if job.calibrate else ()
        self.drawings: list[Drawing] = [calibration(stock, at + 1) for at in positions]
        for done, label in enumerate(self.labels):
            if done % 100 == 0:
                report(done, len(self.labels))
            self.drawings.append(lay_out(label, stock, scale))

    def parts(self) -> list[bytes]:
        """Each label's ZPL, or the one PDF."""
        if self._dpi is None:
            start = 1 if self._job.calibrate else self._job.start
            return [to_pdf(self.drawings, self.stock, start=start, offset=self.offset)]
        return [to_zpl(drawing, self.stock, self._dpi, self.offset) for drawing in self.drawings]

    def remember(self, done: int) -> None:
        preferences = self._project.store.preferences
        with self._project.writing():
            _remember(self._project, self.labels[:done])
            if self._job.offset:
                preferences.set(_OFFSETS, preferences.get(_OFFSETS, {}) | {self._place: list(self.offset)})

    def warnings(self, done: int | None = None) -> list[str]:
        """What is amiss with the labels, or with the first `done` of them."""
        pairs = list(zip(self.labels[:done], self.drawings, strict=False))
        warnings = fonts.warnings_for(text for label, _ in pairs for text in label.texts)
        if cut := [label.name for label, drawn in pairs if drawn.cut]:
            warnings.append(
                f"Text was cut short on {counted(len(cut), 'label')}: {some(dict.fromkeys(cut), 3)}. "
                "Use a larger stock or a shorter pattern."
            )
        if self._dpi and any(is_fine(drawn, dots_per_mm(self._dpi)) for _, drawn in pairs[:1]):
            warnings.append(f"At {self._dpi} dpi this QR has only 3 dots to a module. Check that it scans.")
        return warnings + label_stocks.misfits(_kinds(self.labels[:done]), self.stock.shape)

    def result(self, file: Path | None = None) -> Printed:
        count, skipped = len(self.drawings), 0 if self._job.calibrate or self._dpi else self._job.start - 1
        pages = count and -(-(count + skipped) // self.stock.per_page)
        part = PrintedPart(file if count else None, self.stock.name, _kinds(self.labels), count, pages)
        ending, left_off = "pdf" if self._dpi is None else "zpl", sum(one.left_off for one in self.drawings)
        return Printed(count, pages, self.stock.name, ending, self.warnings(), left_off, [part])


def _kinds(labels: Iterable[LabelContent]) -> list[str]:
    found = {label.kind for label in labels}
    return [kind for kind in KINDS if kind in found]


def _remember(project: Project, labels: Iterable[LabelContent]) -> None:
    with project.writing():
        printed = {label.key: label.digest for label in labels}
        project.store.preferences.set(_PRINTED, printed_digests(project) | printed)


def save(
    project: Project,
    job: Job,
    out: Path,
    report: Reporter = silent,
    *,
    force: bool = False,
    replaces: Path | None = None,
) -> Printed:
    """Save the job's labels as PDF, ZPL or CSV, a file for each stock. Writes nothing if there are none.

    `force` replaces any file, and `replaces` only that one.
    """
    ending = out.suffix.lower()
    if ending not in ENDINGS:
        raise BadInput(f"Labels are saved as PDF, ZPL or CSV. Give {out} the ending .pdf, .zpl or .csv.")
    if ending == ".csv":
        return _save_table(project, job, out, force or out == replaces)
    dpi = (203 if job.dpi is None else job.dpi) if ending == ".zpl" else None
    batches = [_Batch(project, *part, "", dpi, report) for part in by_stock(project, job, zpl=bool(dpi))]
    files = []
    for batch in batches:
        path = out.with_stem("-".join((out.stem, *_kinds(batch.labels)))) if batches[1:] else out
        content = b"".join(batch.parts()) if batch.drawings else b""
        if content:
            # Not `saving.save`: an older release wrote the same ZPL with no seal.
            saving.check(path, force=force or path == replaces or saving.holds(path, content))
        files.append((path, content))
    for batch, (path, content) in zip(batches, files, strict=True):
        if content:
            write_atomic(path, file_marks.seal_zpl(content) if ending == ".zpl" else content)
            batch.remember(len(batch.labels))
    return together([batch.result(path) for batch, (path, _) in zip(batches, files, strict=True)])


def together(done: Sequence[Printed]) -> Printed:
    """The sum of a job's parts."""
    return Printed(
        sum(one.labels for one in done),
        sum(one.pages for one in done),
        ", ".join(one.stock for one in done),
        done[0].format,
        list(dict.fromkeys(warning for one in done for warning in one.warnings)),
        sum(one.left_off for one in done),
        [part for one in done for part in one.parts],
    )


def _save_table(project: Project, job: Job, out: Path, force: bool) -> Printed:
    from fieldkit.writers.labels.table import to_csv  # late, as it loads XlsxWriter

    if job.calibrate:
        raise BadInput("A CSV file has no layout to calibrate. Save the calibration page as .pdf or .zpl.")
    labels = chosen(project, job, every_label(project, job))
    content, warnings = to_csv(labels)
    if labels:
        saving.save(out, content, force=force)
        _remember(project, labels)
    part = PrintedPart(out if labels else None, "", _kinds(labels), len(labels), 0)
    return Printed(len(labels), 0, "", "csv", warnings, 0, [part])


def describe(parts: Iterable[tuple[Job, Sequence[LabelContent]]]) -> list[str]:
    """Each part of a job in words, such as "8 power and coolant labels on wrap"."""
    return [f"{counted(len(own), ' and '.join(_kinds(own)) + ' label')} on {job.stock}" for job, own in parts]


def send(project: Project, job: Job, printer: str, report: Reporter = silent) -> Printed:
    """Print on a Zebra's address or a queue. A queue gets ZPL if the job has a dpi, otherwise a PDF."""
    printer = line(printer, "The printer's name")
    address = zebra.address(printer)
    (job, labels), *others = parts = by_stock(project, job, zpl=bool(address or job.dpi))
    if others:
        raise BadInput(
            f"A printer holds one stock, and this job has {'; '.join(describe(parts))}. "
            "Print each with --kind, after loading its stock."
        )
    if address is None:
        batch = _Batch(project, job, labels, printer, job.dpi, report)
        if batch.drawings:
            queues.send(printer, b"".join(batch.parts()), batch.stock, raw=job.dpi is not None)
            batch.remember(len(batch.labels))
        return batch.result()
    with zebra.Zebra(*address) as device:
        device.ready()
        dpi = device.dpi()
    if job.dpi not in (None, dpi):
        raise BadInput(f"The printer at {printer} is {dpi} dpi, not {job.dpi}. Leave the resolution out.")
    # Lay out between two connections, because a printer drops an idle one.
    batch = _Batch(project, job, labels, printer, dpi, report)
    formats, done = batch.parts(), 0
    try:
        with zebra.Zebra(*address) as device:
            for done in device.print(formats):
                report(done, len(formats))
    except zebra.PrinterFault as fault:
        said = f"{fault} {done} of {len(formats)} labels are printed. Resume for the rest."
        raise zebra.PrinterFault(" ".join((said, *batch.warnings(done)))) from None
    finally:
        batch.remember(done)
        left = tuple(label.key for label in batch.labels[done:])
        stopped = unfinished(project)
        # One label reprinted in between must not lose the rest of a long job.
        if left or (stopped and set(stopped[0].keys) <= {label.key for label in batch.labels}):
            rest = {"job": asdict(replace(job, keys=left, stock=batch.stock.name)), "printer": printer}
            project.store.preferences.set(_UNFINISHED, rest if left else None)
    return batch.result()
