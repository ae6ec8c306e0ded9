"""A request in words. They come from the bytes to be signed, and no key of those is left out."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any

from fieldkit.actions.plans import procedures
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted, some
from fieldkit.rules.engine.cable_scans import Demand
from fieldkit.rules.engine.calibration import WRONG_DATES
from fieldkit.rules.engine.history import PROGRAMME
from fieldkit.rules.engine.project_state import SCAN_DEMAND
from fieldkit.rules.engine.trust import WITNESS
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.records.ids import fold, punch_id
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import canonical
from fieldkit.rules.records.requests import SIGN_OFF, Draft, SupervisorRequest
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.sync_report import described

Data = dict[str, Any]
_DEMANDS: dict[str, str] = {
    Demand.NONE: "Demand no scans of cables",
    Demand.CABLES: "Demand a scan of each cable",
    Demand.PORTS: "Demand a scan of each cable and its port",
}


def one_line(text: str) -> str:
    """No line break or invisible character in a request can then pose as a line of ours."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def rack_name(project: Project, request: SupervisorRequest, rack: str) -> str:
    summary = project.summary(rack)
    if summary or rack == PROGRAMME:
        return summary.name if summary else "the programme"
    return one_line(request.names.get(rack, f"rack {rack}"))


def racks_of(project: Project, request: SupervisorRequest) -> str:
    return some((rack_name(project, request, rack) for rack in request.racks), 3)


def gist(project: Project, request: SupervisorRequest) -> str:
    """What is asked, in one line."""
    return next(_lines(project, request), "").removesuffix(".")


def asks(project: Project, request: SupervisorRequest) -> list[str]:
    """What is asked, in full. Details are indented."""
    return list(_lines(project, request))


def _lines(project: Project, request: SupervisorRequest) -> Iterator[str]:
    def but_item(draft: Draft) -> object:
        same = (
            {**draft.data, "item": draft.data["item"] is None} if draft.kind == RecordKind.ATTEMPT else None
        )
        return (draft.rack, draft.endorsed, same) if same else id(draft)

    for _, group in groupby(sorted(request.drafts, key=lambda draft: not draft.endorsed), but_item):
        draft, *alike = group
        data = dict(draft.data)
        if draft.kind == RecordKind.RUN and not draft.endorsed:
            continue  # the first record of any work
        if draft.kind == RecordKind.ATTEMPT:
            data["item"] = [one.data["item"] for one in (draft, *alike) if one.data["item"] is not None]
        wording = _Wording(project, request, draft.rack or "", data)
        try:
            head, *details = _wording_of(draft)(wording)
        except (LookupError, TypeError, ValueError, AttributeError, BadInput):  # an unusual shape
            data = wording.data = {**draft.data, **({"item": data["item"]} if alike else {})}
            head, details = wording.other(draft.kind), []
        yield one_line(head) + ("" if draft.endorsed else " (This part needs no supervisor.)")
        details += (f"{name}: {_shown(value)}" for name, value in data.items() if value is not None)
        yield from (f"  {one_line(detail)}" for detail in details)


def _shown(value: object) -> str:
    return "none" if value is None else value if isinstance(value, str) else canonical(value).decode()


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name in dict.fromkeys((*new, *old)):
        if old.get(name) != new.get(name):
            yield name, f"{_shown(old.get(name))} → {_shown(new.get(name))}"


def _figure(name: str) -> str:
    return f"{FIGURES[name].title} ({name})"


