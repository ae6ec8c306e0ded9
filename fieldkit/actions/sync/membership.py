"""Invitations, joining, deputies and revocations."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, takewhile
from pathlib import Path

from fieldkit.actions.project import key_files, saving
from fieldkit.actions.project.paths import holds_project
from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import sync_report
from fieldkit.actions.sync.create import assemble
from fieldkit.actions.sync.packs import numbered
from fieldkit.actions.sync.run import header_of
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.dates import parse_time
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import moment, some
from fieldkit.common.user_input import line
from fieldkit.files import clear_away, read_limited, write_atomic
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.trust import WITNESS
from fieldkit.rules.records.dag import RecordDag, parents_first
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import InviteData, RecordKind, RevokeData, SupervisorData
from fieldkit.rules.records.record import Record, Unparsed
from fieldkit.rules.records.signing import SigningKey, StandIn, fingerprint
from fieldkit.store import signers
from fieldkit.store.intervals import IntervalSet
from fieldkit.sync import invitation, pack
from fieldkit.sync.invitation import Invitation

LAPTOP, SUPERVISOR, INVITATION = "laptop", "supervisor", "invitation"
NO_DEPUTY = "A forgotten passphrase ends all signing. Add a deputy or a recovery key."
EFFECT = {
    LAPTOP: "Its passes that have not arrived here will not count. Its fails still block.",
    SUPERVISOR: "Nothing more that it signs will count.",
    WITNESS: "What it has accepted or attested, and has arrived here, stands. Nothing more will count.",
    INVITATION: "Laptops whose joining has arrived here stay. No other can join with it.",
}


@dataclass(frozen=True)
class CrewMember:
    """A laptop, supervisor, invitation or witness, as `fieldkit crew` lists it."""

    role: str
    name: str
    key: str
    fingerprint: str
    since: datetime
    active: bool
    here: bool  # this laptop, or a supervisor's key that is on it
    records: int = 0
    latest: datetime | None = None  # when a laptop's newest record here was made, by its own clock

    @property
    def remark(self) -> str:
        here = "this laptop" if self.role == LAPTOP else "key is here"
        return "REVOKED" if not self.active else here if self.here else ""


def members(project: Project) -> list[CrewMember]:
    trust_store = project.state.trust_store
    activity = signers.activity(project.store.database, project.clock.now())
    found = []
    for role, group in (
        (LAPTOP, trust_store.laptops),
        (SUPERVISOR, trust_store.supervisors),
        (INVITATION, trust_store.invitations),
        (WITNESS, trust_store.witnesses),
    ):
        for key, member in group.items():
            count, latest = activity.get(key, (0, None))
            here = key == project.key.public or key_files.supervisor_key_path(project.folder, key).exists()
            here = here or key_files.witness_key_path(project.folder, key).exists()
            since, active = member.record.when, trust_store.active(key)
            found.append(
                CrewMember(role, member.name, key, fingerprint(key), since, active, here, count, latest)
            )
    return found


def member_called(project: Project, typed: str) -> CrewMember:
    """Find a member by name, or by the first four or more characters of its fingerprint."""
    everyone, digits = members(project), typed.replace("-", "").strip().upper()
    found = [m for m in everyone if len(digits) >= 4 and m.fingerprint.replace("-", "").startswith(digits)]
    named = [member for member in everyone if typed.strip() and fold(member.name) == fold(typed)]
    found = found or [member for member in named if member.active] or named
    if not found:
        raise BadInput(
            f"No laptop, supervisor or invitation is called {typed!r}. `fieldkit crew` lists them."
        )
    if found[1:]:
        # A lost laptop and its stand-in often have one name, and revoking the wrong one cannot be undone.
        choices = "; ".join(
            f"{one.role} {one.fingerprint[:9]}, added {moment(one.since)}"
            + (one.remark and f" ({one.remark})")
            for one in sorted(found, key=lambda one: one.since)
        )
        raise BadInput(f"{typed} could be any of these, oldest first: {choices}. Give its fingerprint.")
    return found[0]


def racks_in_doubt(project: Project, member: CrewMember) -> list[str]:
    """The unfinished racks that a laptop is known to have worked on, the latest first."""
    if member.role != LAPTOP:
        return []
    touched, last = signers.racks_naming(project.store.database, member.key), {}
    for rack in project.racks():
        if rack.id in touched and rack.passed < rack.total:
            records = project.history(rack.id).records
            if times := [r.when for r in records if r.key == member.key and r.kind == RecordKind.ATTEMPT]:
                last[rack.name] = max(times)
    return sorted(last, key=last.__getitem__, reverse=True)


def go_and_look(racks: Sequence[str]) -> str:
    """Work that a laptop never synced is lost with it, but the rack stays as that work left it."""
    return (
        f"It worked on {some(racks, 6)}. What it had not synced is not shown here, so go and look: "
        "a rack may be energised or pressurised."
    )


def needs_deputy(project: Project) -> bool:
    trust_store = project.state.trust_store
    return sum(map(trust_store.active, trust_store.supervisors)) < 2


def has_joined(project: Project) -> bool:
    return project.state.trust_store.active(project.key.public)


def invite(
    project: Project,
    path: Path,
    name: str = "",
    *,
    supervisor: SigningKey | None = None,
    report: Reporter = silent,
    force: bool = False,
) -> str:
    """Write an invitation and return its fingerprint. Any number of laptops can use it until revoked."""
    endorser, key = project.require(supervisor, "invite a laptop"), SigningKey()
    saving.check(path, force=force)
    data = InviteData(key=key.public, name=line(name or path.stem, "The invitation's name"))
    record = partial(project.append, None, RecordKind.INVITE, data, endorser=endorser)
    if isinstance(endorser, StandIn):
        if not path.absolute().parent.is_dir():
            raise BadInput(f"{path.parent} is not a folder. Name one that exists.")
        key_files.keep_invitation(project.folder, key, path.absolute())
        record()
    else:
        _write_invitation(project, path, key, record, report)
    return fingerprint(key.public)


def write_approved_invitation(project: Project, public: str) -> Path:
    """Write the file of an invitation that a supervisor has approved from afar."""
    key, path = key_files.kept_invitation(project.folder, public)
    if why := saving.at_stake(path):
        raise BadInput(f"{why} Move it away, then redeem the approval again.")
    _write_invitation(project, path, key, lambda: None, silent)
    return path


def _write_invitation(
    project: Project, path: Path, key: SigningKey, record: Callable[[], object], report: Reporter
) -> None:
    header = header_of(project)

    def packs() -> Iterator[bytes]:
        # Recorded only once the file has been opened, so that a wrong path leaves no invitation behind.
        with project.writing():
            record()
            wide = [Unparsed(None, one.body, one.signature) for one in project.store.records.of(None)]
            last = project.store.records.last_seq()
        others = (pair for pair in numbered(project, IntervalSet().gaps(last)) if pair[1].rack)
        for batch in chain(pack.batches((0, one) for one in wide), pack.batches(others)):
            report(batch[-1][0], last, "Writing records")
            yield pack.encode(header, [one for _, one in batch])

    invitation.write(path, header, key, packs())


def join(
    folder: Path, path: Path, person: str, *, clock: Clock | None = None, report: Reporter = silent
) -> Workstation:
    """Join a project with an invitation file, creating the project's folder if needed."""
    person, fresh = line(person, "Your name"), not holds_project(folder)
    if fresh:
        invite_file, laptop = Invitation(path), SigningKey()
        invite_file.check()
        packs = takewhile(lambda read: not any(record.rack for record in read.records), invite_file.packs())
        wide = [record for read in packs for record in read.records]
        joining = _joining(_project_state(wide, path), laptop, invite_file.key, person, clock or Clock())
        assemble(folder, laptop, [*wide, joining], clock=clock).close()
    with ExitStack() as stack:
        project = stack.enter_context(Workstation(folder, clock=clock))
        rejoin(project, path, person, report)
        if fresh:
            sync_report.acknowledge(project)
        stack.pop_all()
    return project


