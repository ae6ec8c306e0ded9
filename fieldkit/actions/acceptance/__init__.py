"""The acceptance check: instruments, the scanner and the printer against what a person sees."""
