"""Connecting to instruments, and the register of their calibrations."""
