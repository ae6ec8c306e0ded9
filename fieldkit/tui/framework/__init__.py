"""What the app adds to Textual. Each module says why Textual's own part does not serve.

The figures come from `python -m tests.benchmarks widgets`, with Textual 8.2 on two cores.
"""
