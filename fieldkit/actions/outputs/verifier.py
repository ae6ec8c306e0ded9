"""Saves the page that checks a sign-off or an as-built pack in a browser."""

from hashlib import sha256
from pathlib import Path

from fieldkit.actions.project import saving
from fieldkit.common.errors import BadInput

NAME = "verify.html"
ADVICE = "Give it and the supervisor's fingerprint to the customer apart from the documents."


def save_verifier(out: Path, *, force: bool = False) -> str:
    """Write the page, and return its SHA-256."""
    from fieldkit.writers.verifier import page

    if out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"The verifier is a web page. Name a file that ends in .html, such as {NAME}.")
    saving.save(out, content := page(), force=force)
    return sha256(content).hexdigest()
