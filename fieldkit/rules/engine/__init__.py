"""Turns records into state: who is trusted, and the progress of each rack."""
