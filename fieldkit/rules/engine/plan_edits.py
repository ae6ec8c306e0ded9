"""Builds a rack's plan from its edit records, as of now or as of any record."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.model.bmc import eases
from fieldkit.rules.model.own_fields import Fields, together
from fieldkit.rules.model.plan import GUARDED_CABLE_FIELDS, Cable, Device, RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

CABLE, DEVICE = "cable:", "device:"


def guard(key: str, old: Any, new: Any) -> Guard:
    """Who may change a plan value from `old` to `new`. None means no value."""
    if old == new:
        return Guard.OPEN
    if key.startswith(DEVICE):
        return Guard.IN_RUN if eases(old, new) else Guard.OPEN
    if not key.startswith(CABLE):
        return FIGURES[key].guard
    if old is None or (new is not None and all(old.get(f) == new.get(f) for f in GUARDED_CABLE_FIELDS)):
        return Guard.OPEN
    return Guard.IN_RUN


def changes_in(record: Record) -> Iterator[tuple[str, Any]]:
    yield from record.data["figures"].items()
    yield from ((CABLE + key, cable) for key, cable in record.data["cables"])
    yield from ((DEVICE + key, device) for key, device in record.data["devices"])


def only_own_fields(record: Record) -> bool:
    """Whether a record changes the user's own fields and nothing that a step could read."""
    return record.kind == RecordKind.PLAN and "fields" in record.data and not any(changes_in(record))


def _own_fields(dag: RecordDag, edits: Iterable[Record]) -> dict[str, Fields]:
    """The current own fields by owner. Concurrent values are shown together, and block nothing."""
    latest: dict[tuple[str, str], list[tuple[int, str | None]]] = {}
    for edit in edits:
        seen, entries = dag.seen[edit.id], edit.data.get("fields")
        for entry in entries if isinstance(entries, list) else ():
            match entry:  # release 0.1 accepts any shape here, so a wrong one is only passed over
                case [str(owner), str(name), str() | None as value]:
                    unseen = [write for write in latest.get((owner, name), ()) if not write[0] & seen]
                    latest[owner, name] = [*unseen, (dag.bit[edit.id], value)]
    found: dict[str, dict[str, str]] = {}
    for (owner, name), writes in latest.items():
        if text := together(sorted(value or "" for _, value in writes)):
            found.setdefault(owner, {})[name] = text
    return dict(found)


def _distinct(values: Iterable[Any]) -> list[Any]:
    found: list[Any] = []
    for value in values:
        if value not in found:
            found.append(value)
    return found


class Edits:
    """A rack's plan edits, without those that needed a supervisor and had none."""

    def __init__(
        self,
        rack: str,
        dag: RecordDag,
        project_state: ProjectState,
        edits: list[Record],
        runs: list[Record],
        adoptions: list[Record],
        proposed: Record | None = None,
    ) -> None:
        self._rack, self._dag, self._project_state = rack, dag, project_state
        self._runs, self._adoptions = runs, adoptions
        self._own_fields = _own_fields(dag, dag.ordered(edits))
        edits = [edit for edit in edits if not only_own_fields(edit)]
        self._endorsed = dag.mask(
            edit for edit in edits if edit is proposed or project_state.trust_store.endorsed(edit, dag)
        )
        self._writes: dict[str, dict[Record, Any]] = {}
        self.ignored: list[Record] = []
        for edit in dag.ordered(edits):
            self._apply(edit)
        types = (record for records in project_state.type_records.values() for record in records)
        self.mask = dag.mask((*edits, *runs, *adoptions, *types))
        self._plans: dict[int, RackPlan] = {}

    def _apply(self, edit: Record) -> None:
        seen = self._dag.seen[edit.id]
        barred: set[Guard] = set()
        if not self._endorsed & self._dag.bit[edit.id]:
            barred = {Guard.ALWAYS, Guard.IN_RUN} if seen & self._dag.mask(self._runs) else {Guard.ALWAYS}
        for key, value in changes_in(edit):
            if any(guard(key, old, value) in barred for old in self.values(key, seen)):
                if edit not in self.ignored:
                    self.ignored.append(edit)
            else:
                self._writes.setdefault(key, {})[edit] = value

    def values(self, key: str, mask: int = -1) -> list[Any]:
        """The current values of a key: several if concurrent edits disagree."""
        writes = self._writes.get(key, {})
        latest = self._dag.latest(self._dag.within(mask, writes))
        return _distinct(writes[record] for record in latest) or [None]

    def at(self, seen: int = -1) -> RackPlan:
        """The plan as known to a record that has seen the mask `seen`. By default, the current plan."""
        mask = seen & self.mask
        if mask not in self._plans:
            self._plans[mask] = self._resolve(mask)
        return self._plans[mask]

    def _resolve(self, mask: int) -> RackPlan:
        dag = self._dag
        runs = dag.within(mask, self._runs)
        newest = max((run.data["number"] for run in runs), default=0)
        runs = [run for run in dag.ordered(runs) if run.data["number"] == newest]
        values = {key: self.values(key, mask) for key in self._writes}
        for run in runs:
            # An edit concurrent with the run's start becomes a conflict, or merging would bypass the guard.
            allowed = mask & (dag.seen[run.id] | self._endorsed)
            if allowed != mask:
                for key, rivals in values.items():
                    for old in self.values(key, allowed):
                        guarded = (guard(key, old, new) is not Guard.OPEN for new in rivals)
                        if old not in rivals and any(guarded):
                            rivals.append(old)

        conflicts = {key: tuple(rivals) for key, rivals in values.items() if len(rivals) > 1}
        chosen: dict[str, Any] = {
            key: next((v for v in reversed(rivals) if v is not None), None) for key, rivals in values.items()
        }
        chosen = {key: value for key, value in chosen.items() if value is not None}
        own = {key: value for key, value in chosen.items() if key in FIGURES}

        # A rack under way keeps the limits that its run began with, until a supervisor adopts newer ones.
        type_mask = dag.reach(r.id for r in (*runs, *dag.within(mask, self._adoptions))) if runs else mask
        inherited = self._type_figures(values.get("type", []), type_mask)
        conflicts |= {key: tuple(v) for key, v in inherited.items() if len(v) > 1 and key not in own}
        figures = {key: next(v for v in rivals if v is not None) for key, rivals in inherited.items()} | own
        return RackPlan(
            self._rack,
            figures,
            {key: Cable.from_data(key, data) for key, data in _with_prefix(CABLE, chosen)},
            {key: Device(**data) for key, data in _with_prefix(DEVICE, chosen)},
            own,
            conflicts,
            self._own_fields,
        )

    def _type_figures(self, names: list[str | None], type_mask: int) -> dict[str, list[Any]]:
        records = (self._project_state.type_records.get(fold(name or ""), []) for name in names)
        rivals = [
            record.data["figures"]
            for found in records
            for record in self._dag.latest(self._dag.within(type_mask, found))
        ]
        keys = dict.fromkeys(key for figures in rivals for key in figures)
        return {key: _distinct(figures.get(key) for figures in rivals) for key in keys}


def _with_prefix(prefix: str, values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((key.removeprefix(prefix), value) for key, value in values.items() if key.startswith(prefix))
