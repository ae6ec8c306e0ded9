"""What the project-wide records say: the crew, procedures, rack types, settings and register."""

from collections.abc import Iterable

from fieldkit.rules.codes import fold
from fieldkit.rules.crew import Crew
from fieldkit.rules.errors import BadInput
from fieldkit.rules.ledger import Ledger
from fieldkit.rules.procedure import Procedure
from fieldkit.rules.record import Kind, Record
from fieldkit.rules.register import Register
from fieldkit.rules.shapes import understood

_parsed: dict[str, Procedure | None] = {}


def _procedure(record: Record) -> Procedure | None:
    if record.id not in _parsed:
        try:
            _parsed[record.id] = Procedure.from_data(record.data)
        except (BadInput, KeyError, TypeError, AttributeError):
            _parsed[record.id] = None
    return _parsed[record.id]


class Charter:
    def __init__(self, records: Iterable[Record]) -> None:
        """`records` come parents first."""
        self.ledger = ledger = Ledger(records)
        readable = [
            record
            for record in ledger.ordered(ledger.records.values())
            if understood(record) and (record.kind != Kind.PROCEDURE or _procedure(record))
        ]
        self.crew = crew = Crew(ledger, readable)
        self.id = crew.founding.project
        self.name: str = crew.founding.data["name"]
        self.practice: bool = crew.founding.data["practice"]
        self.register = Register(ledger, crew, readable)
        self.unreadable = [r for r in ledger.records.values() if crew.knows(r) and r not in readable]

        self.procedures: dict[str, Procedure] = {}  # by record ID
        self.procedure_ids: dict[str, str] = {}  # the newest under each name
        self.type_records: dict[str, list[Record]] = {}
        self.settings: dict[str, Record] = {}
        for record in readable:
            if record.kind == Kind.SETTING and crew.trusts(record, ledger):
                self.settings[record.data["name"]] = record
            elif record.kind == Kind.RACK_TYPE and crew.endorsed(record, ledger):
                self.type_records.setdefault(fold(record.data["name"]), []).append(record)
            elif record.kind == Kind.PROCEDURE and crew.endorsed(record, ledger):
                procedure = _procedure(record)
                assert procedure
                self.procedures[record.id] = procedure
                self.procedure_ids[procedure.name] = record.id

    @property
    def rack_types(self) -> dict[str, dict[str, str]]:
        """Each type's figures and limits, for racks that have not begun."""
        return {
            name: dict(records[-1].data["figures"]) for name, records in sorted(self.type_records.items())
        }

    def rack_type(self, name: str) -> dict[str, str]:
        types = self.rack_types
        if fold(name) not in types:
            raise BadInput(f"There is no rack type called {name!r}. Known: {', '.join(types)}.")
        return types[fold(name)]

    def setting(self, name: str, default: str = "") -> str:
        return (self.settings[name].data["value"] if name in self.settings else "") or default
