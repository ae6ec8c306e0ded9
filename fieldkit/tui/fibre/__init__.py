"""The parts and pages of the fibre panel."""
