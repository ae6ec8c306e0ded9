"""This process's BMCs, rack by rack. Logins live here, in memory, and nowhere else."""

import logging
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from fieldkit.actions.project.project import Project
from fieldkit.actions.telemetry import practice
from fieldkit.actions.telemetry.bmc import Bmc, Login, login_from_environment
from fieldkit.actions.telemetry.check import AskLogin
from fieldkit.actions.telemetry.pins import Pins
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some
from fieldkit.instruments.redfish.simulator import BmcSimulator, Tree
from fieldkit.rules.extras.redfish.replies import Capture, packed
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.verdict import addressed, cdu_of
from fieldkit.rules.model.bmc import BmcAddress
from fieldkit.rules.records.ids import fold

MAX_BMCS = 256  # of one rack
WATCH_SECONDS = 5.0
_FULL_EVERY = 60  # of a watch's readings


@dataclass(frozen=True)
class RackReading:
    trays: Mapping[str, Tray]  # by device
    time: str  # when it began
    after: list[str]  # the rack's latest records then

    def evidence(self, answers: Collection[str] = ()) -> dict[str, Any]:
        """The stored form. `answers` names those of the step that were taken from it."""
        replies = packed({key: tray.capture for key, tray in self.trays.items()})
        stored = {"time": self.time, "after": self.after, "replies": replies}
        return stored | ({"answers": list(answers)} if answers else {})


def read_safely(bmc: Bmc, *, quick: bool = False) -> Tray:
    """Read a BMC in a thread, where a bug must not leave an old reading on show."""
    try:
        return bmc.read(quick=quick)
    except Exception as error:
        logging.getLogger(__name__).exception("Reading %s failed", bmc.address)
        fault = f"An error in fieldkit stopped the reading ({type(error).__name__}). Report this as a bug."
        bmc.latest = Tray(Capture(str(bmc.address), fault=fault))
        return bmc.latest


