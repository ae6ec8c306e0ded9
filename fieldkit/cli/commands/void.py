from fieldkit.actions.work.corrections import void
from fieldkit.cli import access, console


def command(rack: str, attempt: str, /, *, reason: str, by: str) -> None:
    """Void an attempt that was recorded by mistake. It stays visible.

    Parameters
    ----------
    rack
        A rack's name or label.
    attempt
        The start of its ID, as `fieldkit status RACK STEP` shows it.
    reason
        Why it is void.
    by
        The person who voids it. An attempt that did not pass needs a supervisor too.
    """
    with access.opened(by) as project:
        rack_id = project.rack(rack)
        record = access.supervised(
            project, lambda key: void(project, rack_id, attempt, reason, supervisor=key)
        )
        progress = project.progress(rack_id)
        voided = progress.history.attempts[record.data["attempt"]]
        now = progress.steps.get(voided.step)
        console.emit(
            {
                "rack": progress.name,
                "attempt": voided.id,
                "step": voided.step,
                "state": now and now.state,
                "waived": bool(now and now.waived),
            },
            f"Voided. {voided.step} on {progress.name} is {now.word if now else 'not in this run'}.",
        )
