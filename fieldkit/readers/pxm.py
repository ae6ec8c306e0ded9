"""Reads a result of EXFO's PXM, a power meter for MPO: JSON, saved as .opm or exported from Exchange."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from fieldkit.common.dates import unix_time
from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.readers.column_choices import Choice
from fieldkit.readers.fibre_tables.result import Result, declare
from fieldkit.readers.remarks import Says, says
from fieldkit.rules.model.plan import polarity_in
from fieldkit.rules.plan_import.cabling import MOST_FIBRES
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.fibre.shots import Stated, WholeLink
from fieldkit.rules.steps.fibre.trace import in_thousandths
from fieldkit.rules.steps.fibre.whole_link import reference_in

MAX_PXM_BYTES = 2 * MB  # a real one is under 50 kB

# The keys seen in real files, at the three levels that hold results.
_OF_THE_RESULT = {
    "Schema", "Id", "Status", "Measurements", "ThresholdSet", "Connectors", "LinkDefinition",
    "ApplicableNetworkingStds",
}  # fmt: skip
_OF_A_FIBRE = {"Name", "Type", "Wavelength", "Reference", "Readings", "FiberLength", "Status"}
_OF_A_READING = {"Validity", "Value", "Formatted", "Unit", "Status"}
_VERDICT = re.compile(r"(?i)(?:status|verdict)$")
_NO_FAULT = ("pass", "unknown", "")  # "Unknown" is what it writes where no limit was set
_STARTS_LIKE_JSON = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*\{[\s\0]*"')


class NotPxm(BadInput):
    """The file is JSON, but no result of a PXM."""


@dataclass(frozen=True)
class PxmResult:
    """One test of one trunk."""

    name: str
    identifiers: list[tuple[str, str]]  # names and values of the user's choosing
    model: str
    layout: str  # a character for each fibre, 1 where the meter was set to test it
    results: list[Result]
    mark: str  # the same however the test was exported


def is_json(content: bytes, name: str) -> bool:
    return name.lower().endswith((".json", ".opm")) or bool(_STARTS_LIKE_JSON.match(content))


def read_pxm(content: bytes, name: str, choice: Choice | None = None) -> PxmResult:
    """Read every reading. `choice` may declare the reference, and `ignore` keys that are not known."""
    if len(content) > MAX_PXM_BYTES:
        raise BadInput(f"{name} is larger than the limit of {MAX_PXM_BYTES // MB} MB. Export one result.")
    try:
        document = json.loads(decode(content, name).text, parse_float=Decimal, object_pairs_hook=_once_each)
    except (ValueError, RecursionError, ArithmeticError) as error:
        raise BadInput(
            f"{name} is not whole JSON ({str(error)[:80]}). Copy it again, or export it from EXFO Exchange."
        ) from None
    test = _at(document, "brief") or document
    if not isinstance(_at(test, "Measurement", "OpmResultData"), dict):
        raise NotPxm(f"{name} is JSON, but no result of an EXFO PXM. Export a table of its losses.")
    try:
        return _read(document, test, name, choice or {})
    except (TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise BadInput(f"{name} is not a usable PXM result: {str(error)[:120]}. Export it again.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any, *keys: str) -> str:
    found = _at(value, *keys)
    return (
        "" if found is None else " ".join(re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", str(found)).split())[:200]
    )


def _number(value: Any, most: int) -> Decimal | None:
    return Decimal(value) if type(value) in (int, Decimal) and abs(value) <= most else None


def _read(document: dict[str, Any], test: dict[str, Any], name: str, choice: Choice) -> PxmResult:
    data = test["Measurement"]["OpmResultData"]
    ignored = {fold(key) for key in choice.get("ignore", "").split(",")}
    expected, actual = (
        _text(data, "Connectors", side, "PolarityType") for side in ("ExpectedConnectors", "ActualConnectors")
    )
    entries = data.get("Measurements") or ()
    results = [one for entry in entries for one in _readings(entry, name, polarity_in(actual), ignored)]
    if not results:
        raise ValueError("it holds no readings")

    fail, doubt = _reported(document, skip=entries)
    crossed = bool(polarity_in(expected) and polarity_in(actual)) and expected != actual
    if crossed:
        cause = f"polarity {polarity_in(actual)} where it expected {polarity_in(expected)}"
        fail, doubt = (
            fail and cause,
            doubt or f"the meter found {cause}. Check the trunk and the meter's setup",
        )
    elif any(one.stated.fail for one in results):
        fail = ""  # those fibres explain it
    if (schema := _text(data, "Schema")) and not schema.startswith("OPM-R-2."):
        doubt = doubt or f"its schema {schema!r} is not known. Export a table of its losses"
    doubt = doubt or _unknown(data, _OF_THE_RESULT, ignored)
    trunk, when = _text(test, "MeasurementName"), _text(test, "TestDateTime")
    for one in results:
        one.trunk, one.serial = trunk, _text(test, "Hardware", "UnitA", "SerialNumber")
        one.taken, one.doubt = unix_time(when) or 0, doubt
        one.stated = replace(one.stated, fail=one.stated.fail or fail)
    samples = [(one.fibre, one.nm, one.link and one.link.loss) for one in results]
    declare(results, choice)
    connectors = _at(data, "Connectors", "ExpectedConnectors", "Connectors") or ()
    return PxmResult(
        trunk,
        [(_text(one, "Name"), _text(one, "Value")) for one in test.get("Identifiers") or ()],
        _text(test, "Hardware", "UnitA", "ModelName"),
        "".join(row for one in connectors[:1] for row in one.get("RowLayouts") or ())[:MOST_FIBRES],
        results,
        hashlib.sha256(repr((_text(test, "MeasurementId"), when, samples)).encode()).hexdigest()[:16],
    )


def _readings(entry: dict[str, Any], name: str, polarity: str, ignored: set[str]) -> Iterator[Result]:
    fibre, metres = _text(entry, "Name"), _number(_at(entry, "Wavelength", "Value"), 1)
    if not re.fullmatch("[0-9]{1,3}", fibre) or not 1 <= int(fibre) <= MOST_FIBRES:
        raise ValueError(f"{fibre[:20]!r} is not a fibre's number")
    if not 600 <= (nm := round((metres or 0) * 10**9)) <= 1700:
        raise ValueError(f"fibre {fibre} has no wavelength in metres")
    length = _number(_at(entry, "FiberLength", "LengthInfo", "Length"), 500_000)
    readings = entry.get("Readings") or [{}]
    for reading in readings:
        loss = _number(reading.get("Value"), 200)
        fail, error = _reported([reading, entry], skip=readings)
        invalid = _invalid(entry, reading, loss)
        unknown = _unknown(entry, _OF_A_FIBRE, ignored) or _unknown(reading, _OF_A_READING, ignored)
        reference = reference_in(_text(entry, "Reference", "Method"))
        yield Result(
            *(name, "", "", int(fibre), nm, "A", ""),
            link=WholeLink(None if loss is None else in_thousandths(loss), reference, polarity),
            stated=Stated(fail=fail, length=0 if length is None else max(in_thousandths(length), 1)),
            error=invalid or error or unknown,
            valid=not invalid,
        )


def _invalid(entry: dict[str, Any], reading: dict[str, Any], loss: Decimal | None) -> str:
    for holder, key, wanted in (
        (reading, "Validity", "valid"),
        (reading, "Unit", "db"),
        (entry, "Type", "loss"),
    ):
        if reading and fold(found := _text(holder, key)) != wanted:
            return f"the reading's {key} is {repr(found[:40]) if found else 'not given'}. Retest it"
    return "the meter gives no loss. Retest it" if loss is None else ""


def _verdicts(value: Any, skip: object) -> Iterator[tuple[str, str]]:
    """Every status and verdict at any depth, with its key, other than those within `skip`."""
    inner = value.items() if isinstance(value, dict) else (("", one) for one in value)
    for key, one in inner:
        if isinstance(one, dict | list):
            yield from () if one is skip else _verdicts(one, skip)
        elif _VERDICT.search(key):
            yield key[:40], _text(one)[:40]


def _reported(value: Any, skip: object) -> tuple[str, str]:
    """The meter's own fail, and a doubt for any other status that is not plainly harmless."""
    found = [(key, text) for key, text in _verdicts(value, skip) if fold(text) not in _NO_FAULT]
    fails = [f"{text!r} under {key!r}" for key, text in found if says(text) is Says.FAIL]
    others = [f"the meter reads {text!r} under {key!r}" for key, text in found if says(text) is not Says.FAIL]
    return next(iter(fails), ""), f"{others[0]}. Retest it" if others else ""


def _unknown(value: Mapping[str, Any], known: set[str], ignored: set[str]) -> str:
    for key, one in value.items():
        if key in known or one in (None, "", [], {}):
            continue
        cause = f"{key[:40]!r} ({_text(one)[:30]}) is not understood"
        if says(f"{key}: {one}"):
            return f"{cause}, and reports trouble. Retest it"
        if fold(key) not in ignored:
            return f'{cause}. If it has no bearing on the test, add "ignore={_text(key)[:40]}"'
    return ""
