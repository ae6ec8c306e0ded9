"""Recording attempts, corrections, runs and signatures. Blocks are enforced here."""
