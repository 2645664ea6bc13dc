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
        """The registered hooks. Pass them to `virtual_server` to test them."""
        self.wallet = Wallet(hooks.binding)
        """Every account's balances."""
        self.leaderboards = Leaderboards(hooks.binding, hooks.leaderboards)
        """The leaderboards."""
        self.storage = Storage(hooks)
        """The documents of accounts, and global ones."""
        self.accounts = Accounts(hooks.binding)
        """The players' accounts."""

    def match(self, match_id: str) -> MatchHandle:
        """Return a handle for injecting events into a match.

        The id is not checked until it is used.
        """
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
        """Open a room for one match of `game`, with a seat for each of `players`, in order.

        The players are put in the room as they become free, and the match starts when all have
        come. A player is a user id, or a `ReservedSeat` that also fixes a team or a pick.

        - `key` makes the call safe to repeat: the same key opens no second room.

        - `label`, of up to 200 characters, is passed on to the seat hook, to event handlers and
        with the result. Players are not sent it.

        - `bots` is how many more seats the game's bot takes.

        - `events` are external events for the match's first tick: up to 256, and 16 KB in all.

        - `wait_s`, from 1 to 86,400, is how long the room waits. Then `no_show` says whether to
        cancel, to start without the absent, or to give their seats to bots.

        - With `ready_check`, each player must also say that they are ready, which gives them time
        to pick. At `wait_s`, being online is enough.

        - `settings` may be `mode`, `title`, `options`, `spectators`, `spectator_delay_s`,
        `pace_control` and `late_join`, as for any room.

        Raises `TickwrightError`: `INVALID_ARGUMENT`, `UNKNOWN_GAME`, `NOT_FOUND` for a player with
        no account, `KEY_REUSED` if the key opened a different room, or `SERVER_FULL`. After
        `TIMED_OUT` the room may be open, so call again with the same key.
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
        """Return a handle for following or cancelling the room that has this key."""
        return RoomHandle(self.hooks.binding, key)
