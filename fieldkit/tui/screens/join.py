"""Getting a project on to this laptop: by an invitation, or from a place."""

from fieldkit.actions.project.paths import holds_project
from fieldkit.actions.sync import membership
from fieldkit.actions.sync.sync_report import SyncReport
from fieldkit.actions.sync.sync_report_text import account
from fieldkit.actions.verify import recovery
from fieldkit.rules.records.signing import fingerprint
from fieldkit.sync.invitation import Invitation
from fieldkit.tui.kit import Ask, Shell
from fieldkit.tui.screens.sync import ask_place, styled


async def join(app: Shell) -> None:
    """Join a project with an invitation file."""
    path = await app.pick_path("The invitation file")
    header = Invitation(path).header
    title = f"Join {header.name}{' (PRACTICE)' if header.practice else ''}"
    text = "Your name goes on every record that you make."
    person = (await app.form(title, [Ask("name", "Your name")], text, verb="Join", confirms=False))["name"]
    if app.is_open:
        project = app.project
        await app.work("Joining", lambda report: membership.rejoin(project, path, person, report))
    else:
        project = await app.work(
            "Joining", lambda report: membership.join(app.folder, path, person, report=report)
        )
        app.open(project)
    founding = project.state.trust_store.founding
    app.say(
        f"Joined. {founding.person} founded it, with the key {fingerprint(founding.data['supervisor'])}.",
        "pass",
    )


async def recover(app: Shell) -> None:
    """Rebuild the project from a place that it was synced to."""
    others = []
    if holds_project(app.folder):
        others = [(address, address) for address in recovery.last_places(app.folder)]
        others.append(("", "Nowhere: save what the damaged database still holds"))
    address = await ask_place(app, "Where was the project synced to?", others)
    done = await app.work("Recovering", lambda report: recovery.recover(app.folder, address, report=report))
    app.open(done.project)
    lines = account([done.outcome], SyncReport()) if done.outcome else []
    await app.tell("Recovered", styled([*(("plain", text) for text in done.words()), ("plain", ""), *lines]))
