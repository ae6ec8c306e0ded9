"""Readings in, a judgement out."""
