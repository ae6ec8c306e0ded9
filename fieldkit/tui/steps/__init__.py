"""One module for each kind of step, found by its name, with a `PANEL`."""
