"""Writes labels, reports and the as-built pack's files."""

import warnings

# pyHanko imports DSA, which nothing here uses. The warning would land in a user's terminal.
warnings.filterwarnings("ignore", message="DSA is deprecated")
