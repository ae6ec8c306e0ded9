"""Asking for a supervisor's passphrase. The key serves one action, and is not kept."""

from fieldkit.actions.project.key_files import SUPERVISOR_KEYS
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE, Project
from fieldkit.common.errors import Refused
from fieldkit.rules.records.signing import SigningKey
from fieldkit.tui.dialogs.form import FormDialog
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.widgets.form import Ask


def need_a_key(project: Project) -> None:
    """Refuse if this laptop holds no supervisor's key."""
    if not any((project.folder / SUPERVISOR_KEYS).glob("*.key")):
        raise Refused(
            "That takes a supervisor, and this laptop holds no supervisor's key. "
            "Sync (F5), and do it on the supervisor's laptop."
        )


class SupervisorDialog(FormDialog):
    """Asks for a passphrase until it unlocks a `key`."""

    key: SigningKey

    def __init__(self, project: Project, why: str) -> None:
        need_a_key(project)

        async def unlock(answers: dict[str, str]) -> None:
            self.key = await in_thread(lambda: project.unlock(answers["passphrase"]))

        hint = f"In the demo it is: {PRACTICE_PASSPHRASE}" if project.practice else ""
        ask = Ask("passphrase", "Passphrase", secret=True, hint=hint)
        super().__init__("Supervisor", [ask], why, "Unlock", confirms=False, submit=unlock)
