"""The parts of a commissioning step: reading logs, and what earlier attempts say of the nodes."""
