"""Judges a loss tester's file without a project."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted, some
from fieldkit.common.units import quantity
from fieldkit.common.user_input import only
from fieldkit.files import read_limited
from fieldkit.readers.column_choices import among
from fieldkit.readers.fibre_tables import MAX_RESULTS_BYTES, read_results
from fieldkit.readers.fibre_tables.columns import CHOICES
from fieldkit.readers.fibre_tables.mapping import load_choices, save_choice
from fieldkit.readers.fibre_tables.result import DECLARED, Result
from fieldkit.readers.pxm import is_json, read_pxm
from fieldkit.readers.sor import is_sor
from fieldkit.rules.model.limits import Limits
from fieldkit.rules.model.plan import polarity_in
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.plan_import.cabling import MOST_FIBRES
from fieldkit.rules.plan_import.columns import value_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.connectors import LinkLayout
from fieldkit.rules.steps.fibre.limits import FibreLimits
from fieldkit.rules.steps.fibre.loss import BY_BUDGET, judge_fibres, verdict_on
from fieldkit.rules.steps.fibre.shots import length_in
from fieldkit.rules.steps.fibre.trace import in_thousandths, thousandths

_OF_THE_PLAN = ("budget_db", "polarity", "length_m", "wavelength_nm", "fibres", "unused")
_MPO = 12
_MIDDLE = (5, 6, 7, 8)  # of an MPO-12, which four-lane optics leave dark


def check_loss(
    path: Path, settings: Mapping[str, str], folder: Path | None = None, *, save: bool = False
) -> Judgement:
    """Judge each cable in a file. `folder` is the data folder, where choices of column are kept."""
    only(settings, (*_OF_THE_PLAN, *DECLARED, "item", *CHOICES), "A loss test")
    choice, content = among(settings, (*CHOICES, *DECLARED)), read_limited(path, MAX_RESULTS_BYTES)
    facts: dict[str, Any] = {}
    layout = ""
    if is_sor(content):
        raise BadInput(f"{path.name} is an OTDR trace. Use `fieldkit check sor`.")
    if is_json(content, path.name):
        test = read_pxm(content, path.name, choice)
        results, layout = test.results, test.layout
        facts["instrument"] = {"model": test.model, "serial": results[0].serial}
    else:
        results = read_results(content, path.name, choice, load_choices(folder) if folder else {}, alone=True)
    cables = _by_cable(results, settings.get("item", ""))
    found = {name: _judge(own, _limits(own, layout, settings)) for name, own in cables.items()}
    if save and folder:
        save_choice(folder, {one.header for one in results}, choice)
    facts["fibres"] = [_reading(one) for own in cables.values() for one in own]
    return _combined(found, facts)


def _by_cable(results: Sequence[Result], wanted: str) -> dict[str, list[Result]]:
    cables: dict[str, list[Result]] = {}
    names: dict[str, str] = {}
    for one in results:
        if not one.link:
            raise BadInput(f"{one.where} gives a pair's loss, not a whole link's. Give it to the otdr step.")
        if one.fibre > MOST_FIBRES:
            raise BadInput(f"{one.where}: a cable has at most {MOST_FIBRES} fibres. Correct the number.")
        name = f"{one.rack} {one.trunk}".strip()
        if fold(wanted) in ("", fold(name), fold(one.trunk)):
            cables.setdefault(names.setdefault(fold(name), name), []).append(one)
    if not cables:
        known = some(dict.fromkeys(repr(one.trunk) for one in results))
        raise BadInput(f"The file has no cable {wanted!r}. Name one of {known}.")
    return cables


def _limits(results: Sequence[Result], layout: str, settings: Mapping[str, str]) -> FibreLimits:
    """The limits from the settings. What they leave out of the plan is taken from the file."""
    given, numbers = among(settings, _OF_THE_PLAN), {one.fibre for one in results}
    if "polarity" in given and not polarity_in(given["polarity"]):
        raise BadInput(f"polarity is {given['polarity']!r}. Use A, B or C.")
    count = max(*numbers, len(layout), _MPO if max(numbers) > _MIDDLE[-1] else 0)
    unused = tuple(at for at, used in enumerate(layout, 1) if used == "0" and at not in numbers)
    if "fibres" in given:
        count = value_of("fibres", given["fibres"])
        if max(numbers) > count:
            raise BadInput(f"fibres is {count}, and the file has a fibre {max(numbers)}. Correct one.")
    elif not layout and numbers == set(range(1, _MPO + 1)) - set(_MIDDLE):
        unused = _MIDDLE
    wavelengths = tuple(sorted({one.nm or 0 for one in results}))
    if "wavelength_nm" in given:
        wavelengths = value_of("wavelengths_nm", given["wavelength_nm"])
    budget = _budget(given["budget_db"]) if "budget_db" in given else None
    return FibreLimits(
        in_thousandths(Limits().connector_db),
        LinkLayout(None, length_in(settings, "length_m") or None),
        wavelengths,
        budget,
        count,
        value_of("unused", given["unused"]) if "unused" in given else unused,
        polarity_in(given.get("polarity", "")),
        by_budget=True,
        ways_on="Give the link's budget as budget_db=",
    )


def _budget(text: str) -> int:
    if not 0 < (budget := quantity(text, "dB")) <= 100:
        raise BadInput(f"budget_db is {text}. Give a loss in dB above 0, at most 100.")
    return in_thousandths(budget)


def _judge(results: Sequence[Result], limits: FibreLimits) -> Judgement:
    nm = limits.wavelengths[0] if len(limits.wavelengths) == 1 else 0
    judgement = verdict_on(limits, judge_fibres(limits, [one.shot(nm) for one in results]))
    links = [one.link for one in results if one.link]
    facts = {
        **judgement.facts,
        "used": len(limits.used),
        "budget_db": _in_db(limits.budget),
        "reference": max(link.reference for link in links) or None,
        "polarity": links[0].polarity or None,
    }
    by_budget = judgement.passed and facts["method"] == BY_BUDGET
    notes = ["It is within its budget. The pairs were not measured one by one."] * by_budget
    return replace(judgement, facts=facts, reasons=(*judgement.reasons, *notes))


def _in_db(loss: int | None) -> Decimal | None:
    return None if loss is None else thousandths(loss)


def _reading(result: Result) -> dict[str, Any]:
    return {
        "cable": result.trunk,
        "fibre": result.fibre,
        "wavelength_nm": result.nm,
        "loss_db": _in_db(result.link.loss if result.link else None),
        "length_m": _in_db(result.stated.length or None),
    }


def _combined(found: Mapping[str, Judgement], facts: Mapping[str, Any]) -> Judgement:
    verdict = Verdict.worst(one.verdict for one in found.values())
    # The cable to sum it up: the lossiest of those that decide the verdict.
    name, worst = max(
        found.items(), key=lambda pair: (pair[1].verdict is verdict, pair[1].facts.get("worst_link_db", -100))
    )
    kept = ("method", "worst_link_db", "worst_link_fibre", "budget_db", "reference", "polarity")
    scope = counted(worst.facts["used"], "fibre") if len(found) == 1 else counted(len(found), "cable")
    summary = ", ".join(filter(None, (scope, name, worst.facts.get("summary"))))
    ordered = sorted(found.items(), key=lambda pair: pair[1].verdict is not verdict)
    return Judgement(
        verdict,
        tuple(f"{cable}: {why}" if len(found) > 1 else why for cable, one in ordered for why in one.reasons),
        {
            **facts,
            **{key: worst.facts.get(key) for key in kept},
            "cables": [{"cable": cable, "verdict": one.verdict} for cable, one in found.items()],
            "summary": summary,
        },
        verdict is Verdict.PASS and any(one.marginal for one in found.values()),
    )
