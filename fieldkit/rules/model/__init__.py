"""The things that the rules talk about: plans, procedures, steps, attempts and verdicts."""
