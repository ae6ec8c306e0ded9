"""The register of instruments, their calibration, and recalls."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fieldkit.rules.engine.trust import TrustStore
from fieldkit.rules.records.barcodes import garblings
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

# Each type of instrument, with the unit of its accuracy.
SORTS = {
    "gauge": "bar",
    "level": "°",
    "thermometer": "K",
    "otdr": "dB",
    "wrench": "%",
    "continuity": "dB",
    "meter": "dB",
}
_NOUNS = {
    "otdr": "OTDR",
    "wrench": "torque wrench",
    "continuity": "continuity tester",
    "meter": "loss tester",
}
WRONG_DATES = "wrong-dates"  # name of the setting that lists dates which came from a wrong clock
_LOOK_ALIKE = str.maketrans("o", "0")
_PUNCTUATION = r"[\W_]"


def called(sort: str) -> str:
    return _NOUNS.get(sort, sort)


def instrument_id(sort: str, serial: str) -> str:
    return f"{sort}:{fold(serial)}"


def lot_id(lot: str) -> str:
    return f"lot:{fold(lot)}"


def serial_id(serial: str) -> str:
    return f"serial:{fold(serial)}"


def normal_id(what: str) -> str:
    """Normalise an instrument or lot ID so that spellings match: G1, g-1 and S/N G 01."""
    sort, _, serial = what.partition(":")
    serial = re.sub(r"^(?:s/?n|serial|lot|no\b)[\W_]*(?=\w)", "", serial).translate(_LOOK_ALIKE)
    return f"{sort}:{re.sub(r'(?<![0-9])0+(?=[0-9])', '', re.sub(_PUNCTUATION, '', serial))}"


@lru_cache(maxsize=64)
def garbled_ids(what: str) -> frozenset[str]:
    """A lot's or a part's ID in wrong keyboard layouts. An instrument's must match the register."""
    sort, _, value = what.partition(":")
    return frozenset(
        f"{sort}:{fold(text)}" for text in (garblings(value) if sort in ("lot", "serial") else ())
    )


def tags_of(what: str) -> set[str]:
    """The normalised IDs under which racks may mention this one."""
    return set(map(normal_id, (what, *garbled_ids(what))))


def is_same(recorded: str, what: str) -> bool:
    """Whether a recorded ID is this one, in any spelling or keyboard layout."""
    return normal_id(recorded) == normal_id(what) or recorded in garbled_ids(what)


@dataclass(frozen=True)
class Instrument:
    """A registered instrument and its calibration."""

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

    def problem(self, today: date, latest: date | None = None) -> str | None:
        """Say why it cannot be used for a pass today. `latest` is the date of the newest record."""
        name = f"The {called(self.sort)} {self.serial}"
        if self.recall:
            _, _, recalled = self.recall.data["what"].partition(":")
            alias = "" if recalled == fold(self.serial) else f", as {recalled.upper()}"
            return f"{name} is recalled{alias}: {self.recall.data['reason']}. Use another one."
        if today < self.calibrated:
            return f"{name} was calibrated on {self.calibrated}, after today's date. Set this laptop's clock."
        if today > self.due and not self.waived(today):
            return f"{name} was due for calibration on {self.due}. Use another, or get a supervisor's waiver."
        if latest and latest > max(today, self.due) and not self.waived(latest):
            return (
                f"{name} was due for calibration on {self.due}, and the project has a record of {latest}. "
                f"This laptop says {today}. Set its clock or, if it is right, have a supervisor confirm "
                "the date: Register in the menu, or `fieldkit instrument confirm-date`."
            )
        return None

    def to_data(self, today: date) -> dict[str, Any]:
        """The details that an attempt stores about this instrument."""
        data = {name: getattr(self, name) for name in ("id", "sort", "serial", "model", "accuracy")}
        data |= {"calibrated": str(self.calibrated), "due": str(self.due)}
        return data | ({"waiver": self.waiver.id} if self.waiver and self.waived(today) else {})


