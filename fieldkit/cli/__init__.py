"""The command line. Each command parses its arguments, calls an action and prints the result."""

import atexit
import gc
import sys
from collections.abc import Sequence

from fieldkit.actions.verify.crash_log import explain, overheard
from fieldkit.cli import console
from fieldkit.common.errors import FieldkitError, Requested


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for done or pass, 1 fail or refused, 2 bad input, 3 inconclusive."""
    unseen: list[BaseException] = []
    try:
        with overheard(unseen.append):
            status = _run(sys.argv[1:] if arguments is None else arguments)
    except Exception as error:
        unseen.append(error)
        status = 2
    for mishap in unseen:
        console.complain(explain(console.options.folder, mishap))
    return status or (2 if unseen else 0)


def _run(arguments: Sequence[str]) -> int:
    try:
        rest = console.begin(arguments)
        if not rest:
            # The app opens without the parser, which would double the wait for its first frame.
            return console.run_app(console.options.folder)
        # Commands read records by the thousand, and sweeping those for garbage took a quarter of their time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)  # nor is anything gained by a last sweep
        from fieldkit.cli.parser import dispatch

        status = dispatch(rest)
        if console.options.request:
            console.tell("That needed no supervisor, so no request was made.")
        return status
    except Requested:
        return 0
    except FieldkitError as error:
        console.complain(str(error))
        return error.exit_status
    except KeyboardInterrupt:
        console.complain("Stopped. What was already recorded is kept.")
        return 130
