"""Traces, tables and live captures, on their way to an attempt for each trunk."""
