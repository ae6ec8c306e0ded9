"""Commands: parse, call an action, print."""
