"""`dcgmi diag`, as tables or JSON: one output for each run. "Successfully ran" heads failing results too."""

import json
import re
from collections.abc import Container, Iterator, Mapping
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.gpu_health import MOST_UNREAD, bears_on_health, is_benign, unread
from fieldkit.readers.node_logs.shared.values import first

_STATUSES = ("Pass", "Fail", "Warn", "Skip", "Not Run")
_ENTITIES = r"(?i:GPU|CPU|(?:NV)?Switch|Link|ConnectX)"
_ENTITY_ROW = re.compile(r"[A-Za-z_-]{2,12}\d{1,5}: \w{1,20}(?: Run)?")
_RESULT = re.compile(
    rf"(?:(?P<kind>{_ENTITIES}) ?(?P<id>\d{{1,5}}): )?(?P<status>{'|'.join(_STATUSES)})"
    r"(?: - (?:All|GPUs?: (?P<gpus>[\d, ]{0,200})))?"
)
_ROW = re.compile(r"^\|([^|\n]{0,80})\|([^|\n]{0,200})\|?$", re.MULTILINE)
_BORDER = re.compile(r"^\+-{5,100}\+-{5,200}\+$", re.MULTILINE)
_END = re.compile(r"\n\+-{5,100}\+-{5,200}\+(?!\n\|)")
_HEADING = r"\| ?Diagnostic +\| ?Result"
# A table's top border goes with it, or it would seem to close a cut-off table above.
_TABLE_START = rf"^(?:\+-{{5,100}}\+-{{5,200}}\+\n)?{_HEADING}"
_NOT_A_TEST = re.compile(r"[-=]|Diagnostic$|.*(Version|Detected)")
_BEGUN = "Successfully ran diagnostic"
_ITERATION = re.compile(r"^Running iteration (\d{1,6}) of (\d{1,6})\.\.\.$", re.MULTILINE)
_STOPPED = r"^(Error: (?:Unable to complete diagnostic|Diagnostic (?:can|could)).{0,160})"
_ABORTED = r"^(Aborting the iterative runs of the diagnostic.{0,150})"

_ROOTS = ("DCGM Diagnostic", "DCGM GPU Diagnostic")
_ROOT = re.compile(r'"DCGM (?:GPU )?Diagnostic"')
_BRACE = re.compile(r"\{")
_OPENING = re.compile(r"(?<![^\s}\[,])\{")
_NAME_OR_FAIL = re.compile(r'"name" ?: ?"([^"]{1,60})"|"status" ?: ?"(?i:fail)"')
_MOST_BROKEN = 50  # documents; each costs a pass over the text

_Test = dict[str, Any]


def read(section: Section) -> Iterator[Output]:
    runs = [*_tables(section), *(_documents(section.text) if _ROOT.search(section.text) else ())]
    yield from runs
    yield from _stopped(section, runs)


def _output(
    tests: list[_Test],
    count: int | None = None,
    *,
    complete: bool,
    error: str | None = None,
    strange: list[str] | None = None,
    of_node: Container[str] = (),
) -> Output:
    """One run. The tests in `of_node` name a GPU only to blame it, so they do not count the GPUs."""
    per_gpu = [test for test in tests if test["gpus"] and test["name"] not in of_node]
    listed = {gpu for test in per_gpu for gpu in test["gpus"]}
    indexes = range(count) if count else sorted(listed)
    if complete and listed.issubset(indexes):
        covered: dict[str, set[int]] = {}
        for test in per_gpu:
            covered.setdefault(test["name"], set()).update(test["gpus"])
        for name, gpus in covered.items():
            if missing := [index for index in indexes if index not in gpus]:
                tests.append({"name": name, "result": "Not Run", "gpus": missing, "message": ""})
    output = {
        "format": "dcgmi-diag",
        "complete": complete,
        "tests": tests,
        "gpus": [{"index": index} for index in indexes],
        "error": error,
    }
    return output | {"unread": list(dict.fromkeys(strange))[:MOST_UNREAD]} if strange else output


