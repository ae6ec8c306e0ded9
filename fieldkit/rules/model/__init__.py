"""The domain model: plans, procedures, steps, attempts and verdicts."""
