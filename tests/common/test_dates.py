from datetime import UTC, datetime

import pytest

from fieldkit.common.dates import parse_column, parse_time, unix_time
from fieldkit.common.errors import BadInput

TIME = datetime(2026, 3, 14, 13, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2026-03-14T14:05+01:00", "2026/03/14 13:05:00", "14.03.2026 13:05 UTC", "Mar 14, 2026 1:05 PM"]
)
def test_a_time_reads_the_same_typed_and_in_a_column(text):
    assert parse_time(text) == TIME
    assert parse_column([text]) == ([TIME.timestamp()], True)


@pytest.mark.parametrize(
    "text",
    [
        "2026/03/14 13:05:00.123",
        "2026-03-14 14:05:00 +0100",
        "Sat Mar 14 13:05:00 2026",
        "Sat Mar 14 01:05:00 PM CET 2026",
        "Sat 14 Mar 2026 01:05:00 PM UTC",
    ],
)
def test_times_as_tools_print_them(text):
    assert unix_time(text) == TIME.timestamp()


@pytest.mark.parametrize(
    "text", ["2026-03-14", "2026-02-30 10:00", "2026-03-14 25:00", "Sat Mar 14 13:05:00"]
)
def test_a_partial_or_impossible_timestamp_is_none(text):
    assert unix_time(text) is None


@pytest.mark.parametrize("text", ["03/04/2026 13:00", "13:00", "2026-03-14 13:00 CET"])
def test_a_typed_time_is_never_guessed(text):
    with pytest.raises(BadInput):
        parse_time(text)
