"""The demo, and a crew that works it unattended."""
