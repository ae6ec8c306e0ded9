"""Gathers extra evidence for a script. Each module has `gather(project, rack, step, answers)`."""
