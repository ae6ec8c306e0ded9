"""Asking for a supervisor's passphrase. The key serves one action, and is not kept."""

from typing import TYPE_CHECKING

from fieldkit.actions.project.key_files import SUPERVISOR_KEYS
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE
from fieldkit.common.errors import Refused
from fieldkit.rules.records.signing import SigningKey
from fieldkit.tui.framework.prompts import in_thread
from fieldkit.tui.widgets.form import Ask

if TYPE_CHECKING:
    from fieldkit.tui.app import FieldkitApp


def need_a_key(app: "FieldkitApp") -> None:
    if not any((app.project.folder / SUPERVISOR_KEYS).glob("*.key")):
        raise Refused(
            "That takes a supervisor, and this laptop holds no supervisor's key. "
            "Sync (F5), and do it on the supervisor's laptop."
        )


async def ask_supervisor(app: "FieldkitApp", why: str) -> SigningKey:
    project, unlocked = app.project, []
    need_a_key(app)

    async def unlock(answers: dict[str, str]) -> None:
        unlocked.append(await in_thread(lambda: project.unlock(answers["passphrase"])))

    hint = f"In the demo it is: {PRACTICE_PASSPHRASE}" if project.practice else ""
    ask = Ask("passphrase", "Passphrase", secret=True, hint=hint)
    await app.form("Supervisor", [ask], why, verb="Unlock", confirms=False, submit=unlock)
    return unlocked[0]
