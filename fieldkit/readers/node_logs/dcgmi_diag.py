"""`dcgmi diag`, as a table or JSON. "Successfully ran diagnostic" heads failing results too."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.values import first

_RESULT = re.compile(
    r"(?:GPU ?(\d{1,3}): )?(Pass|Fail|Warn|Skip|Not Run)(?: - (?:All|GPUs?: ([\d, ]{0,200})))?"
)
_ROW = re.compile(r"^\|([^|\n]{0,80})\|([^|\n]{0,200})\|?$", re.MULTILINE)
_ROOT = re.compile(r'"DCGM (?:GPU )?Diagnostic"')
_HEADING = r"^\| ?Diagnostic +\| ?Result"


def read(section: Section) -> Iterator[Output]:
    if _ROOT.search(section.text):
        yield _json(section.text)
        return
    tables = [block for _, block in section.blocks(_HEADING)]
    for table in tables:
        yield _table(table, headed=True)
    if not tables and any(_RESULT.fullmatch(right.strip()) for _, right in _ROW.findall(section.text)):
        yield _table(section.text, headed=False)


def _output(
    tests: list[dict[str, Any]], count: int | None, *, complete: bool, error: str | None = None
) -> Output:
    listed = {gpu for test in tests for gpu in test["gpus"]}
    gpus = [{"index": index} for index in (range(count) if count else sorted(listed))]
    return {"format": "dcgmi-diag", "complete": complete, "tests": tests, "gpus": gpus, "error": error}


def _table(text: str, *, headed: bool) -> Output:
    tests: list[dict[str, Any]] = []
    name = label = devices = ""
    start = 0
    for left, right in _ROW.findall(text):
        label = left.strip() or label
        if label.startswith(("Warning", "Error")):
            # A message wraps in mid-word, and follows all the result rows of its test.
            worst = [
                test for test in tests[start : start + 64] if test["result"] in ("Fail", "Warn")
            ] or tests[-1:]
            for test in worst:
                piece = right[1:46] if len(right) > 46 else right.strip()
                test["message"] = (test["message"] + (" " if left.strip() else "") + piece)[:300]
        elif label == "GPU Device IDs Detected":
            devices += right
        elif found := _RESULT.fullmatch(right.strip()):
            if left.strip():
                name, start = label, len(tests)
            gpus = [int(gpu) for gpu in re.findall(r"\d{1,3}", found[1] or found[3] or "")]
            tests.append({"name": name, "result": found[2], "gpus": gpus, "message": ""})
    for test in tests:
        test["message"] = " ".join(test["message"].split())
    closed = headed and bool(re.search(r"^\+-{5,100}\+-{5,200}\+$", text, re.MULTILINE))
    count = len(re.findall(r"[0-9a-f]{4}", devices.replace(" ", ""))) or None
    return _output(tests, count, complete=closed)


def _json(text: str) -> Output:
    tests: list[dict[str, Any]] = []
    error = first(r'"runtime_error" ?: ?"([^"]{0,200})', text)
    try:
        document, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        root = document.get("DCGM Diagnostic") or document["DCGM GPU Diagnostic"]
        for test in (test for category in root.get("test_categories", ()) for test in category["tests"]):
            for result in (*test.get("results", ()), *filter(None, [test.get("test_summary")])):
                gpus = next((result[key] for key in ("entity_id", "gpu_id", "gpu_ids") if key in result), "")
                warnings = result.get("warnings", ())
                notes = [warnings] if isinstance(warnings, str) else warnings
                tests.append(
                    {
                        "name": str(test["name"])[:60],
                        "result": str(result["status"]).strip().title()[:20],
                        "gpus": [int(gpu) for gpu in re.findall(r"\d{1,3}", str(gpus))],
                        "message": " ".join(str(n["warning"] if isinstance(n, dict) else n) for n in notes)[
                            :300
                        ],
                    }
                )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return _output(tests, None, complete=False, error=error)
    return _output(tests, None, complete=True, error=error)


READER = LogReader(read, [LogFormat("dcgmi-diag", "dcgmi diag", {"diagnostic"})], ["dcgmi"])
