"""External events that wait for their frame: the next one, or the one in which a seat joins."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Game, SetupError
from tickwright.sim.frame_checks import checked_events
from tickwright.sim.seats import FrameRow

MAX_WAITING_EVENTS = 4096


class _Addition(NamedTuple):
    rows: tuple[FrameRow, ...]
    on_taken: Callable[[int], None] | None


class _Loadout(NamedTuple):
    user_id: str
    rows: tuple[FrameRow, ...]


class ExternalEvents:
    """Nothing here is journalled until a frame takes it, so it does not move with its match."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._additions: list[_Addition] = []
        self._loadouts: dict[int, _Loadout] = {}
        """By seat."""

    def add(self, rows: Iterable[FrameRow], on_taken: Callable[[int], None] | None = None) -> None:
        """Put rows into the next frame. `on_taken` is given its tick, before it is journalled.

        Raises INVALID_ARGUMENT if a row does not fit the game, and RATE_LIMITED if too many would
        be waiting. Then none is added.
        """
        checked = self._checked(rows)
        if len(checked) + sum(len(each.rows) for each in self._additions) > MAX_WAITING_EVENTS:
            why = f"at most {MAX_WAITING_EVENTS} external events can wait for a tick"
            raise TickwrightError(wire.RATE_LIMITED, why)
        self._additions.append(_Addition(checked, on_taken))

    def add_on_join(self, member: wire.Member, rows: Iterable[FrameRow]) -> None:
        """Put rows into the frame in which a member enters the world, which is tick 1 at the start.

        They replace any that wait for that seat, and are never used if that frame has passed. So a
        caller may repeat this freely. Raises INVALID_ARGUMENT if a row does not fit the game.
        """
        self._loadouts[member.seat] = _Loadout(member.user_id, self._checked(rows))

    def take(self, tick: int, joiners: Sequence[wire.Member]) -> tuple[FrameRow, ...]:
        """The rows for the frame of this tick, in which `joiners` enter the world."""
        rows: list[FrameRow] = []
        additions = self._additions
        self._additions = []
        for addition in additions:
            rows += addition.rows
            if addition.on_taken:
                addition.on_taken(tick)
        for member in joiners:
            loadout = self._loadouts.pop(member.seat, None)
            if loadout and loadout.user_id == member.user_id:
                rows += loadout.rows
        return tuple(rows)

    def _checked(self, rows: Iterable[FrameRow]) -> tuple[FrameRow, ...]:
        try:
            return checked_events(self._game, rows)
        except SetupError as error:
            raise TickwrightError(wire.INVALID_ARGUMENT, str(error)) from None
