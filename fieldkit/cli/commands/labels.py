from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fieldkit.actions.outputs import label_stocks, labels
from fieldkit.actions.plans.editing import racks_chosen
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted
from fieldkit.writers.labels.stock import built_in


def command(
    *racks: str,
    out: Path | None = None,
    printer: str | None = None,
    wave: str | None = None,
    kind: tuple[str, ...] = (),
    stock: tuple[str, ...] = (),
    permanent: bool = False,
    dpi: int | None = None,
    start: int = 1,
    offset: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    only: tuple[str, ...] = (),
    end: str = "",
    changed: bool = False,
    first: Annotated[str, Parameter(name="--from")] = "",
    resume: bool = False,
    plan_order: bool = False,
    calibrate: bool = False,
    pattern: str | None = None,
    stocks: bool = False,
    force: Force = False,
) -> None:
    """Save or print QR labels for racks, for both ends of their cables, and for ports.

    Parameters
    ----------
    racks
        Names or labels. With none, the whole project.
    out
        A file that ends in .pdf or .zpl, or in .csv for a label maker's own program.
    printer
        A print queue's name, or a Zebra's HOST:9100.
    wave
        The racks of this wave.
    kind
        rack, fibre, copper, power, coolant or port. It can be repeated. With none, all but port.
    stock
        A name from --stocks, or a .toml file of your own. KIND=NAME is for one kind, and can be
        repeated; with no --out or --printer it is kept on this laptop.
    permanent
        Leave out the addresses from before the move.
    dpi
        203 or 300, for ZPL. A queue gets ZPL with this, and a PDF without.
    start
        The first free place on a used sheet, counted along the rows.
    offset
        Millimetres to the right and down, like 1,-0.5. It is kept for this printer and stock.
    only
        Just this rack, cable or port, by name or code. It can be repeated.
    end
        Just one end: near or far, or a or b as in the plan. For a rack, front or rear.
    changed
        Just the labels that this laptop has not saved or printed as they now read.
    first
        Begin at this label: its number in the job, or its name or code.
    resume
        Print the rest of the job that a Zebra stopped in.
    plan_order
        Cables in the plan's order, not from the top of the rack down.
    calibrate
        A page of frames to measure the offset by, in place of labels.
    pattern
        Set the project's identifier pattern, such as "{position}-{unit}:{port}".
    stocks
        List the built-in label stock.
    """
    if stocks:
        titles = {name: one.title for name, one in built_in().items()}
        console.emit({"stocks": titles}, *console.table(titles.items()))
        return
    general, own = label_stocks.stocks_in(stock)
    if not (out or printer or resume or own or pattern is not None):
        raise BadInput("Say where the labels go: --out FILE, or --printer NAME.")
    if out and (printer or resume):
        raise BadInput("Labels go to a file or to a printer, not to both. Run the command once for each.")
    with access.opened() as project:
        job = labels.Job(
            racks=tuple(map(project.rack, racks) if wave is None else racks_chosen(project, racks, wave)),
            kinds=label_stocks.kinds_in(kind),
            end=end,
            permanent=permanent,
            only=only,
            changed=changed,
            first=first,
            plan_order=plan_order,
            stock=general,
            stocks=own if general else label_stocks.saved(project) | own,
            start=start,
            offset=None if offset is None else labels.offset_in(offset),
            dpi=dpi,
            calibrate=calibrate,
        )
        if pattern is not None:
            labels.set_pattern(project, pattern)
        if resume:
            if not (stopped := labels.unfinished(project)):
                raise BadInput("No job was left unfinished. After a jam on a queue, use --from.")
            job, printer = stopped[0], printer or stopped[1]
        if out or printer:
            _make(project, job, out, printer or "", force)
            return
        label_stocks.save(project, own)
        kept = label_stocks.saved(project)
        console.emit(
            {"pattern": labels.pattern(project), "kinds": kept},
            f"The pattern is {labels.pattern(project)}",
            *(f"On this laptop, {name} labels go on {its}." for name, its in kept.items()),
        )


def _make(project: Workstation, job: labels.Job, out: Path | None, printer: str, force: bool) -> None:
    with console.counting("Labels") as report:
        done = (
            labels.save(project, job, out, report, force=force)
            if out
            else labels.send(project, job, printer, report)
        )
    for warning in done.warnings:
        console.tell(warning)
    lines = []
    for part in done.parts:
        said = counted(part.labels, "label") + (part.stock and f" on {part.stock}")
        said += f", saved to {part.file}." if out else f", sent to {printer}."
        if out and done.format == "pdf":
            said += f" Print its {counted(part.pages, 'page')} at actual size."
        lines.append(said)
    if lines[1:] and done.remark:  # it counts every stock's labels, not only the last one's
        lines.append("In all,")
    value = asdict(done) | {"file": done.parts[0].file, "printer": printer or None}
    console.emit(
        value, "\n".join(lines) + done.remark if done.labels else "No label has changed, so none was made."
    )
