"""What the log formats share."""