class Racks:
    def __init__(self, project: Project) -> None:
        self._project, self._pins = project, Pins(project.folder)
        self._bmcs: dict[tuple[str, str], Bmc] = {}
        self._logins: dict[str, Login] = {}  # by role
        self._watches: dict[tuple[str, Bmc], threading.Event] = {}  # each with what stops it
        self._simulator: BmcSimulator | None = None
        self._trees: dict[str, Tree] = {}
        self._simulated: object = None

    def of(self, rack: str, keys: Collection[str] | None = None) -> dict[str, Bmc]:
        """The rack's BMCs by device, as the plan now has them. It connects to nothing."""
        devices, found = addressed(self._project.plan(rack)), {}
        if len(devices) > MAX_BMCS:
            raise BadInput(f"A rack can have at most {MAX_BMCS} BMC addresses. Split it in the plan.")
        for key, device in devices.items():
            if keys is None or key in keys:
                if (bmc := self._bmcs.get((rack, device.bmc_address))) is None:
                    bmc = Bmc(BmcAddress.of(device.bmc_address), self._pins, rack)
                    self._bmcs[rack, device.bmc_address] = bmc
                if bmc.login is None:  # its role's may have been given since, at another rack
                    bmc.login = self._logins.get(fold(device.role)) or login_from_environment(device.role)
                found[key] = bmc
        if self._project.practice:
            self._simulate(rack, found.values())
        return found

    def _simulate(self, rack: str, bmcs: Collection[Bmc]) -> None:
        for bmc in (one for one in bmcs if one.address.host.endswith(practice.DOMAIN)):
            self._simulator = self._simulator or BmcSimulator(lambda host: self._trees.get(host, {}))
            bmc.via = self._simulator.address
            if self._simulated != (now := (rack, len(self._project.history(rack).records))):
                self._trees, self._simulated = self._trees | practice.trees(self._project.progress(rack)), now

    def wanting_login(self, rack: str, keys: Collection[str] | None = None) -> list[str]:
        """The names of the devices that have refused their login, or that have none and want one."""
        devices = self._project.plan(rack).devices
        return [devices[key].name for key, bmc in self.of(rack, keys).items() if bmc.wants_login]

    def roles_wanting_login(self, rack: str, keys: Collection[str] | None = None) -> dict[str, list[str]]:
        """The same names, by role."""
        devices, found = self._project.plan(rack).devices, dict[str, list[str]]()
        for key, bmc in self.of(rack, keys).items():
            if bmc.wants_login:
                found.setdefault(fold(devices[key].role), []).append(devices[key].name)
        return found

    def log_in(self, rack: str, user: str, password: str, roles: Collection[str]) -> None:
        """Give a login to the BMCs of these roles that want one. No other role is ever sent it."""
        login, devices = Login(user, password), self._project.plan(rack).devices
        chosen = {key: bmc for key, bmc in self.of(rack).items() if fold(devices[key].role) in roles}
        wanting = {key: bmc for key, bmc in chosen.items() if bmc.wants_login}
        if wanting and all(bmc.has_refused(login) for bmc in wanting.values()):
            raise BadInput("That login was refused already, and is not tried again. Give another.")
        for key, bmc in chosen.items():
            if key in wanting or bmc.login is None:
                self._logins[fold(devices[key].role)] = bmc.login = login

    def read(self, rack: str, keys: Collection[str] | None = None, report: Reporter = silent) -> RackReading:
        """Read the rack's BMCs in full, side by side."""
        project = self._project
        with project.reading():
            bmcs, after = self.of(rack, keys), sorted(project.history(rack).dag.rack_heads)
        time, done = project.clock.now().isoformat(), SimpleQueue[tuple[str, Tray]]()
        for key, bmc in bmcs.items():  # daemons, so that a stalled BMC cannot keep the app from closing
            threading.Thread(
                target=lambda k, b: done.put((k, read_safely(b))), args=(key, bmc), daemon=True
            ).start()
        trays: dict[str, Tray] = {}
        while len(trays) < len(bmcs):
            report(len(trays), len(bmcs))
            try:
                trays.update([done.get(timeout=0.2)])
            except Empty:
                continue
        return RackReading({key: trays[key] for key in bmcs}, time, after)

    def read_asking(
        self, rack: str, ask: AskLogin | None, keys: Collection[str] | None = None
    ) -> RackReading:
        """Read them, and ask for each role's login for as long as it wants one and the person gives one."""
        reading, skipped, last = self.read(rack, keys), set[str](), None
        while ask and not any(tray.wet for tray in reading.trays.values()):
            wanting = self.roles_wanting_login(rack, keys)
            if (role := next((one for one in wanting if one not in skipped), None)) is None:
                break
            if not (given := ask(some(wanting[role], 3), last)):
                skipped.add(role)
                continue
            try:
                self.log_in(rack, *(last := given), [role])
            except BadInput:  # refused already, which the reading says
                skipped.add(role)
                continue
            reading = self.read(rack, keys)
        return reading

    def own_cdu(self, rack: str) -> str | None:
        """The key of the rack's CDU, unless another rack is planned on the same connector and so its flow."""
        plan = self._project.plan(rack)
        if (key := cdu_of(plan)) is None:
            return None
        own = plan.devices[key]
        for other in self._project.plans():
            theirs = other.devices.get(cdu_of(other) or "")
            if theirs is None or other.id == rack:
                continue
            # Racks with their own CDUs may reuse a private address, and their serials tell them apart.
            apart = own.serial and theirs.serial and own.serial != theirs.serial
            if not apart and (theirs.bmc_address, theirs.bmc_slot) == (own.bmc_address, own.bmc_slot):
                return None
        return key

    def watch(self, rack: str, keys: Collection[str] | None = None) -> None:
        """Keep reading these BMCs, each in its own thread, so that a silent one delays no alarm."""
        for bmc in self.of(rack, keys).values():
            if (rack, bmc) not in self._watches:
                bmc.latest = None
                stop = self._watches[rack, bmc] = threading.Event()
                threading.Thread(target=self._follow, args=(bmc, stop), name="BMC", daemon=True).start()

    @staticmethod
    def _follow(bmc: Bmc, stop: threading.Event) -> None:
        turn = 0
        while not stop.is_set():
            read_safely(bmc, quick=bool(turn % _FULL_EVERY))
            turn += 1
            stop.wait(WATCH_SECONDS)

    @property
    def watched(self) -> list[str]:
        return list(dict.fromkeys(rack for rack, _ in self._watches))

    def watching(self, rack: str) -> dict[str, Bmc]:
        """The BMCs under watch, by device. Any that has left the plan is let go."""
        bmcs = self.of(rack)
        self.stop(rack, keep=bmcs.values())
        return {key: bmc for key, bmc in bmcs.items() if (rack, bmc) in self._watches}

    def latest(self, rack: str) -> dict[str, Tray]:
        return {key: tray for key, bmc in self.watching(rack).items() if (tray := bmc.latest)}

    def stop(self, rack: str, keep: Collection[Bmc] = ()) -> None:
        for pair in [pair for pair in self._watches if pair[0] == rack and pair[1] not in keep]:
            self._watches.pop(pair).set()

    def close(self) -> None:
        for rack in self.watched:
            self.stop(rack)
        if self._simulator:
            self._simulator.close()
            self._simulator = None
