"""Approval from afar: a request, its approval on the supervisor's laptop, and its redemption."""
