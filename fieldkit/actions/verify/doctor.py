"""Read-only checks of this laptop's ports, instruments, printer, clock, disk and database."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal

from fieldkit.actions.instruments.register_text import standing
from fieldkit.actions.instruments.setup import in_words
from fieldkit.actions.project.paths import holds_project
from fieldkit.actions.verify import disk_space
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import CLOCK_TOLERANCE
from fieldkit.common.errors import FieldkitError
from fieldkit.files import MB
from fieldkit.instruments.linux_checks import port_thieves
from fieldkit.instruments.ports import list_ports
from fieldkit.instruments.transport import why_not_open
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.store.checks import file_damage
from fieldkit.writers.labels.queues import queue_names
from fieldkit.writers.labels.zebra import Zebra, address

_EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)  # a clock that has lost its battery reads long before this
_FULL, _NEARLY_FULL = 100 * MB, 2000 * MB
_ANSWER_SECONDS = 8


@dataclass(frozen=True)
class DoctorCheck:
    name: str
    state: Literal["ok", "warn", "fail"]
    text: str


def examine(folder: Path, printer: str = "") -> list[DoctorCheck]:
    """Run every check. A printer is contacted only if one is named."""
    with ExitStack() as stack:
        project = None
        try:
            if holds_project(folder):
                project = stack.enter_context(Workstation(folder))
                database = _database(project)
            else:
                database = DoctorCheck(
                    "database", "warn", f"No project in {folder} yet. Run fieldkit to make one."
                )
        except FieldkitError as error:
            database = DoctorCheck("database", "fail", str(error))
        return _checks(folder, project, database, printer)


def examine_open(project: Workstation) -> list[DoctorCheck]:
    return _checks(project.folder, project, _database(project), "")


def _checks(
    folder: Path, project: Workstation | None, database: DoctorCheck, printer: str
) -> list[DoctorCheck]:
    sound = project if database.state == "ok" else None
    return [
        *_ports(),
        *(_instruments(sound) if sound else ()),
        _printer(printer),
        _clock(sound),
        _disk(folder, sound),
        database,
    ]


def _ports() -> Iterator[DoctorCheck]:
    usb = [port.device for port in list_ports() if port.usb_id]
    if usb:
        yield DoctorCheck("ports", "ok", f"USB serial ports: {', '.join(usb)}.")
    else:
        yield DoctorCheck("ports", "warn", "No USB serial port. Plug an instrument in, or try another cable.")
    for thief in port_thieves():
        yield DoctorCheck("ports", "warn", thief)
    denied = [port for port in usb if sys.platform != "win32" and not os.access(port, os.R_OK | os.W_OK)]
    for port in denied:
        yield DoctorCheck("permissions", "fail", why_not_open(port, PermissionError(13, "")))
    if not denied:
        yield DoctorCheck("permissions", "ok", "No port is closed to you." if usb else "No port to check.")


def _instruments(project: Workstation) -> Iterator[DoctorCheck]:
    try:
        setups = project.instruments.setups()
    except FieldkitError as error:
        yield DoctorCheck("instruments", "fail", str(error))
        return
    for setup in setups:
        calibration = standing(project, setup.sort, setup.serial)
        # Do not fire an OTDR's laser just for a check.
        answers, said = (
            (True, "is set up.") if setup.sort is InstrumentType.OTDR else _answer(project, setup.name)
        )
        fine = answers and calibration.state == "in date"
        text = f"{setup.title} {said} {calibration.text}"
        yield DoctorCheck("instruments", "fail" if calibration.blocks else "ok" if fine else "warn", text)


def _answer(project: Workstation, name: str) -> tuple[bool, str]:
    told = threading.Event()
    with project.instruments.watch(name, lambda _: told.set()) as claim:
        told.wait(_ANSWER_SECONDS)
        if reading := claim.reading:
            return True, f"reads {in_words(reading)}."
        return False, f"gives no reading. {claim.status}"


def _printer(printer: str) -> DoctorCheck:
    result = partial(DoctorCheck, "printer")
    try:
        if printer and (where := address(printer)):
            with Zebra(*where) as zebra:
                zebra.ready()
            return result("ok", f"{printer} is ready.")
    except FieldkitError as error:
        return result("fail", str(error))
    if sys.platform == "win32":
        return result("warn", "Windows queues are not checked. Print the test pattern.")
    queues = queue_names()
    if printer and printer not in queues:
        return result("fail", f"No print queue is called {printer}. lpstat -e lists the queues.")
    if queues:
        return result("ok", f"Print queues: {', '.join(queues)}.")
    return result("warn", "No print queue. Labels can still go to a file or a network printer.")


def _clock(project: Workstation | None) -> DoctorCheck:
    result = partial(DoctorCheck, "clock")
    now = datetime.now(UTC)
    shown = f"It is {now.astimezone():%Y-%m-%d %H:%M %Z}"
    if now < _EARLIEST:
        return result("fail", f"{shown} by this laptop. Set its clock: calibration dates depend on it.")
    if project and not project.practice:  # practice records run ahead on purpose
        times = [record.time for record in project.store.records.of(None)]
        times += (rack.time for rack in project.racks())
        newest = max(map(datetime.fromisoformat, times))
        if newest - now > CLOCK_TOLERANCE:
            return result(
                "warn",
                f"{shown}, but a record is dated {newest.astimezone():%Y-%m-%d %H:%M}. "
                "Set this clock, or that of the laptop which wrote it.",
            )
    return result("ok", f"{shown}.")


def _disk(folder: Path, project: Workstation | None) -> DoctorCheck:
    folder = folder.absolute()
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest) as file:
            file.write(b"fieldkit")
            file.flush()
            os.fsync(file.fileno())
        free = shutil.disk_usage(nearest).free
    except OSError as error:
        return DoctorCheck(
            "disk", "fail", f"Cannot write to {folder}: {error.strerror}. Free space or use --data."
        )
    text = f"{free / MB / 1000:,.1f} GB free for {folder}."
    need = None
    with suppress(FieldkitError):  # a damaged record is for `verify` to report
        need = disk_space.estimate(project, project.plans()) if project else None
    if free >= _FULL and need and need.short:
        return DoctorCheck("disk", "warn", need.text)
    if free < _NEARLY_FULL:
        return DoctorCheck("disk", "fail" if free < _FULL else "warn", f"Only {text} Free some space.")
    return DoctorCheck("disk", "ok", f"{text} {need.summary}" if need and need.more else text)


def _database(project: Workstation) -> DoctorCheck:
    if damage := file_damage(project.store.database):
        return DoctorCheck(
            "database",
            "fail",
            f"{project.store.database.path} is damaged ({damage[0]}). "
            "Run fieldkit recover PLACE to rebuild it from a place that it was synced to.",
        )
    return DoctorCheck(
        "database", "ok", f"{project.name} passes SQLite's check. fieldkit verify checks its records."
    )
