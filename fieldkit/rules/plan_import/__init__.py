"""Changing the plans of many racks at once, from files or by hand, and checking them as a whole."""
