"""Pictures as a phone saves them, with fieldkit's labels in them."""

import random
from io import BytesIO

import qrcode
from PIL import Image

from fieldkit.actions.plans import procedures
from fieldkit.actions.project.attachment import Attachment
from fieldkit.readers.procedures import built_in_path
from fieldkit.rules.records.ids import code
from tests.support import supervisor

HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + b"\0\0\0\x0cmeta\0\0\0\0" + b"\0\0\0\x10mdat12345678"


def picture(seed, *labels, size=(400, 200), module=3):
    shot = Image.frombytes("RGB", (8, 6), random.Random(seed).randbytes(144)).resize(size)
    for at, label in enumerate(labels):
        qr = qrcode.make(code(label), box_size=module).get_image().convert("RGB")
        shot.paste(qr, (20 + at * size[0] // len(labels), size[1] // 5))
    return shot


def jpeg(seed, *labels, sideways=False, exif=True, **options):
    shot, tags = picture(seed, *labels, **options), Image.Exif()
    if exif:
        tags.get_ifd(0x8769).update({0x9003: "2031:05:04 13:00:00", 0x9291: f"{seed + 1:03}"})
        tags[0x0112] = 6 if sideways else 1
    (shot.rotate(90, expand=True) if sideways else shot).save(out := BytesIO(), "JPEG", exif=tags)
    return out.getvalue()


def photo(seed, *labels, **options):
    return Attachment(f"IMG_{seed:04}.jpg", jpeg(seed, *labels, **options))


def folder(top, files):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content)
    return top


def require_photos(project, path, *steps):
    """Load the move's procedure, with a photo required at these steps."""
    text = built_in_path("move").read_text("utf-8")
    for step in steps:
        text = text.replace(f'\nid = "{step}"\n', f'\nid = "{step}"\nphoto = true\n')
    path.write_text(text, "utf-8")
    procedures.load(project, procedures.check(path), supervisor=supervisor(project))
