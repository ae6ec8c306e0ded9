"""The queue of requests. They travel by sync as settings, which a laptop of release 0.1 passes on."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from fieldkit.actions.project.project import Project
from fieldkit.common import codes
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import line
from fieldkit.rules.engine.request_checks import unfit
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.records.kinds import RecordKind, SettingData
from fieldkit.rules.records.requests import SupervisorRequest, read_approval, read_request

ASKED, ANSWERED, CLOSED = "request:", "approval:", "request-closed:"


class RequestState(StrEnum):
    WAITING = "waiting"
    APPROVED = "approved"
    REDEEMED = "redeemed"
    DECLINED = "declined"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Queued:
    """A request, and what has become of it."""

    request: SupervisorRequest
    state: RequestState
    own: bool  # made on this laptop
    approval: str = ""
    by: str = ""  # who approved it, or else who closed it
    reason: str = ""

    @property
    def open(self) -> bool:
        return self.state in (RequestState.WAITING, RequestState.APPROVED)

    @property
    def redeemable(self) -> bool:
        return self.own and self.state is RequestState.APPROVED

    @property
    def outcome(self) -> str:
        by = f" by {self.by}" if self.by else ""
        return f"{self.state}{by}" + (f": {self.reason}" if self.reason else "")


def post(project: Project, prefix: str, request: SupervisorRequest, value: str) -> None:
    """Record a request, its approval or its end."""
    if project.state.setting(prefix + request.id) != value:
        project.append(None, RecordKind.SETTING, SettingData(name=prefix + request.id, value=value))


@lru_cache(maxsize=4096)
def _read(code: str, project: str) -> SupervisorRequest | None:
    try:
        request = read_request(code, project)
    except BadInput:
        return None
    return None if unfit(request) else request


def find(project: Project, typed: str) -> Queued | None:
    """The request with this ID, if it has reached this laptop."""
    wanted = codes.tidy(typed)
    request = _read(project.state.setting(ASKED + wanted), project.id)
    return standing(project, request) if request and request.id == wanted else None


def named(project: Project, typed: str) -> Queued:
    if found := find(project, typed):
        return found
    raise BadInput(f"No request here has the ID {typed[:20]!r}. Sync, or see `fieldkit requests`.")


def standing(project: Project, request: SupervisorRequest) -> Queued:
    """What this laptop knows to have become of a request."""
    state, own = project.state, request.key == project.key.public
    if ending := state.settings.get(CLOSED + request.id):
        word, _, reason = ending.data["value"].partition(": ")
        closed = word if word in (RequestState.REDEEMED, RequestState.WITHDRAWN) else RequestState.DECLINED
        return Queued(request, RequestState(closed), own, by=ending.person, reason=reason)
    if request.signs_off and (signer := _signed_since(project, request)):
        return Queued(request, RequestState.REDEEMED, own, by=signer)
    if code := state.setting(ANSWERED + request.id):
        with suppress(BadInput):
            approval = read_approval(code)
            for key, member in state.trust_store.supervisors.items():
                if state.trust_store.active(key) and approval.bodies(request, key, member.name) is not None:
                    return Queued(request, RequestState.APPROVED, own, code, member.name)
    return Queued(request, RequestState.WAITING, own)


def _signed_since(project: Project, request: SupervisorRequest) -> str:
    """Who has signed the rack since it was asked for, by way of the request or not."""
    history, stage = project.history(request.racks[0]), request.drafts[0].data["stage"]
    heads = request.heads(history.rack)
    if not heads <= history.dag.records.keys():
        return ""
    seen = history.dag.reach(heads)
    later = (a for a in history.attempts.values() if a.source == Source.SIGNATURE and not a.bit & seen)
    return next((a.record.person for a in later if a.counts and a.readings.get("stage") == stage), "")


def queue(project: Project, *, closed: bool = False) -> list[Queued]:
    """The open requests, oldest first. With `closed`, the others too."""
    with project.reading():
        settings = project.state.settings
        ids = [name.removeprefix(ASKED) for name in settings if name.startswith(ASKED)]
        found = (find(project, one) for one in ids if closed or CLOSED + one not in settings)
        return sorted((one for one in found if one and (closed or one.open)), key=lambda q: q.request.time)


def require_open(queued: Queued) -> None:
    if queued.state is RequestState.REDEEMED:
        raise Refused(f"Request {queued.request.id} is carried out already. An approval is good once.")
    if not queued.open:
        raise Refused(f"Request {queued.request.id} was {queued.outcome.rstrip('.')}. Make a new one.")


def close(project: Project, request: SupervisorRequest, reason: str = "") -> Queued:
    """Withdraw this laptop's request, or decline another's. Neither allows anything, so anyone can."""
    with project.writing():
        if why := unfit(request):
            raise Refused(f"That request cannot be answered. {why}")
        require_open(queued := standing(project, request))
        project.require_not_revoked()
        state = RequestState.WITHDRAWN if queued.own else RequestState.DECLINED
        why = f": {line(reason, 'The reason')}" if reason or not queued.own else ""
        post(project, ASKED, request, request.code)
        post(project, CLOSED, request, state + why)
        return standing(project, request)
