"""The parts that pages and panels are drawn from. None of them reads a `str` as markup."""
