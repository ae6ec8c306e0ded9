"""What `fieldkit verify` found, whatever it was given."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fieldkit.rules.keys import fingerprint


@dataclass
class Findings:
    subject: str  # what was checked, such as "Sign-off of rack A01, revision 2"
    checked: list[str] = field(default_factory=list)  # each thing that was proved
    problems: list[str] = field(default_factory=list)  # any of these fails the check
    notes: list[str] = field(default_factory=list)  # what the check does not prove
    facts: dict[str, object] = field(default_factory=dict)  # for scripts

    @property
    def ok(self) -> bool:
        return not self.problems


def trusted(public: str, trust: Iterable[str]) -> bool:
    """A part of a fingerprint proves nothing."""
    return digits_of(fingerprint(public)) in map(digits_of, trust)


def digits_of(typed: str) -> str:
    """A fingerprint, whatever its letter case and separators."""
    return "".join(filter(str.isalnum, typed)).upper()
