"""Reads commissioning logs, recognised by content. Each module here is one tool, and declares a READER."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cache

from fieldkit.common.encoding import decode
from fieldkit.common.registry import modules_in
from fieldkit.files import MB
from fieldkit.readers.node_logs.shared import LogFormat, LogReader, TableReader
from fieldkit.readers.node_logs.shared.sections import clean, sections, within_limit
from fieldkit.readers.node_logs.shared.thinning import NOTE, thin_text
from fieldkit.readers.node_logs.shared.values import short_host
from fieldkit.readers.tables import is_workbook
from fieldkit.rules.steps.log.node_matching import NodeCapture
from fieldkit.rules.steps.log.outputs import TOOLS_0_1, Output

MAX_BYTES = 64 * MB  # after thinning
SYNTHETIC_MARK = "SYNTHETIC fieldkit practice log"
SYNTHETIC_UUID = "GPU-5f17e71c-"  # so that deleting the mark does not make a practice log real


@cache
def readers() -> list[LogReader | TableReader]:
    """Every module's READER. Those of release 0.1 keep its order, which is that of the stored outputs."""
    found: list[LogReader | TableReader] = [module.READER for module in modules_in(__name__)]
    order = {name: at for at, name in enumerate(TOOLS_0_1)}
    return sorted(found, key=lambda reader: order.get(reader.formats[0].name, len(order)))


def command_words() -> list[str]:
    """The names of the programs whose output is read."""
    words = (word for reader in readers() if isinstance(reader, LogReader) for word in reader.commands)
    return list(dict.fromkeys(words))


def tool_names() -> list[str]:
    """The tools that are read, without their options."""
    tools = (one.tool for reader in readers() for one in reader.formats)
    return list(
        dict.fromkeys(tool.split()[0] if tool.split()[0] in command_words() else tool for tool in tools)
    )


def read_log(content: bytes, name: str) -> list[NodeCapture]:
    """Read one file into a capture for each host in it. Empty where no tool is recognised."""
    if is_workbook(name):
        text, outputs = "", []
    else:
        whole = NOTE.sub("", decode(content, name).text)
        text, thinned = clean(whole), thin_text(whole, name)
        outputs = list(_outputs(text if thinned is whole else clean(thinned), name))
    by_host: dict[str, list[Output]] = {}
    for output in outputs or _table_outputs(content, name):
        within_limit(name, len(by_host))
        by_host.setdefault(short_host(output.pop("host")), []).append(output)
    digest = _digest(text, content)
    synthetic = SYNTHETIC_MARK in text or SYNTHETIC_UUID in text
    return [NodeCapture(name, digest, host, tuple(found), synthetic) for host, found in by_host.items()]


def digest_of(content: bytes, name: str) -> str:
    """The digest that `read_log` gives a text file, whatever its encoding and line ends."""
    return _digest(clean(NOTE.sub("", decode(content, name).text)), content)


def _digest(text: str, content: bytes) -> str:
    return hashlib.sha256(re.sub(r"[ \t]+", " ", text).encode(errors="replace") or content).hexdigest()[:32]


def _outputs(text: str, name: str) -> Iterator[Output]:
    count = 0
    log_readers = [reader for reader in readers() if isinstance(reader, LogReader)]
    for section in sections(text, name, command_words()):
        for reader, output in ((one, output) for one in log_readers for output in one.read(section)):
            count += 1
            entries = (len(value) for value in output.values() if isinstance(value, list | dict))
            within_limit(name, max(count, *entries, 0))
            complete = bool(output["complete"] and section.whole)
            dated = {"stamp": section.stamp} if reader.prints_time and section.stamp else {}
            output = _with_declaration(output, reader.formats)
            yield {"host": section.host, "time": section.time, **dated, **output, "complete": complete}


def _table_outputs(content: bytes, name: str) -> Iterator[Output]:
    for reader in readers():
        for output in reader.read(content, name) if isinstance(reader, TableReader) else ():
            yield {"host": "", "time": None, **_with_declaration(output, reader.formats)}


def _with_declaration(output: Output, formats: Sequence[LogFormat]) -> Output:
    """Add the tool and capabilities. Outputs of 0.1 get none, so that they still equal stored ones."""
    declared = {one.name: one for one in formats}[output["format"]]
    if declared.name in TOOLS_0_1:
        return output
    return output | {"tool": declared.tool, "capabilities": sorted(declared.capabilities)}
