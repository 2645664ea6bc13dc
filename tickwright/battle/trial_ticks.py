"""Tries a match's new rules on ticks that are then thrown away.

An error in a real tick would end the match.
"""

from collections.abc import Iterator
from itertools import chain, cycle

from tickwright.battle.seats import Seats
from tickwright.protocol.pb.journal_pb2 import HandoverState
from tickwright.sim import Frame, Presence, SeatChange, World
from tickwright.sync.replicated_world import ReplicatedWorld

_TICKS_OF_PLAY = 3
_TICKS_OF_PLAY_FOR_AN_EDIT = 30


def run_trial_ticks(world: World, handover: HandoverState) -> Iterator[None]:
    """Run the trial ticks, and yield after each.

    Raises whatever the rules raise. The caller restores the world afterwards. An edit under
    `--reload` has had no tests, so it is tried harder.
    """
    frames = [_play(world, handover)]
    if world.game.code_digest:
        frames.append(_commands(world))
    if world.game.drop_in:
        frames.append(_coming_and_going(world))
    for frame in chain(*frames):
        if world.over:
            return
        world.step(frame)
        yield


def _play(world: World, handover: HandoverState) -> Iterator[Frame]:
    """Make frames in which the bots play.

    For an edit under `--reload`, people also hold every input at each of its extremes in turn.
    """
    game = world.game
    seats = Seats(ReplicatedWorld(world), handover)
    humans = [each.member.seat for each in seats.humans()]
    extremes = cycle([[getattr(it, end) for it in game.input_fields] for end in ("high", "low")])
    for _ in range(_TICKS_OF_PLAY_FOR_AN_EDIT if game.code_digest else _TICKS_OF_PLAY):
        if world.over:
            return
        of_bots = seats.frame(world.tick + 1)
        inputs = [entry for entry in of_bots.inputs if entry[0] not in humans]
        if game.code_digest:
            values = next(extremes)
            inputs += [(seat, 0, *values) for seat in humans]
        yield Frame(tuple(sorted(inputs))).with_rows((), of_bots.commands)


def _commands(world: World) -> Iterator[Frame]:
    """Make each command with its defaults for every seat, unless a player could not send it."""
    for place, kind in enumerate(world.game.commands):
        spec = kind.__table__
        if not spec.fault_in(spec.defaults):
            fields = spec.defaults[2:]  # A command's first cells are its id and its seat.
            rows = tuple((place, seat, *fields) for seat in _taken_seats(world))
            yield Frame().with_rows((), rows)


def _coming_and_going(world: World) -> Iterator[Frame]:
    """Make frames in which one player leaves and another joins.

    Nobody joins a game that has external events, since its rules may count on a loadout.
    """
    taken = _taken_seats(world)
    seat = world.seats[taken[0] if taken else 0]
    leaving = SeatChange(seat.index, Presence.LEFT)
    joining = SeatChange(seat.index, Presence.JOINED, seat.team, seat.pick)
    if taken:
        yield Frame(changes=(leaving,))
    if not world.game.external_events:
        yield Frame(changes=(joining,))
        yield Frame(changes=(leaving,))


def _taken_seats(world: World) -> list[int]:
    vacant = (Presence.EMPTY, Presence.LEFT)
    return [each.index for each in world.seats if each.presence not in vacant]
