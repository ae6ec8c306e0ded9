"""Turns any action that needs a supervisor into a request, by doing it and undoing it."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, replace

from fieldkit.actions.outputs import signoff
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import request_queue
from fieldkit.actions.work.dry_run import dry_run
from fieldkit.common import codes
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.request_checks import unfit
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, canonical
from fieldkit.rules.records.requests import (
    MOST_DRAFTS,
    SIGN_OFF,
    Draft,
    SupervisorRequest,
    read_request,
    write_request,
)
from fieldkit.rules.records.signing import SigningKey, StandIn

Supervised = Callable[[SigningKey], object]
_REST = "request-rest:"
_IN_PERSON = "Sync, and have a supervisor do it on their laptop."


def ask(project: Project, action: Supervised) -> SupervisorRequest:
    """Make a request for what `action(key)` would record. Only the request is stored."""
    with project.reading():
        records, files = _rehearse(project, action)
        drafts, rest = _drafts(project, records)
        with project.writing():
            request = _post(project, drafts)
            project.attach(files)
            if rest:
                project.store.preferences.set(_REST + request.id, list(map(astuple, rest)))
            return request


def ask_signature(project: Project, rack: str, stage: str) -> SupervisorRequest:
    """Ask a supervisor to review a rack and sign it off, once their laptop has its records."""
    with project.writing():
        review = signoff.review(project, rack, stage)
        if review.blocks:
            raise Refused(f"{review.name} cannot be signed as {review.stage}. {' '.join(review.blocks)}")
        heads = tuple(sorted(project.history(rack).dag.heads))
        return _post(project, [Draft(rack, SIGN_OFF, {"stage": review.stage}, heads, True)])


def rest_of(project: Project, request: SupervisorRequest) -> list[Draft]:
    """The action's records that no endorsed one follows. They stay out of the code, to keep it short."""
    rows = project.store.preferences.get(_REST + request.id, [])
    return [Draft(rack, kind, data, tuple(parents), False) for rack, kind, data, parents, _ in rows]


def _rehearse(project: Project, action: Supervised) -> tuple[list[Record], list[Attachment]]:
    trust_store, refusals = project.state.trust_store, []
    # Any supervisor will do, except the one whose key is to be revoked.
    for public in filter(trust_store.active, trust_store.supervisors):
        try:
            with dry_run(project):
                last = project.store.records.last_seq()
                action(StandIn(public))
                count = project.store.records.last_seq() - last
                records = [record for _, record in project.store.records.after(last, count)]
                named = {file["sha256"]: file["name"] for record in records for file in record.files}
                contents = {key: project.store.attachments.read(key) for key in named}
        except Refused as refusal:
            refusals.append(refusal)
        else:
            return records, [Attachment(named[key], content) for key, content in contents.items() if content]
    raise next(iter(refusals), Refused("Every supervisor's key is revoked, so nobody can approve that."))


def _drafts(project: Project, records: Sequence[Record]) -> tuple[list[Draft], list[Draft]]:
    """Split records into those that the code must carry, and the rest."""
    carried: set[str] = set()
    for record in reversed(records):
        if record.endorser or record.id in carried:
            carried.update((record.id, *record.parents))
    ordered = sorted(records, key=lambda record: record.id not in carried)
    places = {record.id: place for place, record in enumerate(ordered)}
    count = len(carried & places.keys())
    # An ID changes with the signature that it covers, so only a parent can name one of these records.
    texts = b"".join(canonical(record.data) for record in records)
    if not count or any(record.id.encode() in texts for record in records):
        raise Refused(f"That cannot be approved by code. {_IN_PERSON}")
    if count > MOST_DRAFTS:
        raise Refused(f"That is more than {MOST_DRAFTS:,} records, too many for a code. {_IN_PERSON}")
    drafts = []
    for record in ordered:
        parents = tuple(places.get(parent, parent) for parent in record.parents)
        draft = Draft(record.rack, str(record.kind), record.data, parents, bool(record.endorser))
        if record.kind == RecordKind.VOID and record.rack:
            # The supervisor's laptop may lack the attempt. The void counts only if this is true of it.
            voided = project.history(record.rack).attempts[record.data["attempt"]]
            draft = replace(draft, data={**record.data, "target": [voided.step, voided.data["verdict"]]})
        drafts.append(draft)
    return drafts[:count], drafts[count:]


def _post(project: Project, drafts: Sequence[Draft]) -> SupervisorRequest:
    project.require_not_revoked()
    wide = project.state.dag.records
    added = {d.rack: d.data["figures"].get("name") for d in reversed(drafts) if d.kind == RecordKind.PLAN}
    code = write_request(
        project.id,
        project.key.public,
        project.person,
        project.clock.now(),
        drafts,
        wide.__contains__,
        lambda rack: project.plan(rack).text("name") or added.get(rack) or "",
    )
    if len(code) > codes.MOST_CHARACTERS:
        raise Refused(f"That is too large for a code. {_IN_PERSON}")
    request = read_request(code, project.id)
    if unfit(request):
        raise Refused(f"That cannot be approved by code. {_IN_PERSON}")
    request_queue.post(project, request_queue.ASKED, request, code)
    return request
