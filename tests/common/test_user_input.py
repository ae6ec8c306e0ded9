import pytest

from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.answers import asked, cleaned
from tests.support import add_rack


def test_a_statement_takes_a_word_and_never_a_count(project):
    progress = project.progress(add_rack(project))
    step = next(
        step
        for step in progress.procedure.steps.values()
        if step.fields and all(field.type == "yes" for field in step.fields)
    )
    names = [field.name for field in asked(step, progress.plan, {})]

    def read(typed):
        return set(cleaned(step, progress.plan, dict.fromkeys(names, typed)).values())

    assert (read("TRUE"), read("n")) == ({"yes"}, {"no"})
    with pytest.raises(BadInput, match="yes, no"):
        read("1")
