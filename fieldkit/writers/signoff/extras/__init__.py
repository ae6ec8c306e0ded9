"""Sections for extra evidence. Each module has `draw(pdf, data)`."""
