"""Files in: plans, traces and logs."""
