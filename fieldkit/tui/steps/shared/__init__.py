"""Panels that several kinds of step use."""