def _corrects(new: Record, old: Record, dag: RecordDag) -> bool:
    """Whether an entry shortens a calibration that another entry gave. A later calibration does not."""
    earlier = new.data["due"] < old.data["due"] and new.data["calibrated"] <= old.data["calibrated"]
    return earlier and not dag.saw(old, new)


class Register:
    """The project's instruments, calibration waivers and recalls."""

    def __init__(self, dag: RecordDag, trust_store: TrustStore, records: Iterable[Record]) -> None:
        self._entries: dict[str, list[Record]] = {}
        self._waivers: dict[str, list[Record]] = {}
        self.recalls: dict[str, list[Record]] = {}
        self._alike: dict[str, list[Record]] = {}  # recalls by normalised ID
        self._garbled: dict[str, list[Record]] = {}  # recalls of lots, by each of `garbled_ids`
        self._reinstated: dict[tuple[str, str], list[Record]] = {}  # by recall ID and instrument ID
        self.wrong_dates: set[str] = set()
        for record in dag.ordered(records):
            endorsed, data = trust_store.endorsed(record, dag), record.data
            if record.kind == RecordKind.INSTRUMENT and trust_store.trusts(record, dag):
                key = instrument_id(data["sort"], data["serial"])
                self._entries.setdefault(key, []).append(record)
                for recall in self._alike.get(normal_id(key), ()):
                    if endorsed and dag.saw(record, recall):
                        self._reinstated.setdefault((recall.id, key), []).append(record)
            elif record.kind == RecordKind.CALIBRATION_WAIVER and endorsed:
                self._waivers.setdefault(data["instrument"], []).append(record)
            elif record.kind == RecordKind.RECALL and endorsed:
                self.recalls.setdefault(data["what"], []).append(record)
                self._alike.setdefault(normal_id(data["what"]), []).append(record)
                for garbled in garbled_ids(data["what"]):
                    self._garbled.setdefault(garbled, []).append(record)
            elif record.kind == RecordKind.SETTING and data["name"] == WRONG_DATES and endorsed:
                self.wrong_dates.update(data["value"].split())

        self.instruments: dict[str, Instrument] = {}
        for key, found in sorted(self._entries.items()):
            # Of two concurrent entries, use the one that expires first.
            entry = min(dag.latest(found), key=lambda record: record.data["due"])
            data = entry.data
            self._entries[key] = [one for one in found if not any(_corrects(new, one, dag) for new in found)]
            self.instruments[key] = Instrument(
                data["sort"],
                data["serial"],
                data["model"],
                Decimal(data["accuracy"]) if data.get("accuracy") else None,
                date.fromisoformat(data["calibrated"]),
                date.fromisoformat(data["due"]),
                entry,
                self._waivers[key][-1] if key in self._waivers else None,
                self.recall_of(key, dag),
            )

    def find(self, sort: str, serial: str) -> Instrument | None:
        return self.instruments.get(instrument_id(sort, serial))

    def of_sort(self, sort: str) -> list[Instrument]:
        return [one for one in self.instruments.values() if one.sort == sort]

    def alike(self, sort: str, serial: str) -> list[Instrument]:
        """Find the instruments with this serial in any spelling."""
        wanted = normal_id(instrument_id(sort, serial))
        return [one for one in self.instruments.values() if normal_id(one.id) == wanted]

    def in_date(self, key: str, day: date) -> bool:
        """Whether any calibration or waiver of this instrument covers that day."""
        begun = str(day + timedelta(1))  # a certificate is dated in its own time zone
        entries = (one.data["due"] for one in self._entries.get(key, ()) if one.data["calibrated"] <= begun)
        waivers = (record.data["until"] for record in self._waivers.get(key, ()))
        return any(day <= date.fromisoformat(last) for last in (*entries, *waivers))

    def recall_of(self, what: str, dag: RecordDag, seen: int = -1, *, exact: bool = False) -> Record | None:
        """Find the recall that affects a result. Ignore it if `seen` includes a reinstatement."""
        alike = (*self._alike.get(normal_id(what), ()), *self._garbled.get(what, ()))
        for recall in self.recalls.get(what, ()) if exact else alike:
            if not seen & dag.mask(self._reinstated.get((recall.id, what), ())):
                return recall
        return None
