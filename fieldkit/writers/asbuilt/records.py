"""The records file of a sign-off or an as-built pack: gzipped JSON lines, parents first."""

import gzip
import re
import zlib
from collections.abc import Iterable

from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.judging import FIRST_RULES, rules_of
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.records.record import Record

NAME = "records.jsonl.gz"
MAX_BYTES = 200 * MB  # unpacked
MAX_RECORDS = 50_000

_LINE = re.compile(rb'\{"signature":"((?:[0-9a-f]{2})+)","record":(.*)\}', re.DOTALL)


def encode(records: Iterable[Record], level: int = 6) -> bytes:
    lines = (b'{"signature":"%s","record":%s}\n' % (r.signature.hex().encode(), r.body) for r in records)
    return gzip.compress(b"".join(lines), level, mtime=0)


def decode(content: bytes) -> list[Record]:
    """Parse a records file, checking every signature."""
    inflater = zlib.decompressobj(wbits=31)
    try:
        text = inflater.decompress(content, MAX_BYTES + 1)
    except zlib.error:
        text = b""
    if len(text) > MAX_BYTES or text.count(b"\n") > MAX_RECORDS:
        raise BadInput(
            f"The records are over the limit of {MAX_BYTES // MB} MB or {MAX_RECORDS:,} for a rack."
        )
    lines = [_LINE.fullmatch(line) for line in text.split(b"\n")[:-1]]
    if not (inflater.eof and not inflater.unused_data and text.endswith(b"\n") and all(lines)):
        raise BadInput("The records are damaged or cut off.")
    return [Record.checked(line[2], bytes.fromhex(line[1].decode())) for line in lines if line]


def progress_of(records: list[Record]) -> RackProgress:
    """Compute a rack's progress from a complete set of its records and the project-wide ones."""
    here: dict[str, Record] = {}
    for record in records:
        for parent in record.parents:
            if parent not in here or (record.rack is None and here[parent].rack):
                raise BadInput(f"Record {parent[:12]} is missing, and record {record.id[:12]} depends on it.")
        here[record.id] = record
    racks = {record.rack for record in records if record.rack}
    if len(racks) != 1 or len({record.project for record in records}) != 1 or len(here) != len(records):
        raise BadInput("The records are not those of one rack of one project.")
    project_state = ProjectState(record for record in records if record.rack is None)
    own = [record for record in records if record.rack]
    # An as-built pack from release 0.1 is judged by its rules, signed or not.
    rules = FIRST_RULES if all(rules_of(record.data) == FIRST_RULES for record in own) else None
    return RackProgress(History(racks.pop(), project_state, own, rules=rules))
