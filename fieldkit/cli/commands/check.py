import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from fieldkit.actions.steps.shared.protocol import actions_of
from fieldkit.cli import console, wildcards
from fieldkit.cli.columns import Maps, with_maps
from fieldkit.common.errors import BadInput
from fieldkit.rules.model.verdict import Judgement

_STEP_KINDS = {"hold": "hold", "sor": "fibre", "log": "log"}


def command(
    kind: Literal["hold", "sor", "loss", "log", "cabling", "redfish"],
    file: str,
    /,
    *settings: str,
    mapping: Maps = (),
    save_map: bool = False,
) -> int:
    """Judge a gauge's log, an OTDR trace, a loss test, a node's log, cabling or a BMC. It needs no project.

    Parameters
    ----------
    kind
        What the file is.
    file
        The file to judge. For redfish, the BMC's URL.
    settings
        NAME=VALUE. hold: operating_bar, and optionally ceiling_bar and medium; for columns in doubt,
        time, pressure, temperature, ignore, and units such as pressure_unit. sor: pairs, launch_m,
        receive_m, wavelength_nm. loss: budget_db, polarity, reference (1-cord or 3-cord), length_m,
        fibres, unused, item. log: gpus, nvlinks, ports, min_busbw, min_seconds. redfish: detectors, trust.
        cabling: plan (a cable list or an earlier dump; it can be repeated), port_gbps, device, when.
    mapping
        HEADING=COLUMN, for a table's heading that is not known. It can be repeated.
    save_map
        Keep those mappings for later loss tables with the same header.
    """
    if kind != "redfish":  # a URL is no pattern
        file = str(wildcards.only_match(file))
    if kind == "cabling" and not save_map:
        return _report(_cabling(Path(file), settings, mapping))
    given = with_maps(console.pairs(settings), mapping)
    if kind == "loss":
        from fieldkit.actions.steps.fibre.check_loss import check_loss

        judgement = check_loss(Path(file), given, console.options.folder, save=save_map)
    elif save_map:
        raise BadInput("Only a loss table's mapping can be saved. Leave out --save-map.")
    elif kind == "redfish":
        from fieldkit.actions.telemetry.check import check_redfish
        from fieldkit.cli.access import bmc_login

        judgement = check_redfish(file, given, console.options.folder, bmc_login)
    else:
        check_file = actions_of(_STEP_KINDS[kind]).check_file
        assert check_file
        judgement = check_file(Path(file), given)
    return _report(judgement)


def _cabling(dump: Path, settings: Sequence[str], mapping: Sequence[str]) -> Judgement:
    from fieldkit.actions.extras.cabling.check import check_cabling
    from fieldkit.readers.plans.mapping import ColumnMap

    given = console.split_pairs(settings)
    plans = [path for name, value in given if name == "plan" for path in wildcards.matches(value)]
    others = console.pairs(f"{name}={value}" for name, value in given if name != "plan")
    gc.disable()  # a large fabric is millions of objects and no garbage, so a sweep only costs time
    try:
        return check_cabling(dump, plans, others, [ColumnMap.typed(mapping)])
    finally:
        gc.enable()


def _report(judgement: Judgement) -> int:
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
