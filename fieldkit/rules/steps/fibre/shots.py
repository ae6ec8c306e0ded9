"""A trunk's readings: one shot for each fibre, wavelength and end. Lengths are in mm, losses in 0.001 dB."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain, repeat, starmap
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.rules.steps.fibre.trace import Checksum, Trace, TraceEvent, in_thousandths

MAX_PAIRS = 32

Slot = tuple[int, int, str]

_DERIVED = {"DT": "a difference between two traces", "RF": "a reference trace"}


@dataclass(frozen=True)
class Stated:
    """What a table gives besides the pairs' losses. Each is empty or 0 where it gives none."""

    fail: str = ""  # the cell with its own FAIL
    step: int = 0  # the resolution of its losses
    total: int = 0  # end to end
    length: int = 0
    ignored: int = 0  # the most in a column that was ignored by choice, and could be a loss
    note: str = ""  # which columns a person chose

    def joined(self, other: "Stated") -> "Stated":
        """Merge two rows of one fibre."""
        return Stated(*map(max, vars(self).values(), vars(other).values()))


NOTHING_STATED = Stated()


@dataclass(frozen=True)
class WholeLink:
    """A loss tester's reading of one fibre from end to end."""

    loss: int | None
    reference: str = ""  # such as "1-cord". This and the polarity are empty where not known
    polarity: str = ""


@dataclass(unsafe_hash=True)  # never changed, but a frozen one is three times slower to make
class Shot:
    """One trace or one row of results, reduced to what the verdict needs."""

    fibre: int
    nm: int
    end: str = "A"  # the trunk's end that the OTDR stood at
    events: tuple[TraceEvent, ...] | None = None
    losses: tuple[int | None, ...] | None = None  # for each pair, where there is no trace
    launch: int | None = None  # the cords as declared
    receive: int | None = None
    offset: int = 0  # the launch cord as the OTDR was told of it
    pulse: int = 0  # ns
    index: int = 0  # the group index in hundred-thousandths
    serial: str = ""  # the OTDR's
    file: int | None = None  # its index among the attempt's files
    mark: str = ""  # the measurement's fingerprint
    flaw: str = ""  # why it cannot count, whatever it shows
    taken: int = field(default=0, compare=False)  # in Unix seconds by the OTDR's clock, if it gave them
    stated: Stated = NOTHING_STATED
    link: WholeLink | None = None  # in place of events or losses

    @property
    def slot(self) -> Slot:
        return self.fibre, self.nm, self.end

    @classmethod
    def of(cls, trace: Trace, fibre: int = 1, end: str = "A") -> "Shot":
        flaw = ""
        if trace.checksum is Checksum.BROKEN:
            flaw = "the file was damaged or changed after the OTDR saved it. Copy it again, or retest"
        elif trace.trace_type in _DERIVED:
            flaw = f"the file is {_DERIVED[trace.trace_type]}. Give the measurement itself"
        return cls(
            fibre,
            trace.wavelength_nm,
            end,
            tuple(event._replace(code=event.code[:2]) for event in trace.events or ()),
            offset=trace.offset_mm,
            pulse=trace.pulse_ns,
            index=int(trace.group_index.scaleb(5)),
            serial=trace.serial,
            mark=trace.fingerprint,
            flaw=flaw,
            taken=trace.acquired_unix,
        )


@dataclass(frozen=True)
class Cords:
    """The test cords' lengths in mm. One that is not given is found from the trace and the plan."""

    launch: int | None = None
    receive: int | None = None

    @classmethod
    def typed(cls, settings: Mapping[str, str]) -> "Cords":
        return cls(length_in(settings, "launch_m"), length_in(settings, "receive_m"))

    def on(self, shot: Shot) -> Shot:
        return shot if shot.events is None else replace(shot, launch=self.launch, receive=self.receive)


def length_in(settings: Mapping[str, str], name: str) -> int | None:
    """Parse a setting in metres into mm. None if it is not given."""
    if not settings.get(name, "").strip():
        return None
    length = number(settings[name].strip().removesuffix("m"))
    if not 0 <= length <= 500_000:
        raise BadInput(f"{name} is {settings[name]}. Give a length in metres, or 0 for none.")
    return in_thousandths(length)


