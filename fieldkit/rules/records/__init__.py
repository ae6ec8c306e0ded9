"""Signed records, their IDs, and the graph of their parents."""
