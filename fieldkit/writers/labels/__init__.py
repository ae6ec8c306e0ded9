"""Labels: what they say, where it goes on the stock, and how it reaches a printer."""
