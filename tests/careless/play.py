"""One seed's story: some careless moves among honest ones, and then an honest finish."""

import tempfile
from copy import deepcopy
from functools import cache
from pathlib import Path
from random import Random

from tests.careless import mending, moves, site
from tests.careless.hands import END, Hands
from tests.careless.site import OVERDUE_AFTER, RACKS, World

STARTS = ("receive", "pressure-hold", END)


@cache
def _prepared():
    """For each start, a folder with its world. Both laptops are in step."""
    home, world, starts = tempfile.TemporaryDirectory(), World(), {}
    folder = Path(home.name) / "site"
    key = site.begin(folder, world)
    for start in STARTS:
        with site.opened(folder, world, key, start) as here:
            for rack in RACKS:
                hands = Hands(here, here.laptops["first"], rack)
                with hands.laptop.writing():
                    if (rack, start) == ("A02", STARTS[0]) and hands.work("baseline-inventory"):
                        hands.waive("baseline-inventory", "The node was already off.")
                    assert hands.work(start), "\n".join(here.diary)
            here.sync_all()
            here.sync(here.laptops["first"], site.STICKS[0])
        site.copy(folder, Path(home.name) / start)
        starts[start] = Path(home.name) / start, deepcopy(world)
    return home, key, starts


def run(story, start, seed):
    """Gives the site, with its findings and its diary."""
    _, key, starts = _prepared()
    source, world = starts[start]
    with tempfile.TemporaryDirectory() as home:
        site.copy(source, Path(home) / "site")
        with site.opened(Path(home) / "site", deepcopy(world), key, seed) as here:
            here.calendar.now += OVERDUE_AFTER * 2
            here.say(f"seed {seed}: both racks are {'signed' if start == END else f'ready for {start}'}")
            try:
                story(here)
            except Exception as error:
                error.add_note("\n".join(here.diary))
                raise
    return here


def play(seed, careless_moves, *, stop=True):
    """The seeds take each careless move in turn as their first, so that a few of them cover all."""
    names, chance = list(moves.MOVES), Random(seed)
    chosen = [names[seed % len(names)], *chance.choices(names, k=careless_moves - 1)]

    def story(here):
        for name in chosen:
            hands = _someone(here)
            here.say(name)
            moves.MOVES[name](hands)
            hands.work()
            here.check_standing()
            if len(here.laptops) == 1:
                break
            for honest in chance.choices(moves.HONEST, k=chance.randint(0, 3)):
                here.say(honest.__name__)
                honest(_someone(here))
                here.check_standing()
            if stop and here.findings:
                return
        mending.finish(here)

    return run(story, chance.choices(STARTS, (1, 3, 4))[0], seed)


def _someone(here):
    return Hands(here, here.chance.choice(list(here.laptops.values())), here.chance.choice(RACKS))