def loss_in(text: str, decimal_comma: bool | None = None) -> int:
    """Parse a loss in dB into 0.001 dB."""
    loss = number(text.lower().removesuffix("db"), decimal_comma=decimal_comma)
    if not -3 <= loss <= 60:
        raise BadInput(f"{text!r} is not a connector's loss in dB. Write it like 0.35.")
    return in_thousandths(loss)


def link_loss_in(text: str, decimal_comma: bool | None = None) -> int:
    """Parse a whole link's loss in dB into 0.001 dB. A bad reference can make it far below zero."""
    loss = number(text.lower().removesuffix("db"), decimal_comma=decimal_comma)
    if abs(loss) > 100:
        raise BadInput(f"{text!r} is not a link's loss in dB. Write it like 0.85.")
    return in_thousandths(loss)


def mostly_negative(losses: Iterable[int | None]) -> bool:
    """Whether losses seem to be written with a minus sign, which would pass them as gainers."""
    return sum(1 if loss < 0 else -1 for loss in losses if loss) > 0


_DEFAULTS = {one.name: one.default for one in fields(Shot)}
_SHARED = ("nm", "end", "launch", "receive", "offset", "pulse", "index", "serial")
_TYPES = dict.fromkeys(("end", "serial", "mark", "flaw"), str) | dict.fromkeys(
    ("fibre", "nm", "launch", "receive", "offset", "pulse", "index", "file", "taken"), int
)


def to_readings(shots: Sequence[Shot]) -> dict[str, Any]:
    """Convert shots to stored readings. Shared values are written once, to save space."""
    rows = [{name: value for name, value in vars(shot).items() if value != _DEFAULTS[name]} for shot in shots]
    # These go beside the shots, since release 0.1 refuses a key that it does not know within one.
    beside = {
        "taken": [row.pop("taken", 0) for row in rows],
        "stated": [{n: v for n, v in vars(row.pop("stated", NOTHING_STATED)).items() if v} for row in rows],
        "links": [vars(row.pop("link")) if "link" in row else {} for row in rows],
    }
    first = rows[0] if rows else {}
    setup = {n: first[n] for n in _SHARED if n in first and all(row.get(n) == first[n] for row in rows)}
    readings = {"setup": setup, "shots": [{n: v for n, v in row.items() if n not in setup} for row in rows]}
    return readings | {name: values for name, values in beside.items() if any(values)}


def shots_in(readings: Mapping[str, Any]) -> list[Shot]:
    """Read shots back from stored readings."""
    try:
        rows = zip(readings.get("shots", ()), chain(readings.get("taken", ()), repeat(0)), strict=False)
        shots = [_shot({**readings.get("setup", {}), **row, "taken": taken}) for row, taken in rows]
        if "stated" in readings:
            shots = list(starmap(_with_stated, zip(shots, readings["stated"], strict=True)))
        if "links" in readings:
            shots = list(starmap(_with_link, zip(shots, readings["links"], strict=True)))
        return shots
    except (TypeError, ValueError, AttributeError) as error:
        raise BadInput(f"These fibre readings are not usable ({error}). Test the trunk again.") from error


def _with_stated(shot: Shot, data: Mapping[str, Any]) -> Shot:
    stated = Stated(**data)
    if any(type(value) is not type(getattr(NOTHING_STATED, name)) for name, value in data.items()):
        raise ValueError("a value has the wrong form")
    return replace(shot, stated=stated)


def _with_link(shot: Shot, data: Mapping[str, Any]) -> Shot:
    if not data:
        return shot
    link = WholeLink(**data)
    sound = (link.loss is None or type(link.loss) is int) and type(link.reference) is type(
        link.polarity
    ) is str
    if not sound or shot.events is not None or shot.losses is not None:
        raise ValueError("a value has the wrong form")
    return replace(shot, link=link)


def _shot(row: dict[str, Any]) -> Shot:
    events, losses = row.pop("events", None), row.pop("losses", None)
    sound = list(map(type, row.values())) == list(map(_TYPES.get, row))
    if events is not None:
        events = tuple(starmap(TraceEvent, events))
        for at_mm, loss, reflectance, code, slope in events:
            sound &= type(at_mm) is type(loss) is type(reflectance) is type(slope) is int
            sound &= type(code) is str and len(code) > 1
    if losses is not None:
        losses = tuple(losses)
        sound &= all(loss is None or type(loss) is int for loss in losses)
    if not sound or row.get("end", "A") not in ("A", "B"):
        raise ValueError("a value has the wrong form")
    return Shot(**row, events=events, losses=losses)
