"""The register of instruments, their calibration, and recalls."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from fieldkit.rules.codes import fold
from fieldkit.rules.crew import Crew
from fieldkit.rules.ledger import Ledger
from fieldkit.rules.record import Kind, Record

# Each sort, with the unit of its accuracy.
SORTS = {"gauge": "bar", "level": "°", "thermometer": "K", "otdr": "dB", "wrench": "%", "continuity": "dB"}
_NOUNS = {"otdr": "OTDR", "wrench": "torque wrench", "continuity": "continuity tester"}


def called(sort: str) -> str:
    return _NOUNS.get(sort, sort)


def instrument_id(sort: str, serial: str) -> str:
    return f"{sort}:{fold(serial)}"


def lot_id(lot: str) -> str:
    return f"lot:{fold(lot)}"


@dataclass(frozen=True)
class Instrument:
    sort: str
    serial: str
    model: str
    accuracy: Decimal | None
    calibrated: date
    due: date
    record: Record
    waiver: Record | None = None
    recall: Record | None = None

    @property
    def id(self) -> str:
        return instrument_id(self.sort, self.serial)

    def waived(self, today: date) -> bool:
        return self.waiver is not None and self.due < today <= date.fromisoformat(self.waiver.data["until"])

    def problem(self, today: date) -> str | None:
        """Why it cannot give a pass today."""
        name = f"The {called(self.sort)} {self.serial}"
        if self.recall:
            return f"{name} is recalled: {self.recall.data['reason']}. Use another one."
        if today < self.calibrated:
            return f"{name} was calibrated on {self.calibrated}, after today's date. Set this laptop's clock."
        if today > self.due and not self.waived(today):
            return f"{name} was due for calibration on {self.due}. Use another, or get a supervisor's waiver."
        return None

    def to_data(self, today: date) -> dict[str, Any]:
        """What an attempt stores of it."""
        data = {name: getattr(self, name) for name in ("id", "sort", "serial", "model", "accuracy")}
        data |= {"calibrated": str(self.calibrated), "due": str(self.due)}
        return data | ({"waiver": self.waiver.id} if self.waiver and self.waived(today) else {})


class Register:
    def __init__(self, ledger: Ledger, crew: Crew, records: Iterable[Record]) -> None:
        entries: dict[str, list[Record]] = {}
        waivers: dict[str, Record] = {}
        self.recalls: dict[str, list[Record]] = {}
        self._reinstated: dict[str, list[Record]] = {}
        for record in ledger.ordered(records):
            endorsed = crew.endorsed(record, ledger)
            if record.kind == Kind.INSTRUMENT and crew.trusts(record, ledger):
                key = instrument_id(record.data["sort"], record.data["serial"])
                entries.setdefault(key, []).append(record)
                for recall in self.recalls.get(key, ()):
                    if endorsed and ledger.saw(record, recall):
                        self._reinstated[recall.id].append(record)
            elif record.kind == Kind.CALIBRATION_WAIVER and endorsed:
                waivers[record.data["instrument"]] = record
            elif record.kind == Kind.RECALL and endorsed:
                self.recalls.setdefault(record.data["what"], []).append(record)
                self._reinstated[record.id] = []
        self.instruments: dict[str, Instrument] = {}
        for key, found in sorted(entries.items()):
            # Of two entries made apart, the one that runs out first is the safe one.
            entry = min(ledger.latest(found), key=lambda record: record.data["due"])
            data = entry.data
            self.instruments[key] = Instrument(
                data["sort"],
                data["serial"],
                data["model"],
                Decimal(data["accuracy"]) if data.get("accuracy") else None,
                date.fromisoformat(data["calibrated"]),
                date.fromisoformat(data["due"]),
                entry,
                waivers.get(key),
                self.recall_of(key, ledger),
            )

    def find(self, sort: str, serial: str) -> Instrument | None:
        return self.instruments.get(instrument_id(sort, serial))

    def of_sort(self, sort: str) -> list[Instrument]:
        return [one for one in self.instruments.values() if one.sort == sort]

    def recall_of(self, what: str, ledger: Ledger, seen: int = -1) -> Record | None:
        """The recall that taints a result, unless it had seen a supervisor put the instrument back."""
        for recall in self.recalls.get(what, ()):
            if not seen & ledger.mask(self._reinstated[recall.id]):
                return recall
        return None
