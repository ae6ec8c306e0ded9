"""Writes reports/simulated.json again: python -m tests.acceptance.simulated."""

import tempfile
from pathlib import Path

from fieldkit.actions.acceptance import instrument, printer, report, scanner
from fieldkit.actions.acceptance.comparing import compared
from fieldkit.actions.instruments.manager import InstrumentManager
from fieldkit.common.clock import Clock
from tests.writers.zebra_mock import mock_zebra

if __name__ == "__main__":
    checks = []
    with tempfile.TemporaryDirectory() as folder, mock_zebra() as zebra:
        manager = InstrumentManager(Path(folder), Clock(60), practice=True)
        for setup in map(manager.setup, ("gauge-1", "level-1", "thermometer-1", "otdr-1")):
            with instrument.practising(manager, setup) as shown:
                check = instrument.take_readings(manager, setup)
            checks.append(compared(check, instrument.practice_display(check, shown)))
        manager.close()
        checks.append(scanner.check_scanner(scanner.ON_SCREEN))
        checks.append(printer.judge_label(printer.print_test(zebra.address), scanner.ON_LABEL, "yes"))
    checks = [check.model_copy(update={"simulated": True}) for check in checks]
    report.write_report(Path(__file__).with_name("reports") / "simulated.json", report.report_of(checks, ()))
