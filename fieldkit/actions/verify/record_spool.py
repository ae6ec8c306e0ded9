"""Keeps checked records in a temporary file, since a hall's would take over a gigabyte of memory."""

from array import array
from collections.abc import Iterable
from typing import IO

from fieldkit.rules.records.record import Record


class RecordSpool:
    """One project's records, each once, to be read back a rack at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.rack_of: dict[str, str | None] = {}  # by record ID
        self._places: dict[str | None, array[int]] = {}  # each record's offset and two lengths

    def __len__(self) -> int:
        return len(self.rack_of)

    @property
    def racks(self) -> list[str]:
        return [rack for rack in self._places if rack is not None]

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.id not in self.rack_of:
                self.rack_of[record.id] = record.rack
                place = self._file.seek(0, 2), len(record.body), len(record.signature)
                self._places.setdefault(record.rack, array("Q")).extend(place)
                self._file.write(record.body + record.signature)

    def of(self, rack: str | None) -> list[Record]:
        found, numbers = [], iter(self._places.get(rack, ()))
        for offset, body, signature in zip(numbers, numbers, numbers, strict=True):
            self._file.seek(offset)
            found.append(Record.load(self._file.read(body), self._file.read(signature)))
        return found