def _test(name: str, status: str, kind: str, ids: str, message: str = "") -> _Test:
    """One result. A CPU's or switch's number goes in the name, so that no GPU is blamed."""
    if kind.upper() != "GPU":
        name, ids = f"{kind} {ids} {name}", ""
    gpus = [int(gpu) for gpu in re.findall(r"\d{1,3}", ids)]
    return {"name": name[:60], "result": status, "gpus": gpus, "message": message[:300]}


def _has_fail(runs: list[Output]) -> bool:
    return any(run["error"] or any(test["result"] == "Fail" for test in run["tests"]) for run in runs)


def _stopped(section: Section, runs: list[Output]) -> Iterator[Output]:
    """A run that printed an error in place of its table, or began and printed nothing."""
    text = section.text
    typed = re.search(r"\bdcgmi diag\b", section.command)
    if not (runs or typed or "iagnostic" in text):
        return
    error = first(r"^(Error: .{1,200})", text) if typed else None
    error = error or first(_STOPPED, text) or (None if _has_fail(runs) else first(_ABORTED, text))
    if error:
        yield _output([], complete=True, error=error)
    elif runs and (line := first(r"^(Error: .{1,100})", text)):
        yield _output([], complete=True, strange=[f'the line "{line}"'])
    iterations = _ITERATION.findall(text) if runs else []
    series = sum(at == "1" for at, _ in iterations)
    ended = len(re.findall(r"^(?:Passed all \d+ runs|Aborting the iterative runs)", text, re.MULTILINE))
    if not error and (series > ended or max(len(iterations), text.count(_BEGUN)) > len(runs)):
        yield _output([], complete=False)


def _tables(section: Section) -> Iterator[Output]:
    if "|" not in section.text:
        return
    blocks = list(section.blocks(_TABLE_START))
    above = section.text[: blocks[0][0].start()] if blocks else section.text
    if any(_RESULT.fullmatch(right.strip()) for _, right in _ROW.findall(above)):
        yield _table(above, headed=False)
    for _, block in blocks:
        yield _table(block, headed=True)


def _table(text: str, *, headed: bool) -> Output:
    tests: list[_Test] = []
    strange: list[str] = []
    name = label = devices = ""
    start = last = 0
    for row in _ROW.finditer(text):
        left, right, cell = row[1].strip(), row[2], row[2].strip()
        found = _RESULT.fullmatch(cell)
        # DCGM 4 prints a message under its own GPU, and then goes on with the next GPU.
        label = left or (name if _ENTITY_ROW.fullmatch(cell) or (found and found["kind"]) else label)
        if label.startswith(("Warning", "Error")):
            piece = right[1:46] if len(right) > 46 else cell  # a message wraps in mid-word
            for test in _concerned(tests[start : start + 64], label):
                test["message"] = (test["message"] + (" " if left else "") + piece)[:300]
        elif re.match(r"Info\b", label):
            pass
        elif label == "GPU Device IDs Detected":
            devices += right
        elif found:
            if left:
                name, start = label, len(tests)
            tests.append(
                _test(name, found["status"], found["kind"] or "GPU", found["id"] or found["gpus"] or "")
            )
        elif cell and not cell.startswith(("Code: (", "Result")) and not _NOT_A_TEST.match(label):
            strange.append(unread(label, cell))
        last = row.end()
        if tests and _END.match(text, row.end()):
            break  # what follows is another tool's
    for test in tests:
        test["message"] = " ".join(test["message"].split())
    closed = headed and bool(_BORDER.search(text, last))
    count = len(re.findall(r"[0-9a-f]{4}", devices.replace(" ", "").lower())) or None
    return _output(tests, count, complete=closed, strange=strange)


def _concerned(results: list[_Test], label: str) -> list[_Test]:
    """The results of one test that a message is about."""
    gpu = first(r"GPU ?(\d{1,3})", label)
    own = [test for test in results if gpu and test["gpus"] == [int(gpu)]]
    return own or [test for test in results if test["result"] in ("Fail", "Warn")] or results[-1:]


