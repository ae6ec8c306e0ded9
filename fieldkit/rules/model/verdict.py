"""Verdicts, and the judgement that carries one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """Combine verdicts: any fail is a fail, and an empty list is inconclusive."""
        found = set(verdicts)
        if cls.FAIL in found:
            return cls.FAIL
        return cls.PASS if found == {cls.PASS} else cls.INCONCLUSIVE


@dataclass(frozen=True)
class Judgement:
    """The result of a check: its verdict, reasons and computed facts."""

    verdict: Verdict
    reasons: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    marginal: bool = False

    @classmethod
    def of(
        cls,
        *,
        fails: Iterable[str] = (),
        doubts: Iterable[str] = (),
        notes: Iterable[str] = (),
        facts: Mapping[str, Any] | None = None,
        marginal: bool = False,
    ) -> "Judgement":
        """Fail on any fail, else inconclusive on any doubt, else pass. Notes do not affect the verdict."""
        fails, doubts = tuple(fails), tuple(doubts)
        verdict = Verdict.FAIL if fails else Verdict.INCONCLUSIVE if doubts else Verdict.PASS
        return cls(verdict, (*fails, *doubts, *notes), facts or {}, marginal and verdict is Verdict.PASS)

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    def doubted(self, doubts: Sequence[str]) -> "Judgement":
        """Add doubts, which turn a pass into inconclusive."""
        if not doubts:
            return self
        verdict = Verdict.worst((self.verdict, Verdict.INCONCLUSIVE))
        reasons = (*self.reasons, *doubts) if verdict is Verdict.FAIL else (*doubts, *self.reasons)
        return Judgement(verdict, reasons, self.facts)
