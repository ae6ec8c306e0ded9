"""Which trunk and fibre a trace belongs to, from the IDs inside it and from its file's name."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import Cable, End, RackPlan
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.trace import Trace

_WORD = re.compile(r"[0-9]+|[^\W\d_]+")
_FIBRE = r"(?:fib(?:re|er)?|fo|f|core|lane|strand)"
_STARTS_FIBRE = re.compile(rf"{_FIBRE}\d")
_NAMED_FIBRE = re.compile(rf"(?<![^\W\d_]){_FIBRE}[\W_]*0*([0-9]{{1,3}})(?![0-9])")
_NUMBER = re.compile(r"(?<![0-9])0*([1-9][0-9]{0,2})(?![0-9])")
_TO = r"[\W_]*+(?:2|to)?[\W_]*+"
_FROM_A = re.compile(rf"(?<![^\W\d_])a{_TO}b(?![^\W_])")
_FROM_B = re.compile(rf"(?<![^\W\d_])(?:b{_TO}a|eo|reverse)(?![^\W_])")
_DATE_OR_COPY = re.compile(r"(?:19|20)\d\d-\d\d-\d\d(?:[t _]\d\d[-.]\d\d(?:[-.]\d\d)?)?|\(\d+\)")
_MOST_WORDS = 40

_Key = tuple[str, ...]


class FibreAddress(NamedTuple):
    """The trunk, fibre and end that a trace belongs to."""

    trunk: str
    fibre: int
    end: str


def end_in(text: str) -> str:
    """The end that a direction such as "BA", "B to A" or "reverse" starts from."""
    return "B" if _FROM_B.search(fold(text)) else "A"


def fibre_in(text: str, nm: int = 0) -> int | None:
    """The number after a word such as "fibre" or "F", or else the only number that could be a fibre's."""
    text = _FROM_A.sub(" ", _FROM_B.sub(" ", _DATE_OR_COPY.sub(" ", fold(text))))
    numbers = {int(found) for found in _NAMED_FIBRE.findall(text) or _NUMBER.findall(text)} - {nm, 0}
    return numbers.pop() if len(numbers) == 1 else None


def _key(text: str) -> _Key:
    """Normalise a name, so that T3, t-03 and T_003 are equal."""
    return tuple(word.lstrip("0") for word in _WORD.findall(fold(text)))


