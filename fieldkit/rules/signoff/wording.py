"""Puts the names that scripts use into the words that a customer reads.

Stored reasons never change, and those of every release name steps by ID and plan values by key.
"""

import re
from functools import lru_cache

from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.procedure import Procedure

# A name inside a longer one, such as that of a file or a host, is left alone.
_BEFORE, _AFTER = r"(?<![\w./\\-])", r"(?![\w/\\-]|\.\w)"
# An ID of one word, such as `level`, is also plain English. These are the places where it names a step.
_LEADS = r"(?:(?<=\bat )|(?<=\bfor )|(?<=\bresult of ))"
_ENDS = r"(?=[.,:]| on | that | again|$)"
_STARTS, _VERBS = r"(?:^|(?<=[.:] ))", r"(?= (?:failed|was|has|is|passed)\b)"


def uncapitalised(title: str) -> str:
    """A title as it reads inside a sentence. An acronym keeps its capitals."""
    return title if title[1:2].isupper() else title[:1].lower() + title[1:]


def step_title(procedure: Procedure, step_id: object) -> str:
    """The title of a step, or of one that this procedure lacks its ID in words. Empty for none."""
    step = procedure.steps.get(str(step_id))
    return step.title if step else str(step_id or "").replace("-", " ").capitalize()


def in_words(text: str, procedure: Procedure) -> str:
    """Replace step IDs and keys in a sentence of fieldkit's own. Never give it a user's text."""
    pattern, titles = _names(procedure)

    def title(found: re.Match[str]) -> str:
        if found["step"]:
            return f"“{procedure.steps[found['step']].title}”"
        words = uncapitalised(titles[found["key"]])
        return words[:1].upper() + words[1:] if found.start() == 0 else words

    # "never-exceed pressure (ceiling_bar)" and "volts (Voltage needed)" say it in words already.
    for name in (name for name in titles if "(" in text and name in text):
        key, words = re.escape(name), re.escape(titles[name])
        twice = rf"{words} \({key}\)|{_BEFORE}{key} \({words}\)"
        text = re.sub(twice, uncapitalised(titles[name]).replace("\\", r"\\"), text, flags=re.IGNORECASE)
    return pattern.sub(title, text)


@lru_cache(maxsize=16)
def _names(procedure: Procedure) -> tuple[re.Pattern[str], dict[str, str]]:
    titles = {field.name: field.title for step in procedure.steps.values() for field in step.fields}
    titles |= {name: figure.title for name, figure in FIGURES.items()}

    def any_of(names: list[str]) -> str:
        return f"(?:{'|'.join(map(re.escape, names)) or '(?!)'})"

    joined = any_of([name for name in procedure.steps if not name.isalpha()])
    word = any_of([name for name in procedure.steps if name.isalpha()])
    keys = any_of([name for name in titles if "_" in name])
    steps = f"{_BEFORE}{joined}{_AFTER}|{_LEADS}{word}{_AFTER}{_ENDS}|{_STARTS}{word}{_VERBS}"
    return re.compile(f"(?P<step>{steps})|{_BEFORE}(?P<key>{keys}){_AFTER}"), titles
