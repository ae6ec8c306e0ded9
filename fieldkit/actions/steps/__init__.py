"""Gathers the evidence for each kind of step. A kind has one module here, under its own name."""