class TrunkNames:
    """Finds a rack's trunks in file names and trace IDs."""

    def __init__(self, plan: RackPlan, racks: Iterable[str] = ()) -> None:
        """`racks` are the project's rack names, by which another rack's traces are told apart."""
        self.plan = plan
        own = _key(plan.name)
        self._trunks: dict[_Key, set[str]] = {}
        for trunk in plan.trunks.values():
            keys = {_key(trunk.id), _key(trunk.name)}
            keys |= {_key(str(end)) for end in _ends(trunk) if end.port}
            keys |= {key[len(own) :] for key in keys if key[: len(own)] == own and len(key) > len(own) + 1}
            for key in keys - {()}:
                self._trunks.setdefault(key, set()).add(trunk.id)
        self._sizes = sorted({len(key) for key in self._trunks}, reverse=True)
        self._others = {key: name for name in racks if (key := _key(name)) and key != own}
        self._own = own

    def trunk_in(self, text: str) -> tuple[str | None, str]:
        """The trunk that a text names, and the rest of the text. The longest name wins."""
        text = fold(text)
        words = list(_WORD.finditer(text))[:_MOST_WORDS]
        keys = [word[0].lstrip("0") for word in words]
        for size in self._sizes:
            for at in range(len(words) - size + 1):
                found = self._trunks.get(tuple(keys[at : at + size]))
                if not found:
                    continue
                before, after = text[: words[at].start()], text[words[at + size - 1].end() :]
                runs_on = before[-1:].isalnum() or (after[:1].isalnum() and not _STARTS_FIBRE.match(after))
                if runs_on or (at and size == 1 and words[at][0].isdigit()):
                    continue
                if len(found) > 1:
                    raise BadInput(f"{text!r} fits {len(found)} trunks. Give each trunk a label of its own")
                (trunk,) = found
                # A permanent ID can spell another rack's name by chance.
                by_id = tuple(keys[at : at + size]) == _key(trunk)
                self._refuse_other_rack(before if by_id else text.removesuffix(after))
                return trunk, after
        self._refuse_other_rack(text)
        return None, text

    def _refuse_other_rack(self, text: str) -> None:
        key = _key(text)[:_MOST_WORDS]
        parts = {key[start:stop] for stop in range(len(key) + 1) for start in range(stop)}
        # A bare number or "F1" is far more likely a fibre than a rack.
        named = [p for p in parts & self._others.keys() if not re.fullmatch(rf"{_FIBRE}?\d*", "".join(p))]
        if named and self._own not in parts:
            raise BadInput(f"it is named for rack {self._others[min(named)]}, not {self.plan.name}")

    def place(self, path: str, trace: Trace, item: str | None = None) -> FibreAddress:
        """Work out a trace's address, or raise BadInput. `item` is the trunk if it names none."""
        *folders, stem = re.sub(r"\.sor$", "", path, flags=re.IGNORECASE).split("/")
        named, rest = self.trunk_in(stem)
        for folder in reversed(folders):
            found = self.trunk_in(folder)[0]
            named = named or found
        inside, fibre_id = self.trunk_in(trace.fibre_id) if not trace.fibre_id.isdigit() else (None, "")
        if cable := self.trunk_in(trace.cable_id)[0]:
            inside, fibre_id = cable, fibre_id if inside == cable else trace.fibre_id
        if named and inside and named != inside:
            raise BadInput(f"it is named for {self._name(named)} but says {self._name(inside)} inside")
        trunk = named or inside or item
        if trunk is None:
            raise BadInput(f"neither its name nor its cable ID is a trunk of {self.plan.name}")

        nm = trace.wavelength_nm
        by_name, by_id = fibre_in(rest, nm), fibre_in(fibre_id or trace.fibre_id, nm)
        # With no trunk in the name, its number may be only the OTDR's running count of files.
        if by_name and by_id and by_name != by_id and (named or not inside):
            raise BadInput(f"it is named for fibre {by_name} but says fibre {by_id} inside")
        fibre = self.checked(trunk, by_id or by_name)
        from_b = trace.trace_type == "RT" or _from_b(self.plan.trunks[trunk], trace.locations)
        return FibreAddress(trunk, fibre, "B" if from_b else end_in(" / ".join((*folders[-2:], rest))))

    def trunk_of_test(
        self, path: str, name: str, identifiers: Sequence[tuple[str, str]], item: str | None = None
    ) -> str:
        """Work out the trunk of a loss tester's result, or raise BadInput. `item` is for one with none."""

        def values(pattern: str) -> list[str]:
            return [value for key, value in identifiers if re.search(pattern, fold(key))]

        self._refuse_other_rack(" ".join(values("rack")))
        *folders, stem = path.rsplit(".", 1)[0].split("/")
        texts = (name, *values("cable|trunk|link|label"), stem, *folders)
        found = list(dict.fromkeys(trunk for text in texts if (trunk := self.trunk_in(text)[0])))
        if len(found) > 1:
            raise BadInput(f"it names both {self._name(found[0])} and {self._name(found[1])}")
        if trunk := next(iter(found), item):
            return trunk
        raise BadInput(f"neither its name nor {name[:60]!r} inside it is a trunk of {self.plan.name}")

    def checked(self, trunk: str, fibre: int | None) -> int:
        count = self.plan.trunks[trunk].fibres
        if fibre is None:
            raise BadInput(f"it does not say which fibre of {self._name(trunk)} it is")
        if fibre > count:
            raise BadInput(f"it says fibre {fibre}, and {self._name(trunk)} has {count}")
        return fibre

    def _name(self, trunk: str) -> str:
        return self.plan.item_name(trunk)


def _ends(trunk: Cable) -> list[End]:
    return [end for end in (trunk.a, trunk.b, trunk.new_a, trunk.new_b) if end]


def _from_b(trunk: Cable, locations: Sequence[str]) -> bool:
    def names(*ends: End | None) -> set[_Key]:
        return {_key(text) for end in ends if end for text in (end.rack, end.device, str(end))}

    a, b = names(trunk.a, trunk.new_a) | {("a",)}, names(trunk.b, trunk.new_b) | {("b",)}
    return _key(locations[0]) in b - a - {()} and _key(locations[1]) not in b - a - {()}
