"""Reads dumps of a fabric's links, recognised by content. Each module here is one tool, with a `read`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput
from fieldkit.common.registry import modules_in
from fieldkit.files import MB
from fieldkit.readers.fabric_dumps import ibnetdiscover
from fieldkit.readers.node_logs.shared.sections import Section, clean, sections
from fieldkit.rules.cabling.links import Dump

MAX_BYTES = 64 * MB
MAX_LINKS = 250_000
TOOLS = "ibnetdiscover, iblinkinfo, lldpcli and a switch's table of LLDP neighbours"

_COMMANDS = ("ibnetdiscover", "iblinkinfo", "lldpcli", "lldpctl", "nv", "net", "show")
# A switch's own prompt, which has no user in it or ends in ">". It becomes a shell's.
_SWITCH_PROMPT = re.compile(
    r"^(?:[\w.-]{1,64}@)?([\w.-]{1,255})(?:\([\w-]{1,40}\))?[#>] ?(sh\w{0,2} lldp.{0,80})?$", re.MULTILINE
)
# A pager's prompt, with what rubs it out. It goes only where a row follows: after q, the table is cut short.
_PAGER = re.compile(
    r"^ ?(?:\x1b\[[0-9;]{0,9}m)?(?:--More--|---\(more(?: \d{1,3}%)?\)---)"
    r"(?: {0,80}(?:\x1b\[[0-9;]{0,9}[mK]|[\r\x08])){0,200}+(?: {0,80}\n)?+"
    r"(?=[^\s#>$]{1,255} {1,80}[^\s#>$]{1,255} {1,80}[^\s#>$])",
    re.MULTILINE,
)


def read_dumps(content: bytes, name: str) -> list[Dump]:
    """Every dump in a file, which may be a saved session or a collector's log. Empty if it has none."""
    if len(content) > MAX_BYTES:
        raise BadInput(f"{name} is larger than the limit of {MAX_BYTES // MB} MB. Dump one fabric at a time.")
    plain = content.isascii() and b"\0" not in content[:100]  # detection would take longer than the reading
    found = []
    for dump in _dumps(content.decode() if plain else decode(content, name).text, name):
        if len(dump.links) > MAX_LINKS:
            raise BadInput(f"{name} has more than {MAX_LINKS:,} links. Dump one fabric at a time.")
        said = [f"{name}: the output of {dump.tool} {why}. Dump it again." for why in dump.doubts[:3]]
        found.append(replace(dump, doubts=said, file=name))
    return found


def _dumps(text: str, name: str) -> Iterator[Dump]:
    # A large fabric's dump is usually alone in its file. Looking for a session in it would double the time.
    if text.startswith("#\n# Topology file"):
        alone = list(ibnetdiscover.read(Section(text, name)))
        if not any(dump.doubts for dump in alone):
            yield from alone
            return
    text = clean(_PAGER.sub("", text) if "--More--" in text or "---(more" in text else text)
    if " lldp" in text:
        text = _SWITCH_PROMPT.sub(lambda found: f"user@{found[1]}:~$ {'show lldp' if found[2] else ''}", text)
    for section in sections(text, name, _COMMANDS):
        for dump in (dump for module in modules_in(__name__) for dump in module.read(section)):
            doubts = dump.doubts or ([] if section.whole else ["is cut off, or the tool failed"])
            yield replace(dump, doubts=doubts, time=section.time_at(len(section.text)) or dump.time)
