from hypothesis import given
from hypothesis import strategies as st

from fieldkit.store.intervals import IntervalSet

numbers = st.sets(st.integers(1, 20))


@given(numbers, numbers, st.integers(0, 25))
def test_spans_behave_as_sets(these, those, top):
    one, other = IntervalSet.of(these), IntervalSet.of(those)
    assert (list(one), len(one), IntervalSet.parse(str(one))) == (sorted(these), len(these), one)
    assert (top in one) == (top in these)
    assert one | other == IntervalSet.of(these | those)
    assert one - other == IntervalSet.of(these - those)
    assert one.gaps(top) == IntervalSet.of(set(range(1, top + 1)) - these)
