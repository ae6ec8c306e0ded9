"""Readers of users' files: plans, traces and logs."""
