"""Commands: parse, call an action, print."""

import sys
from collections.abc import Sequence

from fieldkit.cli import console
from fieldkit.rules.errors import FieldkitError


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 done or pass, 1 fail or refused, 2 bad usage or input, 3 inconclusive."""
    try:
        rest = console.begin(sys.argv[1:] if arguments is None else arguments)
        if not rest:
            # The app opens without the parser, which would double the wait for its first frame.
            return console.run_app(console.options.folder)
        from fieldkit.cli.parser import dispatch

        return dispatch(rest)
    except FieldkitError as error:
        console.complain(str(error))
        return error.exit_status
    except BrokenPipeError:
        console.drop_output()
        return 0
    except KeyboardInterrupt:
        console.complain("Stopped. What was already recorded is kept.")
        return 130
    except Exception as error:
        from fieldkit.actions.mishaps import explain

        console.complain(explain(console.options.folder, error))
        return 2
