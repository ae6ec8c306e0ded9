"""The state built from the project-wide records."""

from collections.abc import Iterable
from datetime import tzinfo

from fieldkit.common.errors import BadInput
from fieldkit.common.zones import zone_called
from fieldkit.rules.engine.calibration import Register
from fieldkit.rules.engine.trust import TrustStore
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

SCAN_DEMAND = "scan-demand"  # a setting that counts only under a supervisor's signature
DETAILS = ("customer", "order", "zone")  # as do these

_parsed: dict[str, Procedure | None] = {}


def _procedure(record: Record) -> Procedure | None:
    if record.id not in _parsed:
        try:
            _parsed[record.id] = Procedure.from_data(record.data)
        except (BadInput, KeyError, TypeError, AttributeError):
            _parsed[record.id] = None
    return _parsed[record.id]


class ProjectState:
    """A project's trust store, procedures, rack types, settings and instrument register."""

    def __init__(self, records: Iterable[Record]) -> None:
        """`records` must be ordered parents first."""
        self.dag = dag = RecordDag(records)
        readable = [
            record
            for record in dag.ordered(dag.records.values())
            if understood(record) and (record.kind != RecordKind.PROCEDURE or _procedure(record))
        ]
        self.trust_store = trust_store = TrustStore(dag, readable)
        self.id = trust_store.founding.project
        self.name: str = trust_store.founding.data["name"]
        self.practice: bool = trust_store.founding.data["practice"]
        self.register = Register(dag, trust_store, readable)
        self.unreadable = [r for r in dag.records.values() if trust_store.knows(r) and r not in readable]

        self.procedures: dict[str, Procedure] = {}  # by record ID
        self.procedure_ids: dict[str, str] = {}  # by name: the newest record's ID
        self.type_records: dict[str, list[Record]] = {}
        self.settings: dict[str, Record] = {}
        self.scan_demands = [
            record
            for record in readable
            if record.kind == RecordKind.SETTING
            and record.data["name"] == SCAN_DEMAND
            and trust_store.endorsed(record, dag)
        ]
        self.details: dict[str, str] = dict.fromkeys(DETAILS, "") | {
            record.data["name"]: record.data["value"]
            for record in readable
            if record.kind == RecordKind.SETTING
            and record.data["name"] in DETAILS
            and trust_store.endorsed(record, dag)
        }
        self.customer, self.order = self.details["customer"], self.details["order"]
        self.zone: tzinfo = zone_called(self.details["zone"])
        for record in readable:
            if record.kind == RecordKind.SETTING and trust_store.trusts(record, dag):
                self.settings[record.data["name"]] = record
            elif record.kind == RecordKind.RACK_TYPE and trust_store.endorsed(record, dag):
                self.type_records.setdefault(fold(record.data["name"]), []).append(record)
            elif record.kind == RecordKind.PROCEDURE and trust_store.endorsed(record, dag):
                procedure = _procedure(record)
                assert procedure
                self.procedures[record.id] = procedure
                self.procedure_ids[procedure.name] = record.id

    @property
    def for_whom(self) -> str:
        """The customer and the order, as far as they are known, for a document's title."""
        return " · ".join(filter(None, (self.customer, self.order and f"order {self.order}")))

    @property
    def rack_types(self) -> dict[str, dict[str, str]]:
        """Each rack type's latest values and limits, which apply to racks not yet begun."""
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