def rejoin(project: Project, path: Path, person: str, report: Reporter = silent) -> None:
    """Finish an interrupted join. A revoked or read-only laptop gets a new key."""
    invite_file, places = Invitation(path), project.store.places
    if project.id != invite_file.header.project:
        raise Refused(
            f"{project.folder} holds another project, {project.name}. Name a new folder with --data."
        )
    invite_file.check()
    for done, read in enumerate(invite_file.packs()):
        report(done, len(invite_file.names), "Reading records")
        sync_report.take_in(project, read.records)
        with project.store.database.writing():  # so that these records do not count as unsynced
            held = places.holdings(INVITATION)
            held.records |= IntervalSet.of(
                seq for seq, _ in project.store.records.locate(r.id for r in read.records).values()
            )
            places.save(held)
    admit(project, invite_file.key, person)


def _project_state(wide: list[Record], path: Path) -> ProjectState:
    try:
        return ProjectState(parents_first(wide))
    except (KeyError, BadInput) as error:
        raise BadInput(f"{path} lacks some of the project's records. Ask for a new invitation.") from error


def _joining(
    project_state: ProjectState, laptop: SigningKey, sponsor: SigningKey, person: str, clock: Clock
) -> Record:
    trust_store = project_state.trust_store
    sponsors = (*trust_store.invitations, *trust_store.supervisors)
    if sponsor.public not in sponsors or not trust_store.active(sponsor.public):
        raise Refused(
            f"That key is revoked, or is not known in {project_state.name}. Ask for a new invitation."
        )
    return Record.make(
        laptop,
        project=project_state.id,
        rack=None,
        kind=RecordKind.JOIN,
        data={},
        person=person,
        time=clock.now(),
        parents=project_state.dag.heads,
        endorser=sponsor,
    )


