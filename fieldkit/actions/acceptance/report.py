"""The acceptance report. It names no person, project, host or folder, so it can be sent to anyone."""

import json
import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import serial
from pydantic import BaseModel, Field, ValidationError

from fieldkit import __version__
from fieldkit.actions.instruments.setup import joined
from fieldkit.common.errors import BadInput
from fieldkit.files import MB, read_text, write_atomic
from fieldkit.instruments.transport import Chunk
from fieldkit.rules.model.verdict import Verdict

MAX_REPORT_BYTES = 20 * MB
SIMULATED = "Made with simulators. It shows nothing about real hardware."


class HexChunk(BaseModel):
    """A request or a reply."""

    sent: bool
    hex: Annotated[str, Field(pattern=r"^([0-9a-fA-F]{2} ?)*$")]


class DeviceCheck(BaseModel):
    """The check of one device."""

    name: str
    sort: Literal["gauge", "level", "thermometer", "otdr", "scanner", "printer"]
    verdict: Verdict = Verdict.INCONCLUSIVE
    reasons: list[str] = []
    simulated: bool = False
    driver: str = ""
    model: str = ""
    serial: str = ""
    settings: dict[str, str] = {}
    line: str = ""
    port: str = ""
    usb_id: str = ""
    answers: dict[str, str] = {}  # what the person read from the device
    told_serial: str | None = None
    readings: list[list[str | None]] = []  # what fieldkit made of the bytes
    fault: str = ""
    cause: str = ""
    stale: list[HexChunk] = []  # dropped just after the port opened
    bytes: list[HexChunk] = []

    @property
    def traffic(self) -> list[Chunk]:
        return [Chunk(one.sent, bytes.fromhex(one.hex)) for one in self.bytes]

    def concluded(self, verdict: Verdict, *reasons: str) -> "DeviceCheck":
        return self.model_copy(update={"verdict": verdict, "reasons": list(reasons)})


class AcceptanceReport(BaseModel):
    """What was checked, with what, and how it went."""

    format: Literal["fieldkit-acceptance-1"]
    time: datetime
    versions: dict[str, str]
    verdict: Verdict
    simulated: bool
    note: str = ""
    not_checked: list[str]
    checks: list[DeviceCheck]


def in_hex(traffic: Iterable[Chunk]) -> list[HexChunk]:
    return [HexChunk(sent=sent, hex=content.hex(" ")) for sent, content in joined(traffic)]


def overall(checks: Iterable[DeviceCheck]) -> Verdict:
    verdicts = {check.verdict for check in checks} or {Verdict.INCONCLUSIVE}
    return next(one for one in (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS) if one in verdicts)


def report_of(checks: list[DeviceCheck], devices: Iterable[str]) -> AcceptanceReport:
    """`devices` names all that could have been checked."""
    simulated, done = any(check.simulated for check in checks), {check.name for check in checks}
    return AcceptanceReport(
        format="fieldkit-acceptance-1",
        time=datetime.now(UTC).replace(microsecond=0),
        versions={
            "fieldkit": __version__,
            "python": platform.python_version(),
            "pyserial": serial.VERSION,
            "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        },
        verdict=overall(checks),
        simulated=simulated,
        note=SIMULATED if simulated else "",
        not_checked=[name for name in devices if name not in done],
        checks=checks,
    )


def file_name() -> str:
    return f"acceptance-{datetime.now(UTC):%Y%m%d-%H%M%S}.json"


def write_report(path: Path, report: AcceptanceReport) -> None:
    write_atomic(path, json.dumps(report.model_dump(mode="json"), indent=1).encode() + b"\n")


def read_report(path: Path) -> AcceptanceReport:
    try:
        return AcceptanceReport.model_validate_json(read_text(path, MAX_REPORT_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise BadInput(
            f"{path.name} is not an acceptance report ({where}: {first['msg']}). Ask for it again, unedited."
        ) from None
