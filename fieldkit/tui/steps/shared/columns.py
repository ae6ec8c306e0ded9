"""A question about a table's columns."""

from fieldkit.readers.column_choices import Choice, Question
from fieldkit.tui.shell import Shell


async def ask_about(app: Shell, question: Question) -> Choice:
    """Ask what a doubtful column holds."""
    options = [(answers, label) for label, answers in question.options]
    chosen: Choice = await app.pick("A column is in doubt", options, question.text)
    return chosen