def admit(project: Project, sponsor: SigningKey, person: str) -> None:
    """Let this laptop record in the project, on the authority of an invitation or a supervisor's key."""
    person = line(person, "Your name")
    if not has_joined(project):
        laptop = SigningKey()
        joining = _joining(project.state, laptop, sponsor, person, project.clock)
        # Store the record first, since a key that was never admitted is useless.
        project.take_in([joining])
        key_files.save_laptop_key(project.folder, laptop)
        project.key = laptop
    project.switch_person(person)


def add_deputy(
    project: Project,
    name: str,
    passphrase: str,
    out: Path | None = None,
    *,
    supervisor: SigningKey | None = None,
    force: bool = False,
) -> Path:
    """Create another supervisor's key, on this laptop or else only in `out`. Returns its path."""
    name, key = line(name, "The deputy's name"), SigningKey()
    endorser = project.require(supervisor, "add a supervisor")
    if out:
        saving.check(out, force=force)
    elif _opens_a_key(project, passphrase):
        raise Refused(
            "A key on this laptop has that passphrase, which is what tells them apart. Choose another."
        )
    path = out or key_files.supervisor_key_path(project.folder, key.public)
    key_files.save_supervisor_key(path, key, passphrase)
    try:
        project.append(
            None, RecordKind.SUPERVISOR, SupervisorData(name=name, key=key.public), endorser=endorser
        )
    except BaseException:
        clear_away(path)
        raise
    return path


def _opens_a_key(project: Project, passphrase: str) -> bool:
    try:
        return bool(project.unlock(passphrase))
    except (Refused, BadInput):
        return False


def install_key(project: Project, path: Path, passphrase: str) -> str:
    """Copy a supervisor's key to this laptop, admitting the laptop if needed. Returns the owner's name."""
    key = key_files.open_supervisor_key(path, passphrase)
    if key is None:
        raise Refused(f"That passphrase does not open {path}. Try again.")
    if not project.is_supervisor(key):
        raise Refused(
            f"{path} is revoked, or is no supervisor's key in {project.name}. Sync, then try again."
        )
    name = project.state.trust_store.supervisors[key.public].name
    content = read_limited(path, pack.MAX_BYTES)
    write_atomic(key_files.supervisor_key_path(project.folder, key.public), content, private=True)
    if not has_joined(project):
        admit(project, key, name)
    return name


def copy_key(
    project: Project, out: Path, *, supervisor: SigningKey | None = None, force: bool = False
) -> None:
    """Save a copy of the encrypted key file, as a backup or for another laptop."""
    key = project.require(supervisor, "copy a supervisor's key")
    if isinstance(key, StandIn):
        raise Refused(
            "No code can carry a supervisor's key. Its owner copies it, on a laptop that holds it. "
            "To sign on this laptop, ask for a deputy: `fieldkit crew deputy NAME --request`."
        )
    content = read_limited(key_files.supervisor_key_path(project.folder, key.public), pack.MAX_BYTES)
    saving.save(out, content, force=force, private=True)


def time_in(typed: str) -> datetime | None:
    """Parse an optional typed time."""
    return parse_time(typed) if typed.strip() else None


def check_revocable(project: Project, key: str) -> None:
    if not project.state.trust_store.active(key):
        raise Refused("That key is revoked already.")
    if key == project.key.public:
        raise Refused("A laptop cannot revoke itself. Do it from another.")


def revoke(
    project: Project,
    key: str,
    reason: str,
    *,
    since: datetime | None = None,
    supervisor: SigningKey | None = None,
) -> Record:
    """Revoke a key. Its records that are on this laptop still count, unless dated `since` or later."""
    reason = line(reason, "The reason")
    check_revocable(project, key)
    endorser = project.require(supervisor, "revoke a laptop, an invitation or a key")
    if key == endorser.public:
        raise Refused("A key cannot revoke itself. Another supervisor, or the recovery key, must do it.")
    wide = list(project.state.dag.records.values())
    # Project-wide records that a supervisor endorsed are kept, whatever their date.
    keep = _kept(RecordDag(wide), wide, key, since) | {r.id for r in wide if r.key == key and r.endorser}
    for rack in signers.racks_naming(project.store.database, key):
        with project.reading():
            history = project.history(rack)
            keep |= _kept(history.dag, history.records, key, since)
    data = RevokeData(key=key, keep=sorted(keep), reason=reason)
    with project.writing():
        record = project.append(None, RecordKind.REVOKE, data, endorser=endorser)
        trust_store = project.state.trust_store
        if not trust_store.active(project.key.public) or not trust_store.active(endorser.public):
            raise Refused(
                "That would also revoke this laptop, or the key that signs for it. Give a later time."
            )
    return record


def _kept(dag: RecordDag, records: list[Record], key: str, since: datetime | None) -> set[str]:
    own = [record for record in records if key in (record.key, record.endorser)]
    # A clock can be set back, so any descendant of a late record counts as late too.
    late = dag.mask(record for record in own if since and record.when >= since)
    early = (record for record in own if not (dag.seen[record.id] | dag.bit[record.id]) & late)
    return {record.id for record in dag.latest(early)}
