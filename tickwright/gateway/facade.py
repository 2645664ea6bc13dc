"""What a studio's own code can ask of the server, from a hook, a route or a test."""

from collections.abc import Iterable, Sequence
from typing import Literal, Unpack

from tickwright.gateway.accounts import Accounts
from tickwright.gateway.economy import Leaderboards, Wallet
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.match_handles import (
    DEFAULT_WAIT_S,
    MatchHandle,
    OpenedRoom,
    ReservedRoomOptions,
    ReservedSeat,
    RoomHandle,
    open_room,
)
from tickwright.gateway.storage import Storage


class Facade:
    """The members that `Server` and `virtual_server`'s server have in common.

    Each member keeps only the hooks' `Binding`, and finds the gateway when it is called. So it may
    be taken before the server starts, and works under whichever gateway is given these hooks.
    """

    def __init__(self, hooks: Hooks) -> None:
        self.hooks = hooks
        self.wallet = Wallet(hooks.binding)
        self.leaderboards = Leaderboards(hooks.binding, hooks.leaderboards)
        self.storage = Storage(hooks)
        self.accounts = Accounts(hooks.binding)

    def match(self, match_id: str) -> MatchHandle:
        """A handle with which to inject events into the match that has this id."""
        return MatchHandle(self.hooks.binding, match_id)

    async def open_room(
        self,
        game: str,
        players: Sequence[str | ReservedSeat],
        *,
        key: str | None = None,
        label: str = "",
        bots: int = 0,
        events: Iterable[object] = (),
        wait_s: float = DEFAULT_WAIT_S,
        no_show: Literal["cancel", "start", "bots"] = "cancel",
        ready_check: bool = False,
        **settings: Unpack[ReservedRoomOptions],
    ) -> OpenedRoom:
        """Open a room for one match, with a seat for each of these user ids, in order.

        The players are put in it as they become free, and it starts when all have come. After
        `wait_s` it does as `no_show` says. Repeating a call that has a `key` opens no other room.

        Raises TickwrightError. After TIMED_OUT the room may be open, so call again with the key.
        """
        arguments = {
            "game": game,
            "players": players,
            "key": key,
            "label": label,
            "bots": bots,
            "events": events,
            "wait_s": wait_s,
            "no_show": no_show,
            "ready_check": ready_check,
        }
        return await open_room(self.hooks.binding, {**arguments, **settings})

    def room(self, key: str) -> RoomHandle:
        """A handle with which to follow or cancel the room that `open_room` gave this key."""
        return RoomHandle(self.hooks.binding, key)
