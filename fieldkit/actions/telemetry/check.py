"""`fieldkit check redfish`: one BMC, with no project."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from fieldkit.actions.telemetry.bmc import PASSWORD, USER, Bmc, Login, login_from_environment
from fieldkit.actions.telemetry.pins import SHORT, Pins, fingerprint
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import only
from fieldkit.rules.extras.redfish.verdict import judge_tray
from fieldkit.rules.model.bmc import BmcAddress, detector_count
from fieldkit.rules.model.verdict import Judgement

GIVE_A_LOGIN = f"Run this in a terminal, which asks for the login, or set {USER} and {PASSWORD}."
# From what wants one, and the login given last: a user and a password.
AskLogin = Callable[[str, tuple[str, str] | None], tuple[str, str] | None]


def check_redfish(url: str, settings: Mapping[str, str], folder: Path, ask: AskLogin) -> Judgement:
    if settings.keys() & {"user", "password"}:
        raise BadInput(f"A login is never an argument, since others can read those. {GIVE_A_LOGIN}")
    only(settings, ("detectors", "trust"), "check redfish")
    detectors = detector_count(settings["detectors"]) if "detectors" in settings else None
    bmc = Bmc(BmcAddress.of(url), Pins(folder))
    bmc.trusted = (fingerprint(settings["trust"]),) if "trust" in settings else ()
    bmc.login = login_from_environment()
    tray = bmc.read()
    if bmc.wants_login and not bmc.login and (given := ask(str(bmc.address), None)):
        bmc.login = Login(*given)
        tray = bmc.read()
    judgement = judge_tray(tray, detectors)
    ways = [f"To trust it, add trust={bmc.offered[:SHORT]}."] if bmc.offered else []
    ways += [GIVE_A_LOGIN] if bmc.wants_login else []
    return replace(judgement, reasons=(*judgement.reasons, *ways))
