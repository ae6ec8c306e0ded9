"""What several kinds of step use to gather evidence."""
