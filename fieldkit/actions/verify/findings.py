"""The result of `fieldkit verify`, and checks of trusted fingerprints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.trust import TrustStore
from fieldkit.rules.records.signing import fingerprint


@dataclass
class Findings:
    subject: str  # what was checked, such as "Sign-off of rack A01, revision 2"
    checked: list[str] = field(default_factory=list)  # each thing that was proved
    problems: list[str] = field(default_factory=list)  # any of these fails the check
    warnings: list[str] = field(default_factory=list)  # stale passes, older rules, or files a place lacks
    notes: list[str] = field(default_factory=list)  # what the check does not prove
    facts: dict[str, object] = field(default_factory=dict)  # for scripts

    @property
    def ok(self) -> bool:
        return not self.problems


def check_fingerprints(trust: Iterable[str]) -> None:
    """Refuse any fingerprint that is incomplete, since a part of one proves nothing."""
    for typed in trust:
        digits = _digits_of(typed)
        if len(digits) != 32 or digits.strip("0123456789ABCDEF"):
            raise BadInput(f"{typed!r} is not a whole fingerprint. Give all eight groups of four characters.")


def trusted(public: str, trust: Iterable[str]) -> bool:
    return among(fingerprint(public), trust)


def among(shown: str, trust: Iterable[str]) -> bool:
    return _digits_of(shown) in map(_digits_of, trust)


def _digits_of(typed: str) -> str:
    """Normalise a fingerprint's letter case and separators."""
    return "".join(filter(str.isalnum, typed)).upper()


def check_founder(findings: Findings, trust_store: TrustStore, trust: Sequence[str]) -> None:
    founding = trust_store.founding
    key = founding.data["supervisor"]
    findings.facts |= {"project": founding.project, "founder": fingerprint(key)}
    founder = f"{founding.person}, key {fingerprint(key)}"
    if not trust:
        findings.notes.append(
            f"Founded by {founder}. Give --trust with a fingerprint that you know to prove it."
        )
    elif trusted(key, trust):
        findings.checked.append(f"Founded by {founder}, which you trust.")
    else:
        findings.problems.append(f"Founded by {founder}, which is not a key that you trust.")
