"""The practice rack's simulated trays. One is wet until the rack has been made safe."""

from fieldkit.instruments.redfish import simulator
from fieldkit.instruments.redfish.simulator import COMPUTE_DETECTORS, SWITCH_DETECTORS, Tree
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.extras.redfish.evidence import SERVERS_ON
from fieldkit.rules.extras.redfish.verdict import addressed, is_cdu
from fieldkit.rules.model.bmc import BmcAddress
from fieldkit.rules.model.plan import Device

DOMAIN = ".practice.invalid"  # reserved, so it is never a real host
WET, UNGUARDED = "tray-07", "tray-12"


def devices() -> list[Device]:
    """An NVL72: ten compute trays, nine switch trays and eight more compute trays, and its CDU."""

    def device(name: str, role: str, unit: str, serial: int, detectors: int, slot: str = "") -> Device:
        return Device(name, role, unit, "", f"PR{serial}", f"http://{name}{DOMAIN}", str(detectors), slot)

    found = []
    for n in range(1, 19):
        slot = n if n <= 8 else n + 9
        found.append(device(f"tray-{n:02}", "node", str(10 + slot), 260100 + n, 4, str(slot)))
    found += (device(f"switch-{n}", "switch", str(18 + n), 260200 + n, 7) for n in range(1, 10))
    return [*found, device("cdu", "cdu", "", 260301, 1)]


def trees(progress: RackProgress) -> dict[str, Tree]:
    """What each simulated BMC says at this point of the rack's work, by host name."""
    repaired = any(one.passed for one in progress.history.attempts_for("make-safe").attempts)
    on = SERVERS_ON in progress.steps and progress[SERVERS_ON].done
    made = {one.bmc_address: one for one in devices()}  # not from the plan, which a learner may get wrong
    found = {}
    for device in (
        made[one.bmc_address] for one in addressed(progress.plan).values() if one.bmc_address in made
    ):
        node = device.role == "node"
        found[BmcAddress.of(device.bmc_address).host] = (
            simulator.cdu(device.serial)
            if is_cdu(device)
            else simulator.tray(
                device.serial,
                COMPUTE_DETECTORS if node else SWITCH_DETECTORS,
                slot=int(device.bmc_slot) if node else None,
                wet=COMPUTE_DETECTORS[2:3] if device.name == WET and not repaired else (),
                power="On" if on or not node else "Off",
                cuts_power=device.name != UNGUARDED,
            )
        )
    return found