class _Wording:
    """Each method words one kind of record, and takes the keys that it has told of out of `data`."""

    def __init__(self, project: Project, request: SupervisorRequest, rack: str, data: Data) -> None:
        self.project, self.request, self.rack, self.data = project, request, rack, data
        self.name = rack_name(project, request, rack) if rack else "the project"

    def other(self, kind: str) -> str:
        return f"Sign a record of kind {kind} on {self.name}."

    def _step(self, step: str) -> str:
        known = self.project.history(self.rack).procedure.steps.get(step)
        return f"{step} ({known.title})" if known and fold(known.title) != step else step

    def _reason(self, key: str = "reason") -> list[str]:
        return [f"Reason: {self.data.pop(key)}"] if key in self.data else []

    def _run(self) -> list[str]:
        run = self.data.pop("run", 1)
        return [] if run == 1 == (self.project.history(self.rack).run.number or 1) else [f"In run {run}"]

    def waiver(self) -> Iterator[str]:
        data, plan = self.data, self.project.plan(self.rack)
        items = [plan.item_name(item) for item in data.pop("item")]
        what = f" for {items[0] if len(items) == 1 else counted(len(items), 'item')}" if items else ""
        yield f"Waive {self._step(data.pop('step'))}{what} on {self.name}."
        yield from (*self._reason("note"), *self._run())
        if items[1:]:
            yield f"Items: {', '.join(items)}"
        if fails := data.pop("elsewhere", ()):
            yield f"It goes on despite {counted(len(fails), 'fail')} at the cable's other end."
        for name in ("verdict", "source", "rules"):
            data.pop(name, None)

    def void(self) -> Iterator[str]:
        key, (step, verdict) = self.data.pop("attempt"), self.data.pop("target")
        yield f"Void the {verdict} result of {self._step(step)} on {self.name}."
        yield from self._reason()
        found = self.project.history(self.rack).attempts.get(key)
        known = f"by {found.record.person}: {' '.join(found.reasons)}" if found else "is not on this laptop"
        yield f"Attempt {key[:12]} {known}"

    def no_items(self) -> Iterator[str]:
        each = self.data.pop("each")
        yield f"Declare that {self.name} has no {each}s."
        yield from (f"Every step done for each {each} is left out.", *self._run())

    def run(self) -> Iterator[str]:
        number, key, at = (self.data.pop(name) for name in ("number", "procedure", "begins_at"))
        known = self.project.state.procedures.get(key)
        yield f"Begin run {number} of {self.name}" + (f" at {at}, skipping the steps before." if at else ".")
        yield from self._reason()
        yield f"Procedure: {known.name if known else f'{key[:12]}, which is not on this laptop'}"

    def plan(self) -> Iterator[str]:
        data, plan = self.data, self.project.plan(self.rack)
        figures = data.pop("figures")
        removed = figures.get("name", "") is None
        yield f"Remove {self.name} from the plan." if removed else f"Change the plan of {self.name}."
        for name, value in figures.items():
            yield f"{_figure(name)}: {plan.text(name) or 'none'} → {_shown(value)}"
        for what, known in (("cable", plan.cables), ("device", plan.devices)):
            for key, new in data.pop(f"{what}s"):
                old = known[key].to_data() if key in known else {}
                changes = ", ".join(f"{name} {change}" for name, change in _changes(old, new or {}))
                title = f"{what.capitalize()} {known[key].name if key in known else key}"
                yield f"{title}: {'removed' if new is None else changes or 'as it is here'}"
        data.pop("headings", None)

    def adopt(self) -> Iterator[str]:
        yield f"Give {self.name}, which is under way, the latest limits of its type."

    def deviation(self) -> Iterator[str]:
        yield f"Let {self.name} go on without {counted(len(self.data.pop('sets_aside')), 'waiting record')}."
        yield from (*self._reason("text"), *self._run())

    def punch(self) -> Iterator[str]:
        change = dict(self.data.pop("punch"))
        if change.pop("action") != "grade":
            raise ValueError("not a change of grade")
        key = change.pop("of")
        yield f"Lower punch item {punch_id(key)} on {self.name} to grade {change.pop('grade')}."
        if "note" in change:
            yield f"Reason: {change.pop('note')}"
        found = [one for one in self.project.history(self.rack).punch.items if one.raised.id == key]
        yield f"Item: {found[0]}" if found else "The item is not on this laptop."
        yield f"The record reads: {self.data.pop('text')}"
        yield from self._run()
        self.data |= change

    def rack_type(self) -> Iterator[str]:
        name = self.data.pop("name")
        old = self.project.state.rack_types.get(fold(name))
        yield f"{'Add' if old is None else 'Change'} the rack type {name}."
        yield from (f"{_figure(key)}: {text}" for key, text in _changes(old or {}, self.data.pop("figures")))

    def procedure(self) -> Iterator[str]:
        checked, state = procedures.check_data(dict(self.data)), self.project.state
        name, title, steps = (self.data.pop(key) for key in ("name", "title", "steps"))
        yield f"Load the procedure {name} ({title}), with {counted(len(steps), 'step')}."
        yield from (f"Warning: {warning}" for warning in checked.warnings)
        new = {step["id"]: step for step in steps}
        known = [state.dag.records[key].data for key in state.procedure_ids.values()]
        like = min(known, key=lambda d: (d["name"] != name, len({s["id"] for s in d["steps"]} ^ new.keys())))
        old = {step["id"]: step for step in like["steps"]}
        yield f"It is the same as {like['name']}, except:" if like["steps"] != steps else "No step differs."
        yield from (f"{step} is left out" for step in old if step not in new)
        if [step for step in old if step in new] != [step for step in new if step in old]:
            yield f"Its order: {', '.join(new)}"
        for step, fields in new.items():
            yield from (f"{step}: {key} {text}" for key, text in _changes(old.get(step, {}), fields))

    def instrument(self) -> Iterator[str]:
        sort, serial = self.data.pop("sort"), self.data.pop("serial")
        yield f"Enter the {sort} {serial} in the register."
        for old in self.project.state.register.alike(sort, serial):
            recalled = ", RECALLED" if old.recall else ""
            yield f"Here, {old.serial} is due on {old.due}, accuracy {old.accuracy or 'unknown'}{recalled}."

    def calibration_waiver(self) -> Iterator[str]:
        what, until = self.data.pop("instrument").replace(":", " ", 1), self.data.pop("until")
        yield from (f"Let the {what} be used past its calibration, until {until}.", *self._reason())

    def recall(self) -> Iterator[str]:
        yield f"Recall the {self.data.pop('what').replace(':', ' ', 1)}."
        yield from (*self._reason(), "Every result that rests on it needs a retest.")

    def setting(self) -> Iterator[str]:
        name, value = self.data.pop("name"), self.data.pop("value")
        if name == WITNESS:
            who = self.data.pop("witness")
            yield f"Give {who['name']} of {who['company']} a witness's key, to countersign and attest with."
            yield from ("The laptop that asks made the key.", f"Fingerprint: {fingerprint(value)}")
            self.data |= {key: text for key, text in who.items() if key not in ("name", "company")}
            return
        if name == WRONG_DATES:
            yield f"Put these dates down to a wrong clock: {value}."
        elif name == SCAN_DEMAND and value in tuple(_DEMANDS):
            yield f"{_DEMANDS[value]}, on every rack."
        else:
            yield f"Set {name} to {value}."

    def invite(self) -> Iterator[str]:
        yield f"Make the invitation {self.data.pop('name', '')}."
        yield "Anyone with its file can join the project, until it is revoked."
        yield f"Fingerprint: {fingerprint(self.data.pop('key'))}"

    def supervisor(self) -> Iterator[str]:
        yield f"Make {self.data.pop('name')} a SUPERVISOR."
        yield "The laptop that asks holds the new key, which can sign all that yours can."
        yield f"Fingerprint: {fingerprint(self.data.pop('key'))}"

    def revoke(self) -> Iterator[str]:
        key, keep, state = self.data.pop("key"), self.data.pop("keep"), self.project.state
        trust = state.trust_store
        known = key in (*trust.laptops, *trust.supervisors, *trust.invitations, *trust.witnesses)
        yield f"Revoke {described(trust, key) if known else 'a key that this laptop does not know'}."
        yield from (*self._reason(), f"Fingerprint: {fingerprint(key)}")
        yield f"What it signed counts only up to {counted(len(keep), 'record')} that the request names."

    def sign_off(self) -> Iterator[str]:
        yield f"Sign off {self.name} as {self.data.pop('stage')}."


