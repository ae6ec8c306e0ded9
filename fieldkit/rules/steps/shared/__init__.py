"""Checks that several kinds of step use."""
