"""A question about a table's columns."""

from fieldkit.readers.column_choices import Choice, Question
from fieldkit.tui.framework.prompts import Asking


async def ask_about(app: Asking, question: Question) -> Choice:
    options = [(answers, label) for label, answers in question.options]
    chosen: Choice = await app.pick("A column is in doubt", options, question.text)
    return chosen
