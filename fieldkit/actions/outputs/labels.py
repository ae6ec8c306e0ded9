"""Choosing labels, and saving or printing them. This laptop remembers what it has printed."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fieldkit import file_marks
from fieldkit.actions.outputs.letterhead import settings
from fieldkit.actions.plans.edits import set_setting
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some
from fieldkit.common.user_input import line
from fieldkit.files import write_atomic
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.records.ids import fold, id_in
from fieldkit.writers.labels import queues, zebra
from fieldkit.writers.labels.content import KINDS, PORT, LabelContent, Wording
from fieldkit.writers.labels.layout import Drawing, calibration, lay_out
from fieldkit.writers.labels.pattern import DEFAULT_PATTERN, Pattern
from fieldkit.writers.labels.pdf import to_pdf
from fieldkit.writers.labels.stock import Stock, find_stock
from fieldkit.writers.labels.zpl import dots_per_mm, to_zpl
from fieldkit.writers.pdf import fonts

MAX_OFFSET_MM = 20

_PATTERN = "label-pattern"
_PRINTED, _UNFINISHED, _OFFSETS = "labels-printed", "labels-unfinished", "labels-offsets"
_SETUP = "labels-setup"
_SHEETS = {"a4": "avery-l7160", "letter": "avery-5160"}
_ROLL = "roll-2x1"

Offset = tuple[float, float]


@dataclass(frozen=True)
class Job:
    """Which labels to print, and how."""

    racks: tuple[str, ...] = ()  # rack IDs; empty for the whole project
    kinds: tuple[str, ...] = ()  # empty for racks and cables, with no ports
    only: tuple[str, ...] = ()  # racks or cables, by name or code
    changed: bool = False  # only labels that this laptop has not printed with their current text
    first: str = ""  # the label to begin at: its number in the job, or its name or code
    plan_order: bool = False
    stock: str = ""
    start: int = 1  # the first free position on a partly used sheet
    offset: Offset | None = None  # None for the one last used with this printer and stock
    dpi: int | None = None
    calibrate: bool = False  # print the calibration page instead of labels
    keys: tuple[str, ...] = ()  # just these labels, such as what is left of a job that stopped


@dataclass(frozen=True)
class Printed:
    labels: int
    pages: int
    stock: str
    format: str
    warnings: list[str] = field(default_factory=list)


def pattern(project: Project) -> str:
    return project.state.setting(_PATTERN, DEFAULT_PATTERN)


def set_pattern(project: Project, text: str) -> None:
    """Set the label pattern for the whole project. An empty one restores the default."""
    Pattern(text)
    set_setting(project, _PATTERN, text.strip() and line(text, "The label pattern"))


def kinds_in(typed: Iterable[str]) -> tuple[str, ...]:
    """Parse kinds of label, each text one kind or several with commas."""
    named = [fold(word).replace("fiber", "fibre") for text in typed for word in text.split(",")]
    if unknown := [kind for kind in named if kind not in KINDS]:
        raise BadInput(f"{unknown[0]!r} is not a kind of label. Use {', '.join(KINDS)}.")
    return tuple(kind for kind in KINDS if kind in named)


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
    wording = Wording(plans.values(), Pattern(pattern(project)), practice=project.practice)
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
    stock = find_stock(job.stock or (_ROLL if zpl else _SHEETS[settings(project)["paper"]]))
    if zpl and stock.page:
        # One label of the sheet's size, on a roll.
        return replace(stock, page="", columns=1, rows=1, left=0, top=0)
    return stock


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

    def __init__(self, project: Project, job: Job, printer: str, dpi: int | None, report: Reporter) -> None:
        """With no `dpi` the output is a PDF, otherwise ZPL."""
        self._project, self._job, self._dpi = project, job, dpi
        self.stock = stock = stock_for(project, job, zpl=dpi is not None)
        self.offset = job.offset or saved_offset(project, printer, stock.name)
        self._place = f"{printer}|{stock.name}"
        scale = None if dpi is None else dots_per_mm(dpi)
        self.labels = [] if job.calibrate else chosen(project, job, every_label(project, job))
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
            printed = {label.key: label.digest for label in self.labels[:done]}
            preferences.set(_PRINTED, preferences.get(_PRINTED, {}) | printed)
            if self._job.offset:
                preferences.set(_OFFSETS, preferences.get(_OFFSETS, {}) | {self._place: list(self.offset)})

    def result(self) -> Printed:
        warnings = fonts.warnings_for(text for label in self.labels for text in label.texts)
        cut = list(
            {label.name: None for label, drawn in zip(self.labels, self.drawings, strict=False) if drawn.cut}
        )
        if cut:
            warnings.append(f"Text was cut short on {some(cut, 1)}. Use a larger stock or a shorter pattern.")
        count, skipped = len(self.drawings), 0 if self._job.calibrate or self._dpi else self._job.start - 1
        pages = count and -(-(count + skipped) // self.stock.per_page)
        return Printed(count, pages, self.stock.name, "pdf" if self._dpi is None else "zpl", warnings)


def save(project: Project, job: Job, out: Path, report: Reporter = silent, *, force: bool = False) -> Printed:
    """Save the job's labels as PDF or ZPL. Writes nothing if there are none to print."""
    ending = out.suffix.lower()
    if ending not in (".pdf", ".zpl"):
        raise BadInput(f"Labels are saved as PDF or ZPL. Give {out} the ending .pdf or .zpl.")
    batch = _Batch(
        project, job, "", (203 if job.dpi is None else job.dpi) if ending == ".zpl" else None, report
    )
    if batch.drawings:
        content = b"".join(batch.parts())
        # Not `saving.save`: an older release wrote the same ZPL with no seal.
        saving.check(out, force=force or saving.holds(out, content))
        write_atomic(out, file_marks.seal_zpl(content) if ending == ".zpl" else content)
        batch.remember(len(batch.labels))
    return batch.result()


def send(project: Project, job: Job, printer: str, report: Reporter = silent) -> Printed:
    """Print on a Zebra's address or a queue. A queue gets ZPL if the job has a dpi, otherwise a PDF."""
    printer = line(printer, "The printer's name")
    address = zebra.address(printer)
    if address is None:
        batch = _Batch(project, job, printer, job.dpi, report)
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
    batch = _Batch(project, job, printer, dpi, report)
    parts, done = batch.parts(), 0
    try:
        with zebra.Zebra(*address) as device:
            for done in device.print(parts):
                report(done, len(parts))
    except zebra.PrinterFault as fault:
        raise zebra.PrinterFault(
            f"{fault} {done} of {len(parts)} labels are printed. Resume for the rest."
        ) from None
    finally:
        batch.remember(done)
        left = tuple(label.key for label in batch.labels[done:])
        stopped = unfinished(project)
        # One label reprinted in between must not lose the rest of a long job.
        if left or (stopped and set(stopped[0].keys) <= {label.key for label in batch.labels}):
            rest = {"job": asdict(replace(job, keys=left, stock=batch.stock.name)), "printer": printer}
            project.store.preferences.set(_UNFINISHED, rest if left else None)
    return batch.result()
