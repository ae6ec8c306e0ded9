import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from fieldkit.cli import console, streams
from fieldkit.cli.flags import Force
from fieldkit.common import amounts
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import only
from fieldkit.rules import estimates

command = App(help="The programme's arithmetic, with its working, and a PDF of its state.")

Count = Annotated[int | None, Parameter(validator=validators.Number(gt=0, lte=1_000_000))]


@command.command
def bandwidth(
    *, checkpoint: str, window: str, gpus: Count = None, per_gpu: bool = False, total: bool = False
) -> None:
    """The link needed to move a checkpoint within a window, with 30% added.

    Parameters
    ----------
    checkpoint
        Its size, such as 1TB.
    window
        The time allowed, such as 15min.
    gpus
        The number of GPUs.
    per_gpu
        The size is for each GPU.
    total
        The size is for all GPUs together.
    """
    size, seconds = amounts.size(checkpoint), amounts.duration(window)
    if per_gpu == total and (per_gpu or gpus):
        question = f"Is {checkpoint} the size for each GPU, or for all of them?"
        if per_gpu or console.options.json or not streams.is_terminal(sys.stdin):
            raise BadInput(f"{question} Give either --per-gpu or --total.")
        console.tell(f"{question} Type each or all.")
        answer = sys.stdin.readline().strip().lower()
        if answer not in ("each", "all"):
            raise BadInput("Answer each or all, or give --per-gpu or --total.")
        per_gpu = answer == "each"
    if (per_gpu and not gpus) or not (per_gpu or total or gpus):
        raise BadInput(
            "Give --gpus and --per-gpu for a size for each GPU, or --total for all of them together."
        )
    _show(estimates.bandwidth(size, seconds, gpus if per_gpu else None))


@command.command
def ship(*, size: str, link: str, courier: str | None = None, copy: str | None = None) -> None:
    """Send the data or ship it, whichever is quicker.

    Parameters
    ----------
    size
        How much data, such as 10TB.
    link
        The link's rate, such as 2.5Gbps.
    courier
        The courier's time, door to door, such as 24h.
    copy
        The rate onto and off the drives, such as 2GB/s.
    """
    door_to_door, copying = (
        amounts.duration(courier) if courier else None,
        amounts.rate(copy) if copy else None,
    )
    _show(estimates.send_or_ship(amounts.size(size), amounts.rate(link), door_to_door, copying))


@command.command
def schedule(
    kind: Literal["migration", "expansion"] = "migration", /, *stages: str, start: date | None = None
) -> None:
    """A schedule in ranges of days, and its critical path.

    Parameters
    ----------
    kind
        Moving racks, or adding new ones.
    stages
        Your own ranges, such as procurement=6-8weeks. Migration: planning, procurement, staging, execution,
        validation, hands-on. Expansion: hardware, and facility (a range, or yes for the usual 6-12 weeks).
    start
        The first day, as YYYY-MM-DD.
    """
    typed = {name.replace("_", "-"): value for name, value in console.pairs(stages).items()}
    known = (*estimates.MIGRATION, "hands-on") if kind == "migration" else ("hardware", "facility")
    only(typed, known, f"The {kind}")
    if typed.get("facility", "").lower() in ("yes", "no"):
        usual = "{}-{} days".format(*estimates.FACILITY_DAYS)
        typed["facility"] = usual if typed["facility"].lower() == "yes" else ""
    spans = {name: amounts.days(value) for name, value in typed.items() if value}
    if kind == "migration":
        _show(estimates.migration(spans, spans.get("hands-on"), start))
    else:
        _show(estimates.expansion(spans.get("hardware"), spans.get("facility"), start))


@command.command
def budget(*, services: str = "", temporary: str = "", network: str = "", logistics: str = "") -> None:
    """Your figures, such as 250k or $1.2M, plus 20% contingency.

    Parameters
    ----------
    services
        Professional services.
    temporary
        Temporary infrastructure.
    network
        Links between the sites.
    logistics
        Packing, transport and insurance.
    """
    typed = {"services": services, "temporary": temporary, "network": network, "logistics": logistics}
    _show(estimates.budget({name: amounts.money(value) for name, value in typed.items() if value}))


@command.command
def waves(
    *,
    keep: Annotated[int, Parameter(validator=validators.Number(gte=0))],
    per_wave: Count = None,
    racks: Count = None,
    gpus_per_rack: Count = 72,
    apply: bool = False,
) -> None:
    """Group this project's racks into waves, so that the source keeps its minimum of GPUs.

    Parameters
    ----------
    keep
        The GPUs that must keep running.
    per_wave
        The most racks that the crews can move in one wave.
    racks
        Work with this many racks instead. It then needs no project.
    gpus_per_rack
        With --racks.
    apply
        Write each rack's wave into its plan.
    """
    if racks:
        if apply:
            raise BadInput("--apply is for the project's own racks. Leave out --racks.")
        _show(
            estimates.waves([(f"rack {n}", gpus_per_rack or 0) for n in range(1, racks + 1)], keep, per_wave)
        )
        return
    from fieldkit.actions.outputs.programme import plan_waves
    from fieldkit.cli import access

    with access.opened() as project:
        _show(plan_waves(project, keep, per_wave, apply=apply))


@command.command
def report(*, out: Path, force: Force = False) -> None:
    """Write a PDF of the programme's gates and waves."""
    from fieldkit.actions.outputs.programme import write_report
    from fieldkit.cli import access

    with access.opened() as project:
        for warning in write_report(project, out, force=force):
            console.tell(warning)
    console.emit({"file": out}, f"Wrote {out}")


def _show(worked: estimates.Worked) -> None:
    console.emit(worked.result | {"working": worked.working}, *worked.working)
