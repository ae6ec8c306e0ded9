"""Helpers that know nothing of racks: errors, numbers, units, text and the clock."""
