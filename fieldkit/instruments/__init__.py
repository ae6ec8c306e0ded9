"""Serial transport, drivers and simulators."""
