"""Code that several kinds of step use."""
