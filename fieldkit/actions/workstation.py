"""An open project together with this laptop's instruments and running tests."""

from functools import cached_property
from typing import TYPE_CHECKING

from fieldkit.actions.project.project import Project

if TYPE_CHECKING:
    from fieldkit.actions.instruments.manager import InstrumentManager
    from fieldkit.actions.telemetry.check import AskLogin
    from fieldkit.actions.telemetry.racks import Racks
    from fieldkit.actions.work.timed_tests import TimedTests


class Workstation(Project):
    """The project as the app and commands open it. Its parts load on first use, for a fast start-up."""

    ask_login: "AskLogin | None" = None  # how a command asks for a BMC's login

    @cached_property
    def instruments(self) -> "InstrumentManager":
        from fieldkit.actions.instruments.manager import InstrumentManager

        return InstrumentManager(self.folder, self.clock, practice=self.practice)

    @cached_property
    def timed_tests(self) -> "TimedTests":
        from fieldkit.actions.work.timed_tests import TimedTests

        return TimedTests(self, self.instruments)

    @cached_property
    def bmcs(self) -> "Racks":
        from fieldkit.actions.telemetry.racks import Racks

        return Racks(self)

    def close(self) -> None:
        if "bmcs" in vars(self):
            self.bmcs.close()
        if "timed_tests" in vars(self):
            self.timed_tests.close()
        if "instruments" in vars(self):
            self.instruments.close()
        super().close()
