"""The practice project, and the autopilot that runs it unattended."""
