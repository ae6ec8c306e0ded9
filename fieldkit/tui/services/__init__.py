"""Work that runs behind every screen. Each module has `start(app)`, and may have `stop` and `at_risk`."""
