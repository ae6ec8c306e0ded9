"""Results that a person reads off an instrument."""

import re
from collections.abc import Mapping

from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.fibre.sort_files import FibreResult
from fieldkit.actions.steps.fibre.trunks import entry_for, standing
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import line
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.steps.fibre.shots import Shot, loss_in, mostly_negative


def losses_in(text: str, pairs: int) -> tuple[int, ...]:
    """Parse one loss for each pair, from end A: "0.31 0.28", "0,31 0,28" or "0.31,0.28"."""
    parts = [part for part in re.split(r"[\s;/,]+" if "." in text else r"[\s;/]+", text.lower()) if part]
    losses = tuple(loss_in(part.rstrip(",")) for part in parts if part != "db")
    if len(losses) != pairs:
        example = " ".join(["0.35"] * pairs)
        raise BadInput(f"{text!r} is not one loss for each of the {pairs} pairs. Write it like {example}.")
    return losses


def record_losses(
    project: Project,
    rack: str,
    step_id: str,
    item: str,
    typed: Mapping[int, str],
    *,
    serial: str,
    reason: str,
    nm: int | None = None,
) -> Attempt:
    """Record typed losses, by fibre number. Fibres left out keep their last results."""
    with project.writing():
        progress = project.progress(rack)
        step = progress.procedure.step(step_id)
        attempts.check_item(progress, step, item)
        trunk, serial = progress.plan.trunks[item], line(serial, "The OTDR's serial number")
        if nm is None and len(trunk.wavelengths_nm) != 1:
            raise BadInput(
                f"{trunk.name} is tested at several wavelengths. Name this one with wavelength_nm=."
            )
        if not typed or not all(1 <= fibre <= trunk.fibres for fibre in typed):
            raise BadInput(
                f"Give the losses of {trunk.name}'s fibres, which are numbered 1 to {trunk.fibres}."
            )
        shots = [
            Shot(fibre, nm or trunk.wavelengths_nm[0], losses=losses_in(text, trunk.pairs), serial=serial)
            for fibre, text in typed.items()
        ]
        if mostly_negative(loss for shot in shots for loss in shot.losses or ()):
            raise BadInput("Most of these losses are negative. Type a loss as a positive number of dB.")
        found = [FibreResult(shot, None) for shot in shots]
        entry = entry_for(project, standing(progress, step, item), item, found, Source.TYPED, reason)
        return attempts.record_many(project, rack, step.id, [entry])[0]


def dark_in(text: str) -> list[int]:
    """Parse a typed list of dark fibres, or "none"."""
    if text.strip().lower() in ("none", "no", "0"):
        return []
    if not re.fullmatch(r"([0-9]{1,3}[\s,;]+)*[0-9]{1,3}", text.strip()):
        raise BadInput(f"{text!r} is not a list of fibres. Write it like 3 7, or none.")
    return sorted({int(found) for found in re.findall("[0-9]+", text)})


def record_continuity(
    project: Project, rack: str, step_id: str, item: str, dark: list[int], serial: str
) -> Attempt:
    """Record a continuity test. `dark` lists the fibres that pass no light."""
    tester = [("continuity", line(serial, "The tester's serial number"))]
    entry = attempts.Submission(
        {"dark": dark}, Source.TYPED, item, (), tester, "Read off a continuity tester"
    )
    return attempts.record_many(project, rack, step_id, [entry])[0]
