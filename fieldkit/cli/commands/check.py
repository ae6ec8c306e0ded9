from pathlib import Path
from typing import Literal

from fieldkit.actions.steps.shared.protocol import actions_of
from fieldkit.cli import console

_STEP_KINDS = {"hold": "hold", "sor": "fibre", "log": "log"}


def command(kind: Literal["hold", "sor", "log"], file: Path, /, *settings: str) -> int:
    """Judge a gauge's log, an OTDR trace or a commissioning log. It needs no project.

    Parameters
    ----------
    kind
        What the file is.
    file
        The file to judge.
    settings
        NAME=VALUE. hold: operating_bar, and optionally ceiling_bar and medium; for columns in doubt,
        time, pressure, temperature, ignore, and units such as pressure_unit. sor: pairs, launch_m,
        receive_m, wavelength_nm. log: gpus, nvlinks, ports, min_busbw, min_seconds.
    """
    check_file = actions_of(_STEP_KINDS[kind]).check_file
    assert check_file
    judgement = check_file(file, console.pairs(settings))
    summary = judgement.facts.get("summary")
    console.emit(
        {
            "verdict": judgement.verdict,
            "marginal": judgement.marginal,
            "reasons": judgement.reasons,
            "facts": judgement.facts,
        },
        f"{judgement.verdict.upper()}{' (marginal)' if judgement.marginal else ''}  {summary or ''}".rstrip(),
        *judgement.reasons,
    )
    return console.EXIT[judgement.verdict]
