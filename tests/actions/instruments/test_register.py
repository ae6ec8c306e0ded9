from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.actions.instruments.register_text import enter_typed
from fieldkit.common.dates import parse_day
from fieldkit.common.errors import BadInput


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14",
        " 2026/3/14 ",
        "20260314",
        "14.03.2026",
        "3/14/2026",
        "14 Mar 2026",
        "March 14th, 2026",
        "14-MAR-2026",
    ],
)
def test_a_date_as_certificates_print_it(text):
    assert parse_day(text) == date(2026, 3, 14)


def test_a_date_that_could_be_two_days_is_refused():
    with pytest.raises(BadInput, match="2026-03-04 or 2026-04-03"):
        parse_day("03/04/2026")
    assert parse_day("04/04/2026") == date(2026, 4, 4)


@pytest.mark.parametrize("text", ["", "14.03.26", "2026-02-30", "2026-03", "soon"])
def test_what_is_no_date(text):
    with pytest.raises(BadInput, match="not a date"):
        parse_day(text)


@given(st.text("0123456789-/. mar²٣", max_size=14))
def test_no_text_crashes_the_date_reader(text):
    with suppress(BadInput):
        assert 1990 <= parse_day(text).year < 2200


def test_a_year_after_a_leap_day(project):
    assert enter_typed(project, "wrench", "W", "M", "4%", "2024-02-29").due == date(2025, 2, 28)
