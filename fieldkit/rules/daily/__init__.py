"""What a daily report says."""
