"""The pack's index.html: racks, their states and a search, with a link to each file. It loads nothing."""

import base64
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from html import escape
from shutil import copyfileobj
from typing import IO
from urllib.parse import quote

from fieldkit.common.text import counted, local_time, wave_name
from fieldkit.files import asset
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.own_fields import in_words
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.assets import BuiltDevice
from fieldkit.rules.signoff.cable_schedule import BuiltCable
from fieldkit.rules.signoff.findings import RackFindings
from fieldkit.rules.signoff.review import worst_readings
from fieldkit.rules.signoff.revisions import latest
from fieldkit.rules.signoff.witnessing import countersigners
from fieldkit.writers.asbuilt import manifest

NAME = "index.html"

_MOST_LINKS = 500  # of one rack's evidence. Past it, the page's script makes the links
_UNSIGNED, _TROUBLE, _PUNCH = "Not signed", "In trouble", "With open punch items"
_TONES = {_UNSIGNED: "warn", _TROUBLE: "bad", _PUNCH: "warn"}
_ABOUT = {
    "summary.pdf": "A row for each rack, to print",
    "readings.xlsx": "Every table in one workbook",
    "cables.csv": "Both ends, medium, length, loss and result",
    "devices.csv": "Unit, model, serial and firmware",
    "punch.csv": "Defects, open and closed",
    "parts.csv": "The parts replaced",
    "attempts.csv": "Every attempt at every step",
    "readings.csv": "Answers, results and limits",
    "samples.csv": "Pressure and coolant samples",
    "fibres.csv": "The loss of every fibre",
    "fields.csv": "Your own columns of the plan",
    "readings.json": "Plans and attempts, for programs",
    "netbox/racks.csv": "For NetBox: import these first",
    "netbox/devices.csv": "For NetBox: import these second",
    "netbox/cables.csv": "For NetBox: import these last",
    manifest.SUMS: "The checksum of each file",
    manifest.NAME: "The signed list of files",
    manifest.SIGNATURE: "Its signature",
}


class _Html(str):
    """Markup that is ready. Any other string is text, and is escaped."""


def _tag(name: str, *content: str | Iterable[str], **attributes: str) -> _Html:
    """An element. In an attribute's name "_" stands for "-", and is dropped at the end."""
    parts = (part for one in content for part in ([one] if isinstance(one, str) else one))
    inner = "".join(part if isinstance(part, _Html) else escape(part) for part in parts)
    given = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(v)}"' for key, v in attributes.items())
    return _Html(f"<{name}{given}>{inner}</{name}>")


def _link(path: str, text: str) -> _Html:
    return _tag("a", text, href=quote(path))


def _section(title: str, items: Iterable[str]) -> list[_Html]:
    found = [_tag("li", item) for item in items]
    return [_tag("h3", title), _tag("ul", found)] if found else []


