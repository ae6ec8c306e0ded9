"""Witnesses' keys, which can accept a sign-off or attest a hold, and do nothing else."""

from dataclasses import dataclass
from pathlib import Path

from fieldkit.actions.project import key_files, saving
from fieldkit.actions.project.details import MAX_NAME
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import line
from fieldkit.files import clear_away
from fieldkit.rules.engine.trust import WITNESS
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind, SettingData
from fieldkit.rules.records.signing import SigningKey


@dataclass(frozen=True)
class Witness:
    """Someone who speaks for the customer. With no `key`, the name is only declared."""

    name: str
    company: str
    key: SigningKey | None = None


def declared(name: str, company: str) -> Witness:
    return Witness(line(name, "The person's name", MAX_NAME), line(company, "The company's name", MAX_NAME))


def with_keys(project: Project) -> dict[str, Witness]:
    """The witnesses who are not revoked, by public key."""
    trust_store = project.state.trust_store
    return {
        public: Witness(member.name, member.record.data["witness"]["company"])
        for public, member in trust_store.witnesses.items()
        if trust_store.active(public)
    }


def _same(one: Witness, other: Witness) -> bool:
    return (fold(one.name), fold(one.company)) == (fold(other.name), fold(other.company))


def public_key_of(project: Project, who: Witness) -> str | None:
    return next((public for public, one in with_keys(project).items() if _same(one, who)), None)


def key_here(project: Project, public: str) -> Path | None:
    path = key_files.witness_key_path(project.folder, public)
    return path if path.exists() else None


def check_new(project: Project, who: Witness) -> None:
    if public_key_of(project, who):
        raise Refused(f"{who.name} of {who.company} has a key already. If it is lost, revoke it first.")


def add(
    project: Project,
    who: Witness,
    passphrase: str,
    out: Path | None = None,
    *,
    supervisor: SigningKey | None = None,
    force: bool = False,
) -> tuple[str, Path]:
    """Create a witness's key, on this laptop or else only in `out`. Returns the public key and the path."""
    check_new(project, who)
    endorser, key = project.require(supervisor, "give a witness a key"), SigningKey()
    if out:
        saving.check(out, force=force)
    path = out or key_files.witness_key_path(project.folder, key.public)
    key_files.save_supervisor_key(path, key, passphrase)
    data = SettingData(name=WITNESS, value=key.public, witness={"name": who.name, "company": who.company})
    try:
        project.append(None, RecordKind.SETTING, data, endorser=endorser)
    except BaseException:
        clear_away(path)
        raise
    return key.public, path


def unlock(project: Project, path: Path, passphrase: str, expected: Witness | None = None) -> Witness:
    """Open a witness's key file. It must be that of `expected`, if one is named."""
    try:
        key = key_files.open_supervisor_key(path, passphrase)
    except BadInput:
        raise BadInput(f"{path} is missing or damaged, or is not a key file. Name the witness's.") from None
    if key is None:
        raise Refused("That passphrase does not open the witness's key. Try again.")
    owner = owner_of(project, key)
    if expected and not _same(owner, expected):
        raise Refused(f"That key belongs to {owner.name} of {owner.company}, and signs for nobody else.")
    return owner


def owner_of(project: Project, key: SigningKey) -> Witness:
    if (owner := with_keys(project).get(key.public)) is None:
        raise Refused(
            f"That key is revoked, or is no witness's in {project.name}. Sync, or ask for a new one."
        )
    return Witness(owner.name, owner.company, key)
