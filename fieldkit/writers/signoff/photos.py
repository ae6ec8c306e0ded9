"""The sign-off's photos: first those that a step required, then the rest."""

from dataclasses import dataclass
from io import BytesIO

from reportlab.lib.utils import ImageReader

from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted
from fieldkit.rules.model.photo import Photo, photos_in
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.wording import step_title
from fieldkit.writers.pdf.canvas import INK, MARGIN, MUTED, TINT, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.pdf.pictures import PHOTO_ENDINGS, reduced
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.evidence import of_this_run
from fieldkit.writers.signoff.text import listed

MOST_PHOTOS = 48

_PIXELS, _HEIGHT, _GAP, _CAPTION = 900, 170, 16, 42


@dataclass(frozen=True)
class _Shown:
    record: Record
    photo: Photo
    required: bool  # a valid pass counts on it


def _found(data: SignoffData) -> list[_Shown]:
    """Each photo once. End faces are many, and must not crowd out the rest."""
    passes = (one for step in data.progress.steps.values() for one in step.valid_passes)
    required = {photo.sha256: one.step for one in passes for photo in photos_in(one.data)}
    found = []
    for record in of_this_run(data):
        described = {photo.sha256: photo for photo in photos_in(record.data)}
        for file in record.files:
            key, step = file["sha256"], record.data.get("step")
            if key in described or file["name"].lower().endswith(PHOTO_ENDINGS):
                photo = described.get(key, Photo(file["name"], key))
                found.append(_Shown(record, photo, key in required and required[key] == step))
    once: dict[str, _Shown] = {}
    for one in sorted(found, key=lambda one: (not one.required, "scope" in one.record.data)):
        once.setdefault(one.photo.sha256, one)
    return list(once.values())


def draw(pdf: PdfDocument, data: SignoffData) -> None:
    if not (found := _found(data)):
        return
    width = (pdf.width - _GAP) / 2
    more = (
        f" Only the first {MOST_PHOTOS} of {counted(len(found), 'photo')} are shown."
        if found[MOST_PHOTOS:]
        else ""
    )
    pdf.heading(
        "Photos", f"Reduced for print. The as-built pack holds the originals.{more}", _HEIGHT + _CAPTION
    )
    shown = found[:MOST_PHOTOS]
    for first in range(0, len(shown), 2):
        pdf.need(_HEIGHT + _CAPTION - 4)
        row = enumerate(shown[first : first + 2])
        pdf.y += _CAPTION + max(
            _photo(pdf, data, one, MARGIN + at * (width + _GAP), width) for at, one in row
        )


def _photo(pdf: PdfDocument, data: SignoffData, one: _Shown, x: float, width: float) -> float:
    """Draw a photo with its caption straight below it, and return the photo's height."""
    content, top, height = data.attachment(one.photo.sha256), pdf.y, float(_HEIGHT)
    try:
        image = ImageReader(BytesIO(reduced(content or b"", _PIXELS)))
        across, down = image.getSize()
        height = pdf.picture(image, x, top, width, _HEIGHT) * down / across
    except BadInput:
        pdf.box(x, top, width, _HEIGHT, TINT)
        why = "This picture's format cannot be shown" if content else "Not on this laptop"
        pdf.text(x + width / 2, top + _HEIGHT / 2 - 5, Span(why, MUTED), align=0.5)
    for line, span in enumerate(_caption(data, one)):
        pdf.text(x, top + height + 4 + 9 * line, span, 7, room=width)
    return height


def _caption(data: SignoffData, one: _Shown) -> list[Span]:
    record, photo, plan = one.record, one.photo, data.progress.plan
    given = record.data.get("items")
    items = [str(item) for item in (given if isinstance(given, list) else [record.data.get("item")]) if item]
    names = listed((plan.item_name(item) for item in items), 2)
    title = (step_title(data.progress.procedure, record.data.get("step")), names, photo.name)
    text = record.data["text"] if record.kind == RecordKind.NOTE and record.data["text"] != photo.name else ""
    facts = (
        "Required by the step" if one.required else "",
        photo.taken and f"Taken {photo.taken[:16]}, camera's clock",
        text,
    )
    lines = [
        Span(" · ".join(filter(None, title)), INK, Face.BOLD),
        Span(" · ".join(filter(None, facts)), INK),
        Span(f"{record.person}, {data.local(record.when)} · SHA-256 {photo.sha256[:16]}…", MUTED),
    ]
    return lines if any(facts) else lines[::2]
