"""Gathers extra evidence for a script. A module has `gather` for answers, or `from_script` for files."""