def _documents(text: str) -> Iterator[Output]:
    """Read every JSON document. One that breaks off counts too, with any fail that it shows."""
    at = broken = 0
    while broken < _MOST_BROKEN and (opening := _BRACE.match(text, at) or _OPENING.search(text, at)):
        start = opening.start()
        try:
            document, at = json.JSONDecoder().raw_decode(text, start)
            if _ROOT.search(text, start, at) or "Overall Result" in document:
                yield from _runs(document)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            broken += 1
            own = _ROOT.search(text, start)
            following = _ROOT.search(text, own.end()) if own else None
            at = max(start + 1, text.rfind("{", start, following.start())) if following else len(text)
            yield _broken(text[start:at])
    if not at:
        yield _broken(text)


def _broken(text: str) -> Output:
    name, failed = "a test", {}
    for found in _NAME_OR_FAIL.finditer(text):
        name = found[1] or name
        if not found[1]:
            failed[name] = _test(name, "Fail", "GPU", "")
    error = first(r'"runtime_error" ?: ?"([^"]{0,200})', text)
    return _output(list(failed.values()), complete=False, error=error)


def _runs(document: Mapping[str, Any]) -> list[Output]:
    """The runs in one document: one, or those of --iterations."""
    if any(root in document for root in _ROOTS):
        return [_run(document)]
    runs = [_run(one) if one else _output([], complete=False) for one in document["iterations"]]
    if (overall := document.get("Overall Result")) != "Pass" and not _has_fail(runs):
        error = str(document.get("Warning") or f"Overall Result: {overall}")[:200] if overall else None
        runs.append(_output([], complete=bool(overall), error=error))
    return runs or [_output([], complete=False)]


def _run(document: Mapping[str, Any]) -> Output:
    root = next((document[name] for name in _ROOTS if name in document), None)
    if root is None:
        return _output([], complete=False)
    tests: list[_Test] = []
    of_node = set()
    strange = [*_strange(document), *_strange(root)]
    for category in root.get("test_categories", ()):
        strange += _strange(category)
        for test in category["tests"]:
            name = str(test["name"])
            if category.get("category") == "Deployment" and "DCGM GPU Diagnostic" in document:
                of_node.add(name[:60])
            results = [*(test.get("results") or ()), *filter(None, [test.get("test_summary")])]
            strange += _strange(test)
            for result in results or [{"status": "Not Run"}]:
                tests.append(_result(name, result))
                strange += _strange(result)
                if not re.fullmatch(_ENTITIES, group := str(result.get("entity_group", "GPU"))):
                    strange.append(unread("entity_group", group))
                if tests[-1]["result"] not in _STATUSES:
                    strange.append(unread(name, tests[-1]["result"]))
    error = root.get("runtime_error") or document.get("runtime_error")
    return _output(
        tests, complete=True, error=str(error)[:200] if error else None, strange=strange, of_node=of_node
    )


def _result(name: str, result: Mapping[str, Any]) -> _Test:
    key = next((key for key in ("entity_id", "gpu_id", "gpu_ids", "cpu_id") if key in result), "")
    kind = str(result.get("entity_group", "CPU" if key == "cpu_id" else "GPU"))
    warnings = result.get("warnings") or result.get("warning") or []
    notes = (
        note.get("warning") or note.get("warnings") or note if isinstance(note, dict) else note
        for note in (warnings if isinstance(warnings, list) else [warnings])
    )
    status = str(result["status"]).strip().title().removesuffix(" - All")[:20]
    return _test(name, status, kind, str(result.get(key, "")), " ".join(map(str, notes)))


def _strange(part: Mapping[str, Any]) -> Iterator[str]:
    """The keys that speak of a fault and are not read."""
    for key, value in part.items():
        speaks = bears_on_health(key) or (re.search(r"warning|overall", key.lower()) and "status" not in part)
        if speaks and key != "runtime_error" and value and value != "Pass" and not is_benign(str(value)):
            yield unread(key, str(value))


READER = LogReader(read, [LogFormat("dcgmi-diag", "dcgmi diag", {"diagnostic"})], ["dcgmi"])
