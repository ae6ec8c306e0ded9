"""Opens the project, and a supervisor's key, for a command."""

import getpass
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from fieldkit.actions.plans.superseding import telling
from fieldkit.actions.project.key_files import NO_SUPERVISOR_KEY, check_new_passphrase, holds_supervisor_key
from fieldkit.actions.project.mistyped import check_arguments
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import console, streams
from fieldkit.common.errors import BadInput, NeedsSupervisor, NotSaved, Refused, Requested
from fieldkit.rules.records.signing import SigningKey

T = TypeVar("T")


@contextmanager
def opened(by: str | None = None) -> Iterator[Workstation]:
    """Open the project. `by` overrides the person's name for this command."""
    with console.counting("Upgrading") as report:
        project = Workstation(console.options.folder, report=report)
    with project:
        project.ask_login = bmc_login
        check_arguments(project, console.options.words)
        if by is not None:
            project.switch_person(by, remember=False)
        if project.has_open_attempts:
            from fieldkit.actions.work.timed_tests import STILL_PRESSURISED, recover

            try:
                warnings = recover(project)
            except NotSaved:  # the project can still be read
                warnings = [
                    f"A hold or a coolant watch has not ended, and counts for nothing. {STILL_PRESSURISED}"
                ]
            for warning in warnings:
                console.tell(warning)
        with telling(console.tell):
            yield project


def bmc_login(what: str, last: tuple[str, str] | None) -> tuple[str, str] | None:
    """Ask at the terminal for a BMC's user and password. None if there is no terminal, or no answer."""
    if not streams.is_terminal(sys.stdin):
        return None
    same = "= for the same login again, " if last else ""
    console.tell(f"Login for {what}. It is kept in memory only. User ({same}Enter to go without):")
    try:
        if (user := input().strip()) == "=" and last:
            return last
        return (user, getpass.getpass("Password: ")) if user else None
    except EOFError:
        return None


def passphrase(*, new: bool = False, variable: str = "FIELDKIT_PASSPHRASE", whose: str = "supervisor") -> str:
    """Get a key's passphrase from the environment or the terminal."""
    if given := os.environ.get(variable):
        if new and (weak := _weakness(given)):
            console.tell(f"Warning: {variable} is weak, and is used all the same. {weak}")
        return given
    if not streams.is_terminal(sys.stdin):
        raise BadInput(f"A {whose}'s passphrase is needed. Run this in a terminal, or set {variable}.")
    try:
        prompt = f"Choose the new {whose}'s passphrase: " if new else f"{whose.title()}'s passphrase: "
        typed = getpass.getpass(prompt)
        while new and (weak := _weakness(typed)):
            console.tell(weak)
            typed = getpass.getpass(prompt)
        if new and getpass.getpass("The same again: ") != typed:
            raise BadInput("The two passphrases differ. Try again.")
    except EOFError:
        raise BadInput("No passphrase was given. Try again.") from None
    return typed


def _weakness(new: str) -> str:
    try:
        check_new_passphrase(new)
    except BadInput as error:
        return str(error)
    return ""


def supervised(project: Workstation, action: Callable[[SigningKey | None], T]) -> T:
    """Run `action(None)` and, only if a rule asks for a supervisor, again with the key.

    With --request, print a request for it instead, and end the command. So `action` must record all that
    the supervisor allows, and leave files and output to its caller.
    """
    try:
        return action(None)
    except NeedsSupervisor as need:
        if not console.options.request:
            return action(_key(project, need, " If the supervisor is elsewhere, add --request."))
    from fieldkit.actions.approvals.asking import ask
    from fieldkit.cli.request_output import print_requests

    print_requests(project, [ask(project, action)])
    raise Requested


def in_person(project: Workstation, action: Callable[[SigningKey | None], T], instead: str = "") -> T:
    """As `supervised`, for what cannot be requested. `instead` names a command that can be."""
    try:
        return action(None)
    except NeedsSupervisor as need:
        afar = f" To ask from afar, first run `fieldkit {instead} --request`." if instead else ""
        if console.options.request:
            raise BadInput(f"{need} This command takes no --request.{afar}") from None
        return action(_key(project, need, afar))


def _key(project: Workstation, need: NeedsSupervisor, or_else: str = "") -> SigningKey:
    if not holds_supervisor_key(project.folder):  # so no passphrase could help
        raise NeedsSupervisor(f"{need} {NO_SUPERVISOR_KEY}{or_else}")
    try:
        typed = PRACTICE_PASSPHRASE if project.practice else passphrase()
    except BadInput as error:
        raise NeedsSupervisor(f"{need} {error}{or_else}") from None
    try:
        return project.unlock(typed)
    except Refused as error:
        raise Refused(f"{error}{or_else}") from None
