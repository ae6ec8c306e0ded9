"""Records an approved action, if nothing has overtaken it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fieldkit.actions.approvals.asking import rest_of
from fieldkit.actions.project import key_files
from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import membership
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import request_queue, request_text
from fieldkit.actions.work.request_queue import RequestState
from fieldkit.common.codes import Altered
from fieldkit.common.errors import Refused
from fieldkit.rules.engine import request_checks
from fieldkit.rules.engine.trust import KeyHolder
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.requests import Approval, SupervisorRequest, read_approval


@dataclass(frozen=True)
class Redeemed:
    request: SupervisorRequest
    supervisor: str
    asks: list[str]
    records: list[Record]
    files: list[Path]  # invitations that were written


def redeem(project: Project, code: str) -> Redeemed:
    """Store the records that an approval endorses, all or none.

    They keep the parents that the supervisor signed. So on every laptop, an approval answers no fail
    that its request had not seen.
    """
    approval = read_approval(code)
    with project.writing():
        queued = request_queue.find(project, approval.request)
        if queued is None or not queued.own:
            whose = f"{queued.request.person}'s laptop" if queued else "the laptop that asked"
            raise Refused(f"That approval answers no request of this laptop. Redeem it on {whose}.")
        request = queued.request
        supervisor, bodies = _verified(project, request, approval)
        asks = request_text.asks(project, request)
        if request.signs_off:
            _require_signature(project, request, supervisor)
            return Redeemed(request, supervisor.name, asks, [], [])
        request_queue.require_open(queued)
        project.require_not_revoked()
        records = [Record.signed(project.key, body) for body in bodies]
        _store(project, request, records)
        if not all(map(project.state.trust_store.active, (project.key.public, supervisor.key))):
            raise Refused("That would also revoke this laptop, or the key that approved it.")
        request_queue.post(project, request_queue.CLOSED, request, RequestState.REDEEMED)
        for other in request_queue.queue(project):
            if other.own and other.request.action == request.action:
                request_queue.close(project, other.request, f"Done as request {request.id}")
        invited = [record.data["key"] for record in records if record.kind == RecordKind.INVITE]
        files = [membership.write_approved_invitation(project, key) for key in invited]
    for key in invited:
        key_files.forget_invitation(project.folder, key)
    return Redeemed(request, supervisor.name, asks, records, files)


def _verified(
    project: Project, request: SupervisorRequest, approval: Approval
) -> tuple[KeyHolder, list[bytes]]:
    trust_store, rest = project.state.trust_store, rest_of(project, request)
    for key, member in trust_store.supervisors.items():
        if (bodies := approval.bodies(request, key, member.name, rest)) is not None:
            if not trust_store.active(key):
                raise Refused(f"The key of {member.name} is revoked. Ask another supervisor.")
            return member, bodies
    raise Altered(
        "That approval is altered, or is not signed by a supervisor that this laptop knows. "
        "Copy it again. If the supervisor is a new deputy, sync first."
    )


def _require_signature(project: Project, request: SupervisorRequest, supervisor: KeyHolder) -> None:
    progress, stage = project.progress(request.racks[0]), request.drafts[0].data["stage"]
    if not progress.signature(stage):
        raise Refused(
            f"{supervisor.name} signed {progress.name} as {stage}, but that signature has not come or no "
            "longer holds. A sign-off and its PDF are too large for a code: sync to get them."
        )


def _store(project: Project, request: SupervisorRequest, records: list[Record]) -> None:
    def refuse(reasons: Iterable[str]) -> None:
        if why := next(iter(reasons), ""):
            raise Refused(
                f"The approval no longer holds. {why} Withdraw request {request.id}, and ask again."
            )

    by_rack: dict[str, list[Record]] = {}
    for record in records:
        if record.rack:
            by_rack.setdefault(record.rack, []).append(record)
    before = {rack: project.progress(rack) for rack in by_rack}
    refuse(request_checks.overtaken_in_project(request, project.state))
    for rack, progress in before.items():
        refuse(request_checks.overtaken(request, progress))
        refuse(request_checks.blocked(by_rack[rack], progress))
    accepted = {record.id for record in merge(project, records).accepted}
    if not accepted.issuperset(record.id for record in records):
        refuse(["This laptop has these records already, or has lost those before them."])
    for rack, progress in before.items():
        refuse(request_checks.without_effect(by_rack[rack], progress, project.progress(rack)))
