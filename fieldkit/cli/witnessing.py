"""Works out who speaks for the customer in a command, and opens their key."""

from pathlib import Path

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import witnesses
from fieldkit.actions.sync.witnesses import Witness
from fieldkit.cli import access
from fieldkit.common.errors import BadInput, Refused


def witness(project: Project, name: str, company: str, key: Path | None, *, declared: bool) -> Witness:
    if key and declared:
        raise BadInput("--declared uses no key. Leave out one of --key and --declared.")
    who = witnesses.declared(name, company)
    if not (key or declared) and (public := witnesses.public_key_of(project, who)):
        key = witnesses.key_here(project, public)
        if key is None:
            raise Refused(
                f"{who.name} has a key, which is not on this laptop. Name its file with --key, "
                "or add --declared to record only the name."
            )
    if key is None:
        return who
    phrase = access.passphrase(variable="FIELDKIT_WITNESS_PASSPHRASE", whose="witness")
    return witnesses.unlock(project, key, phrase, who)
