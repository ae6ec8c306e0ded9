"""The programme's PDF. Its gates are worked on the rack screen, like any steps."""

from fieldkit.tui.kit import MenuItem, Shell


async def save_programme(app: Shell) -> None:
    """Save the programme's state as a PDF."""
    from fieldkit.actions.outputs.programme import write_report

    out = await app.pick_path("Save the programme's state", suffixes=(".pdf",), save_as="programme.pdf")
    warnings = await app.work(
        "Drawing the programme", lambda report: write_report(app.project, out, force=True)
    )
    app.say(" ".join((f"Saved {out}.", *warnings)), "warn" if warnings else "pass")


MENU = [MenuItem("Programme report", save_programme, group="Paper", about="A PDF of the gates and the waves")]
