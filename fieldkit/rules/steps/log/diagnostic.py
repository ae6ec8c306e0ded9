"""DCGM's diagnostic: every test that it ran, on every GPU."""

import re

from fieldkit.common.text import counted
from fieldkit.rules.steps.log.gpus import check_count, unread
from fieldkit.rules.steps.log.outputs import Output
from fieldkit.rules.steps.log.requirements import LogFindings, LogRequirements, named

_STRESSES = re.compile(r"targeted.(stress|power|perf)|sm.(stress|perf)|^diagnostic", re.IGNORECASE)
_REQUIRED = re.compile(rf"{_STRESSES.pattern}|^(gpu )?memory$|^pcie", re.IGNORECASE)


def check_diagnostic(report: LogFindings, output: Output, spec: LogRequirements) -> None:
    """Judge one run of dcgmi diag."""
    tests = output["tests"]
    if output["error"]:
        report.fails.append(
            f'dcgmi diag could not run: "{output["error"]}". Put that right and run it again.'
        )
    report.doubts += unread([output])
    if not tests and (output["error"] or "unread" in output or not output["complete"]):
        return
    detailed = {(test["name"], test["result"]) for test in tests if test["gpus"]}
    for test in tests:
        if not test["gpus"] and (test["name"], test["result"]) in detailed:
            continue
        where = f" on {named('GPU', test['gpus'])}" if test["gpus"] else ""
        said = f" {test['message'].rstrip('.')}." if test["message"] else ""
        if test["result"] == "Fail":
            setup = (
                " That is set-up, not hardware: run nvidia-smi -pm 1."
                if "persistence" in test["name"].lower()
                else ""
            )
            report.fails.append(f"dcgmi diag: {test['name']} failed{where}.{said}{setup}")
        elif test["result"] == "Warn" or (test["result"] == "Pass" and said):
            report.warnings.append(f"dcgmi diag: {test['name']} has a warning{where}.{said}")
        elif test["result"] != "Pass" and _REQUIRED.search(test["name"]):
            report.doubts.append(f"dcgmi diag did not run {test['name']}{where}. Enable it and run it again.")
    if not any(_STRESSES.search(test["name"]) for test in tests):
        report.doubts.append("dcgmi diag ran no stress test. Run dcgmi diag -r 3.")
    if output["gpus"]:
        check_count(report, output, spec)
    else:
        report.warnings.append(
            "This dcgmi diag does not list its GPUs, so it cannot show that all were tested."
        )
    names = {test["name"] for test in tests}
    passed = names - {test["name"] for test in tests if test["result"] != "Pass"}
    report.summary.append(f"dcgmi diag passed {len(passed)} of {counted(len(names), 'test')}")
