"""Turns records into state: who is trusted, and how far each rack has got."""
