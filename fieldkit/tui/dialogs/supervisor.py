"""Asking for a supervisor's passphrase. The key serves one action, and is not kept."""

from typing import TYPE_CHECKING

from fieldkit.actions.keys import SUPERVISOR_KEYS
from fieldkit.actions.project import PRACTICE_PASSPHRASE
from fieldkit.rules.errors import Refused
from fieldkit.rules.keys import Key
from fieldkit.tui.asking import in_thread
from fieldkit.tui.widgets.form import Ask

if TYPE_CHECKING:
    from fieldkit.tui.app import FieldkitApp


async def ask_supervisor(app: "FieldkitApp", why: str) -> Key:
    project, unlocked = app.project, []
    if not any((project.folder / SUPERVISOR_KEYS).glob("*.key")):
        raise Refused(
            f"{why.rstrip('.')}. This laptop holds no supervisor's key: sync, and use the supervisor's."
        )

    async def unlock(answers: dict[str, str]) -> None:
        unlocked.append(await in_thread(lambda: project.unlock(answers["passphrase"])))

    hint = f"In the demo it is: {PRACTICE_PASSPHRASE}" if project.practice else ""
    ask = Ask("passphrase", "Passphrase", secret=True, hint=hint)
    await app.form("Supervisor", [ask], why, verb="Unlock", confirms=False, submit=unlock)
    return unlocked[0]
