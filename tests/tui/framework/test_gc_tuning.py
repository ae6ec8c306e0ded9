import asyncio
import gc
import weakref

import pytest

from fieldkit.tui.framework import gc_tuning


class Knot:
    def __init__(self):
        self.itself = self


def old_garbage():
    """A cycle that only a full collection finds."""
    knot = Knot()
    gc.collect()
    return weakref.ref(knot)


@pytest.fixture
def sweeper(monkeypatch):
    monkeypatch.setattr(gc_tuning, "LULL", 0)
    usual, sweeper = gc.get_threshold(), gc_tuning.Sweeper()
    yield sweeper
    sweeper.stop()
    assert gc.get_threshold() == usual


@pytest.mark.parametrize("due", [True, False])
async def test_a_full_collection_waits_for_the_lull_after_a_key(sweeper, due):
    full = gc.get_threshold()[2]
    knot = old_garbage()
    sweeper.put_off()
    for _ in range((full + 1) * due):
        gc.collect(1)
    assert gc.get_count()[2] < gc.get_threshold()[2]
    assert knot()
    await asyncio.sleep(0.01)
    assert (knot() is None) == due
