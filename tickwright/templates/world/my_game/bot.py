"""A player that flees from bigger blobs, chases smaller ones, and otherwise grazes."""

from tickwright.sim import ONE, Fixed, Rng, View, fixed

from .rules import FULL_TILT, Blob, Pellet, Steer

ALERT_RANGE = 200 * ONE


def towards(dx: Fixed, dy: Fixed) -> Steer:
    x, y = fixed.resize(dx, dy, (FULL_TILT - 2) * ONE)
    return Steer(x=x // ONE, y=y // ONE)


def bot(view: View, seat: int, rng: Rng) -> Steer:
    me = view.owned(Blob, seat)
    if me is None:
        return Steer()
    x, y = me.x, me.y

    def distance(other: Blob | Pellet) -> Fixed:
        return fixed.length(other.x - x, other.y - y)

    rival = min((each for each in view[Blob] if each.seat != seat), key=distance, default=None)
    if rival and distance(rival) < ALERT_RANGE + rival.radius:
        if 4 * rival.mass >= 5 * me.mass:
            return towards(x - rival.x, y - rival.y)
        if 4 * me.mass >= 5 * rival.mass:
            return towards(rival.x - x, rival.y - y)
    pellet = min(view[Pellet], key=distance, default=None)
    return towards(pellet.x - x, pellet.y - y) if pellet else Steer()
