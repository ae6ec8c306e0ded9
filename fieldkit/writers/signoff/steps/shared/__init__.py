"""What the sections of several kinds of step use."""
