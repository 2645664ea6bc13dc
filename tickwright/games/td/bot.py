"""Buys whatever adds the most firepower over the path for its price, and starts the waves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tickwright.games.td.catalogue import (
    TICK_HZ,
    Catalogue,
    Weapon,
    raised,
    upgrade_cost,
    upgrade_refusal,
)
from tickwright.games.td.definitions import PATHS, Scenario, TowerType
from tickwright.games.td.ground import PATH_HALF_WIDTH, placement_refusal
from tickwright.games.td.tables import Battle, Command, Leg, Order, Player, Plot, Tower
from tickwright.sim import ONE, Fixed, Ints, Matrix, Presence, Rng, View

THINKS_EVERY_TICKS = 30
"""The bot's interval. It is long enough that the bot has usually seen its last order's effect."""
LEADER_WAITS_S = 2
OTHERS_WAIT_S = 45

_PRESENT = (Presence.JOINED, Presence.RETURNED)
_SAMPLE_GAP = 48
_MOST_SAMPLES = 200
_SPOTS_TRIED = 12
_CHILL_WORTH = 12
"""The damage that one slowing hit counts for."""


class _Purchase(NamedTuple):
    gain: int
    cost: int
    command: Command


class Bot:
    """Plays one seat. It keeps nothing between turns, so all seats share it."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def __call__(self, view: View, seat: int, rng: Rng) -> Command:
        """Choose this turn's order: the best purchase, or starting a wave, or nothing."""
        # The engine asks only on these ticks, but a client that drives a match may ask on all.
        if (view.tick + seat) % THINKS_EVERY_TICKS or not (me := view.owned(Player, seat)):
            return Command()
        scenario = self._catalogue.scenario(view)
        battle = view[Battle][0]
        if me.gold:
            samples = _path_samples(view)
            offers = [
                *self._builds(view, scenario, samples, rng),
                *self._upgrades(view, seat, samples),
            ]
            best = max(offers, key=lambda each: each.gain // max(each.cost, 1), default=None)
            if best and best.cost <= me.gold:
                return best.command
        if battle.running or battle.wave == len(scenario.waves):
            return Command()
        # People take the first seats, so a bot that plays with them leaves them time to build.
        present = (each.index for each in view.seats if each.presence in _PRESENT)
        wait_s = LEADER_WAITS_S if min(present, default=seat) == seat else OTHERS_WAIT_S
        waited = view.tick - battle.since >= wait_s * TICK_HZ
        return Command(order=Order.START_WAVE if waited else Order.NONE)

    def _builds(
        self, view: View, scenario: Scenario, samples: Matrix, rng: Rng
    ) -> Iterator[_Purchase]:
        kinds = [self._catalogue.towers[name] for name in scenario.towers]
        reach = sum(kind.range for kind in kinds) // max(len(kinds), 1)
        if not (spot := _best_spot(view, samples, scenario.tower_radius, reach, rng)):
            return
        x, y = spot
        built = view[Tower].column("kind")
        squares = _squares(samples, x, y)
        for kind in kinds:
            # A mixed defence copes with more kinds of creep, so each twin is worth less.
            twins = int(np.count_nonzero(built == kind.id)) // len(view[Player])
            gain = self._worth(kind, self._catalogue.weapon(kind), squares) * 3 // (1 + twins)
            yield _Purchase(gain, kind.cost, Command(order=Order.BUILD, kind=kind.id, x=x, y=y))

    def _upgrades(self, view: View, seat: int, samples: Matrix) -> Iterator[_Purchase]:
        catalogue = self._catalogue
        towers = view[Tower]
        for place in (towers.column("seat") == seat).nonzero()[0].tolist():
            tower = towers[place]
            kind = catalogue.towers[tower.kind]
            levels = tower.levels
            squares = _squares(samples, tower.x // ONE, tower.y // ONE)
            now = self._worth(kind, catalogue.weapon(kind, levels), squares)
            for path in range(PATHS):
                if not upgrade_refusal(levels, path):
                    then = self._worth(kind, catalogue.weapon(kind, raised(levels, path)), squares)
                    command = Command(order=Order.UPGRADE, tower=tower.id, choice=path)
                    yield _Purchase(then - now, upgrade_cost(kind, levels[path]), command)

    def _worth(self, kind: TowerType, weapon: Weapon, squares: Ints) -> int:
        """Damage a second, times the creeps that a shot reaches, times the path in range."""
        chills = self._catalogue.shots[kind.shot].buff is not None
        blow = weapon.damage + chills * _CHILL_WORTH * weapon.strength
        victims = 100 + weapon.splash // ONE + (weapon.shots - 1) * 25
        victims += victims * weapon.pierce // 3
        # Range counts for half, since a tower is busy for most of a hard wave without it.
        cover = _cover(squares, weapon.range) + _cover(squares, kind.range)
        return blow * victims * cover // weapon.reload


def _path_samples(view: View) -> Matrix:
    """Points at even gaps along the first map's paths, in whole units, with the way they lead."""
    legs = view[Leg]
    count = len(view[Leg]) // len(view[Plot])
    names = ("x", "y", "dx", "dy", "length")
    shapes = np.column_stack([legs.column(name)[:count] for name in names])
    shares = shapes[:, 4] // (_SAMPLE_GAP * ONE) + 1
    back = (np.arange(shares.sum()) - (shares.cumsum() - shares).repeat(shares)) * _SAMPLE_GAP
    shapes = shapes.repeat(shares, axis=0)
    along = shapes[:, 2:4] * ONE // shapes[:, 4:]
    return np.hstack([(shapes[:, :2] - back[:, None] * along) // ONE, along])


def _best_spot(
    view: View, samples: Matrix, radius: Fixed, reach: Fixed, rng: Rng
) -> tuple[int, int] | None:
    """Of the places at a random distance to either side of the path, the one that covers most."""
    clear = (PATH_HALF_WIDTH + radius) // ONE + 2
    aside: Matrix = (
        np.column_stack([-samples[:, 3], samples[:, 2]]) * rng.between(clear, 2 * clear) // ONE
    )
    stride = len(samples) // _MOST_SAMPLES + 1
    spots = np.vstack([samples[:, :2] + aside, samples[:, :2] - aside])[::stride]
    squares = _squares(samples[::stride], spots[:, :1], spots[:, 1:])
    covers = (squares <= (reach // ONE) ** 2).sum(axis=1) * (squares.min(axis=1) >= clear**2)
    towers = np.column_stack([view[Tower].column(axis) // ONE for axis in "xy"])
    covers *= (_squares(towers, spots[:, :1], spots[:, 1:]) >= (2 * radius // ONE) ** 2).all(axis=1)
    for x, y in spots[np.argsort(-covers, kind="stable")[:_SPOTS_TRIED]].tolist():
        if not placement_refusal(view, x * ONE, y * ONE, radius):
            return x, y
    return None


def _squares(points: Matrix, x: int | Matrix, y: int | Matrix) -> Ints:
    return (points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2


def _cover(squares: Ints, reach: Fixed) -> int:
    return int(np.count_nonzero(squares <= (reach // ONE) ** 2))
