"""What goes to the customer: a rack's PDF, the as-built pack, and the letterhead on both."""

from functools import partial

from fieldkit.actions.outputs import letterhead, signoff
from fieldkit.actions.plans import editing
from fieldkit.actions.project import details
from fieldkit.common.text import counted, local_time, wave_name
from fieldkit.common.zones import zone_name
from fieldkit.files import safe_name
from fieldkit.rules.signoff.revisions import latest
from fieldkit.tui.framework.keys import Cancelled
from fieldkit.tui.kit import Ask, MenuItem, Shell


async def save_report(app: Shell, rack: str, stage: str | None = None) -> None:
    """Save a rack's sign-off, or a draft, as a PDF."""
    project = app.project
    revision = latest(project.progress(rack), stage)
    name = signoff.file_name(revision) if revision else f"{safe_name(project.plan(rack).name)}-DRAFT.pdf"
    title = "Save the sign-off" if revision else "Save a draft"
    out = await app.pick_path(title, suffixes=(".pdf",), save_as=name)
    made = await app.work(
        "Writing the PDF", lambda _: signoff.save_report(project, rack, out, stage=stage, force=True)
    )
    await app.announce(f"Saved {made.standing}: {out}", made.warnings)


async def export_pack(app: Shell) -> None:
    """Write the as-built pack for a rack, a wave or the project."""
    from fieldkit.actions.outputs import export, staging

    project = app.project
    racks = project.racks()
    scopes = [(f"Rack {rack.name}", rack.name, [rack.id]) for rack in racks if rack.id == app.rack]
    scopes.append(("The whole project", project.name, [rack.id for rack in racks]))
    for wave in dict.fromkeys(rack.wave for rack in racks if rack.wave):
        scopes.append((wave_name(wave, "Wave"), f"wave-{wave}", editing.racks_of_wave(project, wave)))
    choices = [((name, ids), title, counted(len(ids), "rack")) for title, name, ids in scopes]
    name, chosen = await app.pick("Export an as-built pack", choices)
    parent = await app.pick_path("Put the pack in", folder=True)
    out = export.dated_folder(project, parent, name)
    try:
        done = await app.work("Exporting", partial(export.export, project, chosen, out))
    except Cancelled:
        if (kept := staging.folder_for(out)).exists():
            app.say(f"Stopped. Export to the same folder to go on, or delete {kept}.", "warn")
        raise
    exported = counted(done.racks, "rack")
    await app.announce(f"Exported {exported} ({done.signed} signed) to {out}", done.warnings)


async def edit_letterhead(app: Shell) -> None:
    """Ask for the company, paper size and logo."""
    project = app.project
    now = letterhead.settings(project)
    logos = ("keep", "choose", "none") if now["logo"] else ("none", "choose")
    asks = [
        Ask("company", "Company", now["company"], optional=True),
        Ask("paper", "Paper", "Letter" if now["paper"] == "letter" else "A4", choices=("A4", "Letter")),
        Ask("logo", "Logo", logos[0], choices=logos, hint=now["logo"]),
    ]
    answers = await app.form(
        "Letterhead", asks, text="For every laptop. PDFs that are signed already keep theirs."
    )
    logo = None if answers["logo"] == "keep" else ""
    if answers["logo"] == "choose":
        logo = str(await app.pick_path("The logo", suffixes=(".png", ".jpg", ".jpeg")))
    letterhead.change(project, company=answers["company"], paper=answers["paper"], logo=logo)
    app.say("The letterhead is saved.", "pass")


async def edit_details(app: Shell) -> None:
    """Ask for the customer, the order or change number and the time zone."""
    project, now = app.project, app.project.state.details
    asks = [
        Ask("customer", "Customer", now["customer"], optional=True),
        Ask("order", "Order or change", now["order"], optional=True),
        Ask(
            "zone",
            "Time zone",
            now["zone"],
            optional=True,
            hint="Such as Europe/Oslo. Else UTC.",
            check=zone_name,
        ),
    ]

    async def save(answers: dict[str, str]) -> None:
        change = partial(details.change, project, answers)
        if details.changes(project, answers):
            await app.supervised("Only a supervisor can change these.", lambda key: change(supervisor=key))

    text = "For every laptop. PDFs that are signed already keep theirs."
    await app.supervised_form("Customer and time zone", asks, text, "Save", save)
    app.say(f"Saved. Paper now reads {local_time(project.clock.now(), project.state.zone)}.", "pass")


MENU = [
    MenuItem(
        "Save the rack's PDF",
        lambda app: save_report(app, app.rack or ""),
        "Paper",
        "Its sign-off, or a draft",
        True,
    ),
    MenuItem(
        "Export an as-built pack", export_pack, "Paper", "Sign-offs, readings and evidence for the customer"
    ),
    MenuItem("Letterhead", edit_letterhead, "Paper", "Company name, logo, and A4 or Letter"),
    MenuItem("Customer and time zone", edit_details, "Paper", "Also the order or change number"),
]
