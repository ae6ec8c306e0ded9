"""A rack's BMCs from top to bottom, as the app, the command line and the sign-off show them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit.rules.engine.history import History
from fieldkit.rules.extras.redfish.baseline import changes
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.verdict import addressed, judge_device, judge_rack
from fieldkit.rules.model.plan import Device
from fieldkit.rules.model.verdict import Judgement, Verdict


@dataclass(frozen=True)
class ElevationRow:
    key: str
    device: Device
    tray: Tray | None  # None until it has been read
    judgement: Judgement

    @property
    def word(self) -> str:
        """One of: unread, wet, login, cert, silent, wrong, doubt, dry; or ok, if it has no detectors."""
        if self.tray is None:
            return "unread"
        if self.tray.wet:
            return "wet"
        if self.tray.capture.fault:
            return self.tray.wants or "silent"
        words = {Verdict.FAIL: "wrong", Verdict.INCONCLUSIVE: "doubt"}
        return words.get(self.judgement.verdict, "dry" if self.tray.detectors else "ok")

    @property
    def cells(self) -> tuple[str, ...]:
        """Unit, name, state, dry detectors, power, serial and slot."""
        device, tray = self.device, self.tray
        read = (tray.power.lower(), tray.serial, tray.slot) if tray else ("", "", "")
        dry = f"{tray.dry if tray else 0}/{device.detectors or '?'}" if device.detectors != "0" else ""
        return device.unit, device.name, self.word.upper(), dry, *read

    def to_json(self) -> dict[str, Any]:
        judgement = self.judgement
        own = {"device": self.device.name, "unit": self.device.unit, "state": self.word}
        return own | {"verdict": judgement.verdict, "reasons": judgement.reasons, "facts": judgement.facts}


def elevation(history: History, trays: Mapping[str, Tray]) -> list[ElevationRow]:
    plan, moved = history.plan, dict(changes(history, trays))
    rows = []
    for key, device in addressed(plan).items():
        judgement = judge_device(plan, key, trays).doubted([moved[key]] if key in moved else [])
        rows.append(ElevationRow(key, device, trays.get(key), judgement))
    return sorted(rows, key=lambda row: -int(u[0]) if (u := re.search(r"[0-9]{1,4}", row.device.unit)) else 1)


def judge_now(history: History, trays: Mapping[str, Tray]) -> Judgement:
    """The verdict on a reading against the plan and the baseline, whether or not it is recorded."""
    return judge_rack(history.plan, trays).doubted([why for _, why in changes(history, trays)])
