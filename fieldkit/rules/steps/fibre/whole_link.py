"""Judges a loss tester's reading, which is of a whole link and never of one pair. Losses are in 0.001 dB."""

import re
from dataclasses import dataclass

from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.connectors import Link
from fieldkit.rules.steps.fibre.limits import FibreLimits
from fieldkit.rules.steps.fibre.shots import Shot
from fieldkit.rules.steps.fibre.trace import decibels, metres

ONE_CORD = "1-cord"  # the only reference that leaves both end pairs in the measurement
REFERENCES = (ONE_CORD, "2-cord", "3-cord")
POLARITIES = ("A", "B", "C")

_GAIN = -100  # a cable cannot amplify, so a reading below this shows a bad reference
_CORDS = re.compile(r"(?<![a-z0-9.])(?:(1|one|single)|(2|two)|(3|three))[\W_]*(?:cord|jumper)")


def reference_in(text: str) -> str:
    """The reference in a text such as "3-Cord" or "one jumper", or empty. Of several, the most cords."""
    return max((REFERENCES[(found.lastindex or 1) - 1] for found in _CORDS.finditer(fold(text))), default="")


def shows_gain(loss: int | None) -> bool:
    return loss is not None and loss < _GAIN


@dataclass(frozen=True)
class LinkFindings:
    """What one reading shows. `link` has what is true of its wavelength only."""

    link: Link
    fails: list[str]
    doubts: list[str]


def judge_whole_link(shot: Shot, limits: FibreLimits) -> LinkFindings:
    assert shot.link
    found = LinkFindings(Link(shot.nm), [], [])
    _check_polarity(found, shot.link.polarity, limits)
    _check_length(found, shot.stated.length, limits)
    if shot.link.loss is None:
        found.doubts.extend([] if shot.flaw else ["the tester gives no loss. Retest it"])
        return found
    link = found.link
    link.whole = loss = max(shot.link.loss, shot.stated.total) if shot.stated.total else shot.link.loss
    proves_pairs = shot.link.reference == ONE_CORD and loss <= limits.limit
    link.by_budget = not proves_pairs and limits.by_budget and limits.budget is not None
    bounds = [*([limits.limit] if proves_pairs else []), *([] if limits.budget is None else [limits.budget])]
    link.bound = min(bounds, default=None)
    if limits.budget is not None and loss > limits.budget:
        link.fails.append(f"the link loses {decibels(loss)} dB, over its budget of {decibels(limits.budget)}")
    elif shows_gain(shot.link.loss):
        found.doubts.append(
            f"a reading under {decibels(_GAIN)} dB shows a bad reference. Set the reference again, and "
            "retest every fibre"
        )
    elif not proves_pairs and not link.by_budget:
        found.doubts.append(f"{_why_no_proof(shot.link.reference, limits)}. {limits.ways_on}")
    elif link.bound is not None:
        link.within = True
        _check_table(found, shot, loss, link.bound)
    return found


def _why_no_proof(reference: str, limits: FibreLimits) -> str:
    if reference == ONE_CORD:
        return f"a whole link over {decibels(limits.limit)} dB cannot prove each pair"
    if reference:
        return f"a {reference} reference cannot prove each pair"
    return f"a whole link proves each pair only on one cord (reference={ONE_CORD}), and none is stated"


def _check_polarity(found: LinkFindings, polarity: str, limits: FibreLimits) -> None:
    if limits.polarity not in POLARITIES or polarity == limits.polarity:
        return
    if polarity:
        found.fails.append(f"the polarity is {polarity}, and must be {limits.polarity}")
    else:
        found.doubts.append(
            f"the polarity must be {limits.polarity}, and the result gives none. "
            "Give the one that the tester showed, as found_polarity="
        )


def _check_length(found: LinkFindings, length: int, limits: FibreLimits) -> None:
    planned = limits.layout.length
    if planned and length and abs(length - planned) > limits.length_tolerance:
        found.doubts.append(
            f"the tester gives its length as {metres(length)} m, and the plan as {metres(planned)} m. "
            "Check that it is the right trunk, or correct the plan"
        )


def _check_table(found: LinkFindings, shot: Shot, loss: int, bound: int) -> None:
    """Doubt a reading that is within `bound` if the rest of its table could put it over."""
    stated = shot.stated
    if stated.ignored > bound:
        found.doubts.append(
            f"a column that was ignored could be a loss of {decibels(stated.ignored)} dB, over the limit of "
            f"{decibels(bound)}. Clean it and retest, or export the losses alone"
        )
    found.link.coarse = 4 * stated.step > bound
    if found.link.coarse and loss + stated.step > bound:
        found.doubts.append(
            f"the table's losses move in steps of {decibels(stated.step)} dB, which could hide one over "
            "the limit. Export them to 0.01 dB"
        )
