"""Finds a code in what a person gives: the code itself, its parts, a text file or pictures of its QR."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fieldkit.actions.project.project import Project
from fieldkit.actions.work import request_queue
from fieldkit.common import codes
from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput, Refused
from fieldkit.files import MB, read_limited
from fieldkit.rules.records.requests import SupervisorRequest, is_code, read_request

PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif", ".heic")
_MOST_PICTURE_BYTES, _MOST_TEXT_BYTES = 50 * MB, MB
_LONGEST_ID = 12


def pieces_in(path: Path) -> list[str]:
    """The code, or its parts, in a picture or a text file."""
    if path.suffix.lower() not in PICTURES:
        text = decode(read_limited(path, _MOST_TEXT_BYTES), path.name).text
        if not is_code(text):
            raise BadInput(f"{path} does not begin with a request or an approval. Check the file.")
        return text.split()
    from fieldkit.readers.qr_codes import qr_texts

    found = list(filter(is_code, qr_texts(read_limited(path, _MOST_PICTURE_BYTES), path.name)))
    if not found:
        raise BadInput(
            f"{path} shows no QR of a request or an approval. Take it again, closer and square on."
        )
    return found


def _pieces(given: Iterable[str]) -> Iterator[str]:
    for word in given:
        # os.path answers False where Path raises, for a code too long to be a file's name.
        is_path = os.path.exists(word) or word.lower().endswith((*PICTURES, ".txt"))  # noqa: PTH110
        yield from pieces_in(Path(word)) if is_path else word.split()


def code_in(given: Iterable[str]) -> str:
    """Join what was given into one code, or a request's ID."""
    if code := codes.join(filter(codes.tidy, _pieces(given))):
        return code
    raise BadInput("No code was given. Paste all of it, or name a picture of its QR.")


def request_in(project: Project, code: str) -> SupervisorRequest:
    """The request with this code, or with this ID in the queue."""
    short = len(code) <= _LONGEST_ID
    return request_queue.named(project, code).request if short else read_request(code, project.id)


def approval_in(project: Project, code: str) -> str:
    """This code, or the approval that sync has brought for this ID."""
    if len(code) > _LONGEST_ID:
        return code
    request_queue.require_open(queued := request_queue.named(project, code))
    if not queued.approval:
        raise Refused(f"No approval of request {code} has come. Sync, or give the approval's code.")
    return queued.approval
