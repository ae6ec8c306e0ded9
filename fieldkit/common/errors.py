"""Errors that are shown to the user. Each message names the cause and the fix."""


class FieldkitError(Exception):
    """Base class of errors that are shown without a traceback."""

    exit_status = 2


class Refused(FieldkitError):
    """A rule forbids this."""

    exit_status = 1


class NeedsSupervisor(Refused):
    """The same action is allowed with a supervisor's key."""


class Requested(Exception):
    """An action was not done, and became a request to a supervisor instead. It is no error."""


class BadInput(FieldkitError):
    """A file or a typed value cannot be used."""


class InstrumentFault(FieldkitError):
    """An instrument or its port gave no usable reading."""


class NotSaved(FieldkitError):
    """A write failed, and nothing of it was kept."""


class Damaged(FieldkitError):
    """The project's database cannot be read."""
