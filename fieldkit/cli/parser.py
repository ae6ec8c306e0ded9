"""Finds a command's module by its name, and parses its arguments."""

import io
import sys
from contextlib import redirect_stdout

from cyclopts import App, CycloptsError, Group, Parameter

from fieldkit import __version__
from fieldkit.cli import console, streams, wildcards
from fieldkit.common.errors import BadInput
from fieldkit.common.registry import module_in, names_in

_COMMANDS = "fieldkit.cli.commands"
_HELP = """Procedures, measurements, labels and sign-offs for moving liquid-cooled GPU racks.

With no command, fieldkit opens the app. Every command takes --data DIR (or FIELDKIT_DATA) for the
project's folder, and --json to print one JSON value.

Exit status: 0 done or pass, 1 fail or refused, 2 bad usage or input, 3 inconclusive.
"""
_AFAR = "Whatever needs a supervisor takes --request, which gives a code for one who is elsewhere."
# The help's headings. A command that is not named here is listed last.
_HEADINGS = {
    "Start here": "demo init join status doctor",
    "Before the move": "import rack type procedure project preflight labels plan",
    "At the rack": "step scan leak punch replace note photos void transit shift find",
    "Instruments and evidence": "instrument acceptance read check collect cabling trays",
    "Crews and sync": "sync invite crew board waiting recover",
    "The supervisor's decisions": "waive run requests approve redeem",
    "Handover": "sign report countersign attest daily export letterhead verify verifier",
}
_GROUPS = {
    name: group
    for at, (heading, names) in enumerate(_HEADINGS.items())
    for group in [Group(heading, sort_key=at)]
    for name in names.split()
}
_OTHER = Group("Other", sort_key=len(_HEADINGS))


def command_names() -> list[str]:
    return names_in(_COMMANDS)


def parser(only: str | None = None) -> App:
    app = App(
        name="fieldkit",
        help=_HELP,
        help_format="markdown",
        help_epilogue=_AFAR,
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    app["--help"].group = app["--version"].group = _OTHER
    for name in command_names():
        if only in (None, name):
            app.command(module_in(_COMMANDS, name).command, name=name)
            app[name].group = _GROUPS.get(name, _OTHER)
    return app


def dispatch(arguments: list[str]) -> int:
    named = arguments[0] if arguments[0] in command_names() else None
    app = parser("" if arguments == ["--version"] else named)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        cause = " ".join(str(error).split())
        raise BadInput(f"{cause} See `fieldkit {f'{named} ' if named else ''}--help`.") from None
    if isinstance(getattr(command, "__self__", None), App) and not streams.is_terminal(sys.stdout):
        # The parser's own --help and --version would fail on a closed pipe.
        with redirect_stdout(io.StringIO()) as printed:
            command(*bound.args, **bound.kwargs)
        console.write(printed.getvalue())
        return 0
    wildcards.expand(bound)
    status = command(*bound.args, **bound.kwargs)
    return status if isinstance(status, int) else 0
