import asyncio
import gc
import weakref

import pytest
from textual._styles_cache import StylesCache
from textual.color import Color

from fieldkit.tui.framework import gc_tuning, textual_compat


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


@pytest.mark.parametrize(
    ("key", "waits", "pause", "swept"),
    [
        ("y", 0, 0, False),
        ("y", 1, 0, True),
        ("y", 1, 3600, False),
        ("y", 3, 3600, True),
        ("enter", 3, 3600, False),
        ("enter", 3, 0, True),
    ],
)
async def test_a_full_collection_waits_for_a_pause_or_if_overdue_a_lull(
    sweeper, monkeypatch, key, waits, pause, swept
):
    monkeypatch.setattr(gc_tuning, "PAUSE", pause)
    full = gc.get_threshold()[2]
    knot = old_garbage()
    sweeper.put_off(key)
    for _ in range(full * waits + bool(waits)):
        gc.collect(1)
    assert gc.get_count()[2] < gc.get_threshold()[2]
    assert knot()
    for _ in range(2):
        await asyncio.sleep(0.005)
    assert (knot() is None) == swept


async def test_what_outlives_only_a_few_keys_needs_no_full_collection(sweeper):
    middle = gc.get_threshold()[1]
    gc.collect()
    sweeper.put_off("y")
    panel = Knot()
    made = [[] for _ in range(gc.get_threshold()[0] * middle * 5)]
    closed = weakref.ref(panel)
    del panel, made
    assert closed()
    await asyncio.sleep(0.005)
    assert (closed(), gc.get_count()[2]) == (None, 1)


def test_the_lines_of_a_closed_widget_are_not_kept():
    assert textual_compat  # which mends Textual's cache
    drawn = StylesCache()
    inner, outer = drawn.get_inner_outer(Color(1, 2, 3), Color(4, 5, 6))
    assert (inner.background, outer.background) == (Color(4, 5, 6), Color(1, 2, 3))
    kept = weakref.ref(drawn)
    del drawn
    assert kept() is None
