"""Every acceptance report in reports/ is a test: its bytes go through today's driver over a real port."""

from pathlib import Path

import pytest

from fieldkit.actions.acceptance.replay import replay
from fieldkit.actions.acceptance.report import read_report
from fieldkit.instruments import drivers

REPORTS = {
    path.stem: read_report(path) for path in sorted(Path(__file__).with_name("reports").glob("*.json"))
}
CHECKS = {f"{name}-{check.name}": check for name, report in REPORTS.items() for check in report.checks}


@pytest.mark.parametrize("name", CHECKS)
def test_a_report_replays(name):
    assert replay(CHECKS[name]).problems == []


def test_a_driver_counts_as_tried_on_hardware_only_with_a_pass_from_a_real_instrument():
    passed = {check.driver for check in CHECKS.values() if check.verdict == "pass" and not check.simulated}
    assert {name for name in drivers.names() if drivers.driver_class(name).tried_on_hardware} <= passed
