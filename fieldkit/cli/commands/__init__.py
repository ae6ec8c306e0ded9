"""One module for each command. Its `command` is a function or a cyclopts App."""
