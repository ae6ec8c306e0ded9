"""The kinds of record, each with the type of its data. mypy checks what is written against these types."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, ClassVar, Generic, NotRequired, TypedDict, TypeVar, cast

Data = TypeVar("Data", bound=Mapping[str, Any])


class Empty(TypedDict):
    pass


class FoundData(TypedDict):
    name: str
    supervisor: str  # a public key
    nonce: str
    practice: bool


class SupervisorData(TypedDict):
    name: str
    key: str


class InviteData(TypedDict):
    key: str
    name: NotRequired[str]


class RevokeData(TypedDict):
    key: str
    keep: list[str]  # the IDs of the key's last records that still count
    reason: NotRequired[str]


class ProcedureData(TypedDict):
    name: str
    title: str
    steps: list[dict[str, Any]]


class RackTypeData(TypedDict):
    name: str
    figures: dict[str, str]


class SettingData(TypedDict):
    name: str
    value: str
    witness: NotRequired[Mapping[str, str]]  # the name and company of the witness whose key is `value`


class InstrumentData(TypedDict):
    sort: str
    serial: str
    model: str
    calibrated: str
    due: str
    accuracy: NotRequired[Decimal | str | None]


class CalibrationWaiverData(TypedDict):
    instrument: str
    until: str
    reason: str


class RecallData(TypedDict):
    what: str  # an instrument's or a lot's ID
    reason: str


class PlanData(TypedDict):
    """Changes to a rack's plan. None removes a value."""

    figures: dict[str, str | None]
    cables: list[list[Any]]  # pairs of key and value
    devices: list[list[Any]]
    fields: NotRequired[list[list[Any]]]  # the user's own, each as owner, name and value
    headings: NotRequired[int]  # on an import: the version of the headings that were understood


class RunData(TypedDict):
    number: int
    procedure: str  # its record's ID
    begins_at: str | None
    reason: NotRequired[str]


class StartData(TypedDict):
    run: int
    step: str
    item: str | None
    elsewhere: NotRequired[list[str]]  # IDs of other racks' attempts and voids known at the time
    watch: NotRequired[Mapping[str, Any]]  # what is needed to close a timed test after a crash
    fibres: NotRequired[list[int]]  # the fibres of a live OTDR capture


class AttemptData(TypedDict):
    run: int
    step: str
    item: str | None
    verdict: str
    source: str
    rules: NotRequired[int]
    start: NotRequired[str]
    note: NotRequired[str]
    readings: NotRequired[dict[str, Any]]
    scope: NotRequired[dict[str, Any]]
    facts: NotRequired[dict[str, Any]]
    limits: NotRequired[dict[str, str]]
    reasons: NotRequired[list[str]]
    marginal: NotRequired[bool]
    instruments: NotRequired[list[dict[str, Any]]]
    lots: NotRequired[list[str]]
    covers: NotRequired[list[str]]
    elsewhere: NotRequired[list[str]]
    reused: NotRequired[bool]
    photos: NotRequired[list[dict[str, Any]]]  # at a step that requires one


class VoidData(TypedDict):
    attempt: str
    reason: str


class ReplaceData(TypedDict):
    run: int
    part: str  # a cable's ID, a node's slot or a folded device name
    sort: str
    name: str
    wet: bool
    reason: str
    old_serial: str  # empty if unknown, like the next three
    old_lot: str
    serial: str
    lot: str
    host: NotRequired[str]  # of the node that came out, where its slot was in doubt


class NoItemsData(TypedDict):
    run: int
    each: str


class ScanData(TypedDict):
    """A cable's scan, where it is unplugged or plugged in."""

    cable: str
    scanned: bool  # else it was named, or chosen from a list
    late: NotRequired[bool]  # it adds to a pass already recorded
    port: NotRequired[str]  # the ID of the port that it was in
    name: NotRequired[str]  # that port's
    port_scanned: NotRequired[bool]
    wrong: NotRequired[bool]
    end: NotRequired[str]  # of a wrong port: the end that was in it, "a" or "b", if that can be told
    unmated: NotRequired[bool]  # of a wrong port's copy: the other rack had yet to mate that end, its own


class NoteData(TypedDict):
    text: str
    scan: NotRequired[ScanData]
    step: NotRequired[str | None]
    run: NotRequired[int]
    photos: NotRequired[list[dict[str, Any]]]  # of its files, those that are pictures
    items: NotRequired[list[str]]  # the cables or the node that its photos show
    handover: NotRequired[dict[str, str]]  # it is the note of an outgoing shift
    transit_sheet: NotRequired[str]  # on a note: the code of a sheet that was read
    sets_aside: NotRequired[Sequence[str]]  # on a deviation: IDs of waiting records to ignore
    bmc_baseline: NotRequired[Mapping[str, Any]]  # a reading of the BMCs before the move
    punch: NotRequired[Mapping[str, str]]  # a change to the punch list
    acceptance: NotRequired[Mapping[str, str]]  # the customer's, of a sign-off
    attestation: NotRequired[Mapping[str, str]]  # a witness's, of a pressure hold


class DocumentData(TypedDict):
    signature: str  # the ID of a sign-off's attempt, or of an acceptance's note


class Kind(str, Generic[Data]):
    """A record kind's stored name, with the type of its data."""

    known: ClassVar[dict[str, "Kind[Any]"]] = {}
    data_type: type[Data]
    of_rack: bool  # else it is project-wide

    def __new__(cls, name: str, data_type: type[Data], *, of_rack: bool = False) -> "Kind[Data]":
        kind = cls.known[name] = super().__new__(cls, name)
        kind.data_type, kind.of_rack = data_type, of_rack
        return kind

    def typed(self, data: Mapping[str, Any]) -> Data:
        """Cast record data to this kind's type. `record_schema.understood` must have accepted it."""
        return cast(Data, data)


class RecordKind:
    """Every record kind that this release understands."""

    FOUND = Kind("found", FoundData)
    SUPERVISOR = Kind("supervisor", SupervisorData)
    INVITE = Kind("invite", InviteData)
    JOIN = Kind("join", Empty)
    REVOKE = Kind("revoke", RevokeData)
    PROCEDURE = Kind("procedure", ProcedureData)
    RACK_TYPE = Kind("rack-type", RackTypeData)
    SETTING = Kind("setting", SettingData)
    INSTRUMENT = Kind("instrument", InstrumentData)
    CALIBRATION_WAIVER = Kind("calibration-waiver", CalibrationWaiverData)
    RECALL = Kind("recall", RecallData)
    PLAN = Kind("plan", PlanData, of_rack=True)
    ADOPT = Kind("adopt", Empty, of_rack=True)
    RUN = Kind("run", RunData, of_rack=True)
    START = Kind("start", StartData, of_rack=True)
    ATTEMPT = Kind("attempt", AttemptData, of_rack=True)
    VOID = Kind("void", VoidData, of_rack=True)
    REPLACE = Kind("replace", ReplaceData, of_rack=True)
    NO_ITEMS = Kind("no-items", NoItemsData, of_rack=True)
    DEVIATION = Kind("deviation", NoteData, of_rack=True)
    NOTE = Kind("note", NoteData, of_rack=True)
    PUNCH = Kind("punch", NoteData, of_rack=True)  # opens a grade A item; other changes are notes
    DOCUMENT = Kind("document", DocumentData, of_rack=True)
