"""Paper sizes."""

from fieldkit.common.errors import BadInput

PAGES_MM = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}


def page_mm(name: str) -> tuple[float, float]:
    """The width and height of a paper size."""
    if name.strip().lower() not in PAGES_MM:
        raise BadInput(f"{name!r} is not a paper size. Use A4 or Letter.")
    return PAGES_MM[name.strip().lower()]
