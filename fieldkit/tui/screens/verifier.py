"""Saves the page with which a customer checks sign-offs and packs."""

from fieldkit.tui.kit import MenuItem, Shell


async def save_page(app: Shell) -> None:
    from fieldkit.actions.outputs.verifier import ADVICE, NAME, save_verifier

    out = await app.pick_path("Save the verifier", suffixes=(".html", ".htm"), save_as=NAME)
    await app.work("Writing the page", lambda _: save_verifier(out, force=True))
    app.say(f"Saved {out}. {ADVICE}", "pass")


MENU = [
    MenuItem("Save the verifier", save_page, "Paper", "A web page that checks sign-offs and packs offline")
]
