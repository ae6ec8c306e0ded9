"""Opens a folder or a bucket by its address."""

import re
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.sync.folder import Folder
from fieldkit.sync.remote import Remote, is_bucket


def open_place(address: str) -> Remote:
    """Touches nothing yet."""
    if is_bucket(address):
        try:
            from fieldkit.sync.bucket import Bucket
        except ImportError as error:
            raise BadInput(
                'S3 needs the extra "s3". In the fieldkit folder, run: pip install ".[s3]"'
            ) from error
        return Bucket(address)
    if not address.strip() or "\0" in address or re.match(r"[a-zA-Z][\w+]+://", address):
        raise BadInput(f"{address!r} is not a place. Name a folder, or a bucket as s3://BUCKET/PREFIX.")
    return Folder(Path(address))
