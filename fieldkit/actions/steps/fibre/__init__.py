"""Fibre results from a script. `check sor` opens no project, so the store loads late."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldkit.actions.steps.shared.protocol import Recorded, StepActions, Supplied
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.user_input import only, yes_or_no
from fieldkit.files import read_limited
from fieldkit.readers.column_choices import among
from fieldkit.readers.sor import MAX_SOR_BYTES, read_sor
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.fibre.connectors import LinkLayout
from fieldkit.rules.steps.fibre.loss import FibreLimits, judge_fibres, verdict_on
from fieldkit.rules.steps.fibre.shots import MAX_PAIRS, Cords, Shot, length_in
from fieldkit.rules.steps.fibre.trace import Trace, in_thousandths, thousandths

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project

_CORDS = ("launch_m", "receive_m")
_TYPED_FIBRE = re.compile(r"f([0-9]{1,3})")


def check_file(path: Path, settings: Mapping[str, str]) -> Judgement:
    only(settings, ("pairs", *_CORDS, "wavelength_nm", "length_m"), "A trace")
    layout = LinkLayout(_whole(settings, "pairs", 1, MAX_PAIRS), length_in(settings, "length_m") or None)
    nm, cords = _whole(settings, "wavelength_nm", 600, 1700), Cords.typed(settings)
    terms = FibreLimits(in_thousandths(Limits().connector_db), layout, (nm,) if nm else ())
    trace = read_sor(read_limited(path, MAX_SOR_BYTES), path.name)
    [fibre] = judge_fibres(terms, [cords.on(Shot.of(trace))])
    pairs = [
        {"name": joint.name, "distance_m": _scaled(joint.at_mm), "loss_db": _scaled(joint.loss)}
        for link in fibre.links
        for joint in link.joints
        if joint.pairs
    ]
    facts = _facts(trace) | {
        "pairs": pairs,
        "limit_db": thousandths(terms.limit),
        "worst_db": _scaled(fibre.worst),
    }
    worst = "" if fibre.worst is None else f", worst {facts['worst_db']} dB"
    judgement = verdict_on(terms, [fibre])
    reasons = (reason.removeprefix("Fibre 1: ") for reason in judgement.reasons)
    return replace(
        judgement,
        reasons=tuple(reason[0].upper() + reason[1:] for reason in reasons),
        facts=facts | {"summary": f"{trace.wavelength_nm} nm{worst}; one-way"},
    )


def _scaled(value: int | None) -> object:
    return None if value is None else thousandths(value)


def _facts(trace: Trace) -> dict[str, Any]:
    return {
        "wavelength_nm": trace.wavelength_nm,
        "events": [
            {
                "distance_m": e.distance_m,
                "loss_db": e.loss_db,
                "reflectance_db": e.reflectance_db,
                "code": e.code,
            }
            for e in trace.events or ()
        ],
        "cable_id": trace.cable_id,
        "fibre_id": trace.fibre_id,
        "instrument": {"supplier": trace.supplier, "model": trace.model, "serial": trace.serial},
        "acquired_unix": trace.acquired_unix,
        "pulse_width_ns": trace.pulse_ns,
        "group_index": trace.group_index,
        "point_count": trace.point_count,
        "user_offset_m": thousandths(trace.offset_mm),
        "end_to_end_loss_db": _scaled(trace.total),
        "checksum": trace.checksum,
    }


def from_script(project: "Project", rack: str, step: Step, supplied: Supplied) -> Recorded:
    from fieldkit.actions.steps.fibre import manual
    from fieldkit.actions.steps.fibre.importing import import_results
    from fieldkit.actions.steps.fibre.sort_files import Stray, files_at
    from fieldkit.readers.fibre_tables.columns import CHOICES
    from fieldkit.readers.fibre_tables.result import DECLARED

    answers, item, files, _ = supplied
    serial = answers.get("serial", "")
    if files:
        only(answers, (*_CORDS, "serial", *DECLARED, *CHOICES, "save_map"), "An import")
        passed_over: list[Stray] = []
        members = [member for path in files for member in files_at(path, passed_over)]
        cords, choice = Cords.typed(answers), among(answers, (*CHOICES, *DECLARED))
        done = import_results(
            project,
            rack,
            step.id,
            members,
            item=item,
            cords=cords,
            serial=serial,
            choice=choice,
            save=yes_or_no(answers.get("save_map", "")) == "yes",
        )
        strays = [f"{stray.kind.capitalize()}: {stray.cause}" for stray in done.strays]
        return Recorded(
            [*done.recorded, *done.unchanged], strays, [one.cause for one in (*done.unused, *passed_over)]
        )
    if item is None:
        raise BadInput(f"{step.id} needs traces with file=, or one trunk's results with item=.")
    if "dark" in answers:
        only(answers, ("dark", "serial"), "A continuity test")
        return Recorded(
            [manual.record_continuity(project, rack, step.id, item, manual.dark_in(answers["dark"]), serial)]
        )
    named = {name: found for name in answers if (found := _TYPED_FIBRE.fullmatch(name))}
    only(answers.keys() - named, ("f1", "f2...", "serial", "reason", "wavelength_nm"), "A typed result")
    losses = {int(found[1]): answers[name] for name, found in named.items()}
    if len(losses) < len(named):
        raise BadInput("A fibre is given twice. Give each one once.")
    nm, reason = _whole(answers, "wavelength_nm", 600, 1700), answers.get("reason", "")
    return Recorded(
        [manual.record_losses(project, rack, step.id, item, losses, serial=serial, reason=reason, nm=nm)]
    )


def _whole(settings: Mapping[str, str], name: str, least: int, most: int) -> int | None:
    if name not in settings:
        return None
    value = number(settings[name])
    if value % 1 or not least <= value <= most:
        raise BadInput(f"{name} is {settings[name]}. Give a whole number from {least} to {most}.")
    return int(value)


def _practise(project: "Project", rack: str, step: Step) -> None:
    from fieldkit.actions.steps.fibre.practice import record_synthetic

    record_synthetic(project, rack, step.id)


ACTIONS = StepActions(from_script, check_file, _practise, answers="file=RESULTS [serial=TEXT]")