class IndexPage:
    """Writes each rack's part to `spool` as it comes, since the page's top needs the totals."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._states: Counter[str] = Counter()
        self._totals: Counter[str] = Counter()
        self._cables: set[str] = set()
        self._signers: set[str] = set()

    def add(
        self,
        progress: RackProgress,
        cables: list[BuiltCable],
        devices: list[BuiltDevice],
        found: RackFindings,
        folder: str,
        files: Iterable[str],
    ) -> None:
        rack, revision = RackSummary.of(progress), latest(progress)
        zone = progress.history.project_state.zone
        accepted = countersigners(progress)
        open_items = [item for item in progress.history.punch.items if not item.closed]
        states = [f"Signed as {revision.stage}" if revision else _UNSIGNED]
        states += ["Countersigned"] * bool(accepted)
        states += [_TROUBLE] * bool(rack.troubles) + [_PUNCH] * bool(open_items)
        self._states.update(states)
        self._totals.update(racks=1, devices=len(devices))
        self._cables.update(progress.plan.cables)
        state = [_tag("span", "not signed", class_="state quiet"), _tag("small", _steps(rack))]
        if revision:
            self._signers.add(revision.signer)
            record = revision.signature.record
            state = [
                _tag("span", revision.stage, class_="state good"),
                _tag("small", record.person),
                _tag("small", local_time(record.when, zone)),
            ]
        state += (_tag("small", one.brief) for one in accepted)
        state += (
            _tag("small", f"{step.step.title}: {step.state}", class_="bad") for step in progress.troubled
        )
        inside = [path.removeprefix(f"{folder}/") for path in files]
        documents = [name for name in inside if "/" not in name and name.endswith(".pdf")]
        row = _tag(
            "summary",
            _tag("span", _tag("b", rack.name), _tag("small", _kind(rack))),
            _tag(
                "span",
                rack.new_position or rack.position,
                _tag("small", rack.new_position and rack.position and f"from {rack.position}"),
            ),
            _tag("span", state),
            _tag(
                "span",
                f"{counted(len(devices), 'device')}, {counted(len(cables), 'cable')}",
                _tag("small", str(found).capitalize() if found else ""),
            ),
            _tag("span", (_link(f"{folder}/{name}", name) for name in documents)),
            _tag("small", class_="found"),
        )
        others = [name for name in inside if name not in documents]
        facts = [
            *_section("Worst readings", map(str, worst_readings(progress))),
            *_section("Cables", (f"{n:,} {word}" for word, n in Counter(c.result for c in cables).items())),
            *_section("Open punch items", map(str, open_items)),
            *_section("Parts replaced", _parts(progress)),
            *_section(
                "Your fields", (f"{name}: {value}" for name, value in progress.plan.fields_of().items())
            ),
        ]
        body = _tag("div", _tag("div", facts), _tag("div", _files(progress, folder, others)), class_="inside")
        code = ids.code(revision.id) if revision else ""
        own = rack.name, _kind(rack), rack.position, rack.new_position, *states, code
        lines = [" ".join((*own, *progress.plan.fields_of().values())), *_lines(progress, cables, devices)]
        searched = "\n".join(" ".join(line.split()) for line in lines)
        part = _tag("details", row, body, class_="rack", data_states="|".join(states), data_lines=searched)
        self._spool.write(f"{part}\n".encode(errors="replace"))

    def extend(self, other: "IndexPage") -> None:
        """Add the racks of another page."""
        self._states += other._states
        self._totals += other._totals
        self._cables |= other._cables
        self._signers |= other._signers
        other._spool.seek(0)
        copyfileobj(other._spool, self._spool)

    def write(
        self, out: IO[bytes], project: ProjectState, scope: str, made: datetime, files: Sequence[str]
    ) -> None:
        """Write the page. `files` are those that belong to no one rack."""
        style, script = (asset("pack", f"index.{end}").read_text("utf-8") for end in ("css", "js"))
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
        practice = "PRACTICE" * project.practice
        about = " · ".join(
            filter(None, (project.for_whom, scope, f"exported {local_time(made, project.zone)}"))
        )
        heading = _tag(
            "div",
            _tag("p", "As-built pack", _tag("b", practice) if practice else "", class_="kind"),
            _tag("h1", project.name),
            _tag("p", about),
        )
        states = sorted(self._states, key=lambda one: list(_TONES).index(one) if one in _TONES else -1)
        figures = [
            ("Racks", self._totals["racks"], ""),
            *((state, self._states[state], _TONES.get(state, "good")) for state in states),
            ("Devices", self._totals["devices"], ""),
            ("Cables", len(self._cables), ""),
        ]
        tiles = (
            _tag("li", _tag("b", f"{count:,}", class_=tone), _tag("small", title), class_="card")
            for title, count, tone in figures
        )
        options = [
            _tag("option", "All states", value=""),
            *(_tag("option", one, value=one) for one in states),
        ]
        titles = (_tag("span", title) for title in ("Rack", "Position", "Sign-off", "Contents", "Documents"))
        top = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"{_tag('title', f'{practice} As-built pack: {project.name}'.strip())}<style>\n{style}</style>"
            f"</head><body>{_tag('header', heading)}\n<main>{_tag('ul', tiles, class_='figures')}\n"
            '<h2>Racks</h2><div id="find" role="search" hidden><input id="words" type="search" '
            'aria-label="Search" placeholder="Search for a rack, position, cable, device or serial">'
            f'{_tag("select", options, id="state", aria_label="State")}<output id="count"></output></div>\n'
            f'<div class="card">{_tag("div", titles, class_="titles")}\n'
        )
        out.write(top.encode(errors="replace"))
        self._spool.seek(0)
        copyfileobj(self._spool, out)
        end = (
            '<p id="none" hidden>No rack matches.</p></div>\n'
            f"<h2>Files</h2>{_tag('ul', _pack_files(files), class_='card files')}\n"
            f"<h2>Checking this pack</h2>{_tag('div', self._checking(project), class_='card check')}\n"
            f"</main><script>{script}</script></body></html>\n"
        )
        out.write(end.encode(errors="replace"))

    def _checking(self, project: ProjectState) -> Iterator[_Html]:
        yield _tag("p", "This page is an index. It is not a sign-off, and it checks nothing itself.")
        yield _tag(
            "p",
            _tag("code", f"sha256sum -c {manifest.SUMS}"),
            _tag("small", "In this folder: shows that the copy is undamaged, but not who made it."),
        )
        yield _tag(
            "p",
            _tag("code", "verify.html"),
            _tag(
                "small",
                "Needs only a browser: drop this folder on it to check every file and signature. "
                "Get it from the supervisor. It is not in the pack, where a forger could change it too.",
            ),
        )
        yield _tag(
            "p",
            _tag("code", "fieldkit verify FOLDER --trust FINGERPRINT"),
            _tag(
                "small",
                "Checks every file and signature, and judges the readings again. "
                "Get the fingerprint from the supervisor, not from this page.",
            ),
        )
        for key in sorted(self._signers):
            name = project.trust_store.supervisors[key].name
            yield _tag("p", f"{name} signed with the key ", _tag("code", fingerprint(key)))


def _kind(rack: RackSummary) -> str:
    return " · ".join(filter(None, (rack.type, wave_name(rack.wave))))


def _steps(rack: RackSummary) -> str:
    return f"{rack.passed} of {rack.total} steps" if rack.run else "Not begun"


def _parts(progress: RackProgress) -> Iterator[str]:
    for one in progress.history.replacements.all:
        change = f"{one.old or 'not recorded'} → {one.new or 'not recorded'}" if one.old or one.new else ""
        yield f"Replaced {one.title}: {'. '.join(filter(None, (change, one.reason)))}"


def _lines(progress: RackProgress, cables: list[BuiltCable], devices: list[BuiltDevice]) -> Iterator[str]:
    """What the search finds a rack by, in words that are shown for a match."""
    for device in devices:
        unit = device.unit and f"unit {device.unit}"
        about = unit, device.model, device.serial, in_words(device.fields)
        yield ", ".join(filter(None, (f"Device {device.name}", *about)))
    for one in cables:
        ends, fields = " to ".join(map(str, one.cable.new_ends)), in_words(progress.plan.fields_of(one.cable))
        yield ", ".join(filter(None, (f"Cable {one.cable.label}".strip(), ends, one.result, fields)))
    yield from _parts(progress)
    yield from (f"Punch item {item}" for item in progress.history.punch.items)


def _files(progress: RackProgress, folder: str, names: list[str]) -> Iterator[_Html]:
    """The rack's files other than its PDFs, with the evidence in a list for each step."""
    groups: dict[str, list[str]] = {}
    loose = []
    for name in names:
        if found := re.fullmatch(r"(evidence/[^/]+/)(.+)", name):
            groups.setdefault(found[1], []).append(found[2])
        else:
            loose.append(_link(f"{folder}/{name}", name))
    lists = []
    for place, own in groups.items():
        step, base = place.split("/")[1], f"{folder}/{place}"
        title = (
            progress.procedure.steps[step].title if step in progress.procedure.steps else step.capitalize()
        )
        if len(names) <= _MOST_LINKS:
            links = _tag("ul", (_tag("li", _link(base + name, name)) for name in own))
        else:
            by_item: dict[str, list[str]] = {}
            for item, slash, name in (name.rpartition("/") for name in own):
                by_item.setdefault(item + slash, []).append(name)
            # In single quotes, so that the many double ones need no escaping.
            data = escape(json.dumps(list(by_item.items()), separators=(",", ":")), quote=False)
            data, fallback = data.replace("'", "&#39;"), _tag("li", _link(base, "Open the folder"))
            links = _Html(f"<ul data-folder=\"{escape(base)}\" data-files='{data}'>{fallback}</ul>")
        lists.append(_tag("details", _tag("summary", title, _tag("small", counted(len(own), "file"))), links))
    yield from _section("Evidence", lists)
    yield from _section("Other files", loose)


def _pack_files(names: Sequence[str]) -> Iterator[_Html]:
    plain = {name: re.sub(r"PRACTICE-|-\d+(?=\.csv$)", "", name) for name in names}
    order = {name: at for at, name in enumerate(_ABOUT)}
    for name in sorted(names, key=lambda name: order.get(plain[name], len(order))):
        yield _tag("li", _link(name, name), _tag("small", _ABOUT.get(plain[name], "")))