_WORDINGS: dict[str, Callable[[_Wording], Iterator[str]]] = {
    RecordKind.VOID: _Wording.void,
    RecordKind.NO_ITEMS: _Wording.no_items,
    RecordKind.RUN: _Wording.run,
    RecordKind.PLAN: _Wording.plan,
    RecordKind.ADOPT: _Wording.adopt,
    RecordKind.DEVIATION: _Wording.deviation,
    RecordKind.RACK_TYPE: _Wording.rack_type,
    RecordKind.PROCEDURE: _Wording.procedure,
    RecordKind.INSTRUMENT: _Wording.instrument,
    RecordKind.CALIBRATION_WAIVER: _Wording.calibration_waiver,
    RecordKind.RECALL: _Wording.recall,
    RecordKind.SETTING: _Wording.setting,
    RecordKind.INVITE: _Wording.invite,
    RecordKind.SUPERVISOR: _Wording.supervisor,
    RecordKind.REVOKE: _Wording.revoke,
    SIGN_OFF: _Wording.sign_off,
}


def _wording_of(draft: Draft) -> Callable[[_Wording], Iterator[str]]:
    """A kind with no wording of its own is shown key by key."""
    if draft.kind == RecordKind.ATTEMPT and draft.endorsed:
        return _Wording.waiver
    if draft.kind in _WORDINGS:
        return _WORDINGS[draft.kind]
    return _Wording.punch if "punch" in draft.data else lambda wording: iter([wording.other(draft.kind)])
