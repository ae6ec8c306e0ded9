"""Formats attempts and plan values for the command line."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from fieldkit.common.text import utc
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.steps.shared.timed_samples import WINDOW, stored_number


def attempt_json(plan: RackPlan, attempt: Attempt) -> dict[str, Any]:
    """Format an attempt for --json."""
    return {
        "id": attempt.id,
        "step": attempt.step,
        "item": attempt.item and plan.item_name(attempt.item),
        "verdict": attempt.verdict,
        "waived": attempt.source == Source.WAIVER,
        "marginal": attempt.marginal,
        "source": attempt.source,
        "reasons": attempt.reasons,
        "note": attempt.note,
        "person": attempt.record.person,
        **({"began_by": attempt.began.person, "ended_by": attempt.record.person} if attempt.began else {}),
        "time": attempt.record.time,
        "void": attempt.void and attempt.void.data["reason"],
        **({WINDOW: _window_json(attempt.facts[WINDOW])} if WINDOW in attempt.facts else {}),
    }


def _window_json(window: Mapping[str, Any]) -> dict[str, Any]:
    """A record holds decimals as text, and JSON output as numbers."""
    return {key: stored_number(one) if key.endswith("seconds") else one for key, one in window.items()}


def attempt_line(plan: RackPlan, attempt: Attempt) -> str:
    """Format an attempt as text."""
    marks = {
        "marginal": attempt.marginal,
        "TYPED": attempt.source == Source.TYPED,
        "VOID": attempt.void,
    }
    word = "WAIVED" if attempt.source == Source.WAIVER else attempt.verdict.upper()
    verdict = " ".join((word, *(mark for mark, holds in marks.items() if holds)))
    item = plan.item_name(attempt.item)
    summary, reasons = attempt.facts.get("summary"), " ".join(attempt.reasons)
    said = (
        f"{summary}. {reasons}"
        if attempt.passed and summary and reasons
        else reasons or summary or attempt.note
    )
    stamp = f"{attempt.id[:8]}  {utc(attempt.record.when)}  {attempt.people}"
    return "  ".join(filter(None, (stamp, verdict, item, said)))


def figures_json(figures: Mapping[str, str]) -> dict[str, object]:
    """Format plan values for --json."""
    return {name: text if FIGURES[name].unit is None else Decimal(text) for name, text in figures.items()}
