"""Commissioning checks, over the facts that the log readers give."""
