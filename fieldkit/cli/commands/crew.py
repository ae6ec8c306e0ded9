from dataclasses import asdict
from functools import partial
from pathlib import Path

from cyclopts import App

from fieldkit.actions.sync import membership, witnesses
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.common.text import moment
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.sync_report import described

command = App(help="List laptops, supervisors, witnesses and invitations. Add a key, or revoke what is lost.")


@command.default
def _list() -> None:
    with access.opened() as project:
        members, alone = membership.members(project), membership.needs_deputy(project)
    rows = [(m.role, m.name, m.fingerprint, moment(m.latest) if m.latest else "", m.remark) for m in members]
    console.emit(
        {"members": [asdict(member) for member in members], "needs_deputy": alone},
        *console.table([("", "NAME", "FINGERPRINT", "LAST RECORD, UTC", ""), *rows]),
        *([membership.NO_DEPUTY] if alone else ()),
    )


@command.command
def deputy(name: str, /, *, out: Path | None = None, force: Force = False) -> None:
    """Add a supervisor. The new key's passphrase is asked for, or read from FIELDKIT_NEW_PASSPHRASE.

    Parameters
    ----------
    name
        The deputy, or a name such as "Recovery key".
    out
        Write the key to this file, for another laptop or a safe, and keep no copy here.
    """
    with access.opened() as project:
        key = None
        if not console.options.request:
            key = access.supervised(project, lambda key: project.require(key, "add a supervisor"))
        phrase = access.passphrase(new=True, variable="FIELDKIT_NEW_PASSPHRASE")
        add = partial(membership.add_deputy, project, name, phrase, out, force=force)
        path = access.supervised(project, lambda asked: add(supervisor=key or asked))
    hint = ["To use it, sync a laptop and run there: fieldkit crew install-key FILE"] if out else []
    console.emit({"name": name, "file": path}, f"{name} is now a supervisor, with the key {path}", *hint)


@command.command
def witness(name: str, /, *, company: str, out: Path | None = None, force: Force = False) -> None:
    """Give one of the customer's people a key, which can only countersign and attest a hold.

    Its passphrase is asked for, or read from FIELDKIT_WITNESS_PASSPHRASE.

    Parameters
    ----------
    name
        The witness.
    company
        Their company.
    out
        Write the key to this file, for the witness to keep, and leave no copy here.
    """
    who = witnesses.declared(name, company)
    with access.opened() as project:
        witnesses.check_new(project, who)
        key = None
        if not console.options.request:
            key = access.supervised(project, lambda key: project.require(key, "give a witness a key"))
        phrase = access.passphrase(new=True, variable="FIELDKIT_WITNESS_PASSPHRASE", whose="witness")
        add = partial(witnesses.add, project, who, phrase, out, force=force)
        public, path = access.supervised(project, lambda asked: add(supervisor=key or asked))
    console.emit(
        {"name": who.name, "company": who.company, "file": path, "fingerprint": fingerprint(public)},
        f"{who.name} of {who.company} is now a witness, with the key {path}",
        f"Have them note its fingerprint: {fingerprint(public)}",
    )


@command.command
def copy_key(*, out: Path, force: Force = False) -> None:
    """Write a copy of your supervisor's key, still under its passphrase."""
    with access.opened() as project:
        access.supervised(project, lambda key: membership.copy_key(project, out, supervisor=key, force=force))
    console.emit({"file": out}, f"Wrote {out}. Keep it apart from its passphrase.")


@command.command
def install_key(file: Path, /) -> None:
    """Put a supervisor's key on this laptop. A laptop that has not joined is admitted by it."""
    with access.opened() as project:
        name = membership.install_key(project, file, access.passphrase())
    console.emit({"name": name}, f"{name} can now sign on this laptop.")


@command.command
def revoke(who: str, /, *, reason: str = "No longer in use", since: str = "") -> None:
    """Revoke a laptop, an invitation or a person's key. Sync first: only what has arrived still counts.

    Parameters
    ----------
    who
        Its name, or the start of its fingerprint.
    reason
        For the record.
    since
        Also disown what it signed from this time on, in UTC, such as "2031-05-04 13:00".
    """
    with access.opened() as project:
        member, time = membership.member_called(project, who), membership.time_in(since)
        record = access.supervised(
            project, lambda key: membership.revoke(project, member.key, reason, since=time, supervisor=key)
        )
        racks = membership.racks_in_doubt(project, member)
        console.emit(
            {
                "role": member.role,
                "name": member.name,
                "fingerprint": member.fingerprint,
                "record": record.id,
                "racks": racks,
            },
            f"Revoked {described(project.state.trust_store, member.key)}. {membership.EFFECT[member.role]}",
            *([membership.go_and_look(racks)] if racks else []),
            "Sync now, so that the other laptops learn of it.",
        )
