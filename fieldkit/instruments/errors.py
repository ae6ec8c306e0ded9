"""Errors that instruments raise."""

from fieldkit.common.errors import InstrumentFault
from fieldkit.rules.model.readings import Cause, Fault


class NoReading(InstrumentFault):
    """The instrument gave no reading, for the given cause."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause

    @property
    def fault(self) -> Fault:
        return Fault(self.cause, str(self))


class Faulty(NoReading):
    """The instrument answered with a fault."""

    def __init__(self, message: str) -> None:
        super().__init__(Cause.INSTRUMENT, message)
