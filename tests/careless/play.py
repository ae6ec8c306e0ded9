"""One seed's story: some careless moves among honest ones, and then an honest finish."""

import tempfile
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.careless import mending, site
from tests.careless.hands import END, Hands
from tests.careless.moves import CARELESS, HONEST
from tests.careless.site import LAPTOPS, OVERDUE_AFTER, RACKS, World

STARTS = ("receive", "pressure-hold", END)


class Turn(NamedTuple):
    move: str
    rack: str
    laptop: str
    luck: str  # its own seed, so that it plays out alike when other turns are dropped
    hand_over: bool = False


@dataclass(frozen=True)
class Story:
    seed: int | str
    start: str
    turns: tuple[Turn, ...]
    finish: bool = True

    def __call__(self, here):
        for turn in self.turns:
            if turn.laptop not in here.laptops or (turn.move in CARELESS and len(here.laptops) == 1):
                continue
            here.chance.seed(turn.luck)
            here.hand_over = turn.hand_over
            here.say(turn.move)
            hands = Hands(here, here.laptops[turn.laptop], turn.rack)
            (CARELESS | HONEST)[turn.move](hands)
            if turn.move in CARELESS and turn.laptop in here.laptops:
                hands.work()
            here.check_standing()
        here.chance.seed(f"{self.seed} end")
        if self.finish or any(turn.hand_over for turn in self.turns):
            here.say("the laptops sync")
            here.sync_all()
            here.check_standing()
        if self.finish:
            mending.finish(here)

    def play(self):
        return run(self, self.start, self.seed)


def story_of(seed, careless_moves=3):
    """The seeds take each careless move in turn as their first, so that a few dozen of them cover all."""
    names, chance, moves = list(CARELESS), Random(seed), []
    for name in [names[seed % len(names)], *chance.choices(names, k=careless_moves)][:careless_moves]:
        moves += [name, *chance.choices(list(HONEST), _WEIGHTS, k=chance.randint(0, 3))]
    moves = moves or chance.choices(list(HONEST), _WEIGHTS, k=12)
    turns = (
        Turn(move, chance.choice(RACKS), chance.choice(LAPTOPS), f"{seed} {n}", chance.random() < 0.35)
        for n, move in enumerate(moves)
    )
    return Story(seed, chance.choices(STARTS, (1, 3, 4))[0], tuple(turns))


_WEIGHTS = [{"sync": 3, "repair": 2}.get(name, 1) for name in HONEST]


def shortest(story, kind):
    """The same story, without each turn that this finding does not need."""
    for turn in reversed(story.turns):
        shorter = replace(story, turns=tuple(one for one in story.turns if one != turn))
        if kind in shorter.play().findings:
            story = shorter
    return story


def account(story, kind):
    """What to show a person: the seed, and what the crew did up to the finding."""
    diary = shortest(story, kind).play().diary
    last = next((at for at, line in enumerate(diary) if line.startswith(f"!! {kind}")), len(diary))
    return "\n".join(diary[: last + 1])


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
        site.copy(folder, Path(home.name) / start)
        starts[start] = Path(home.name) / start, deepcopy(world)
    return home, key, starts
