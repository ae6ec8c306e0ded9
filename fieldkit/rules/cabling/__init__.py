"""Compares the links in a dump of the fabric with the planned cables."""
