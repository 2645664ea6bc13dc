"""What a studio's code holds to inject events into a match, and to follow a room that it opened."""

import asyncio
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal, TypedDict

from google.protobuf.message import Message
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
)

from tickwright.gateway.binding import Binding
from tickwright.gateway.external_events import as_json, plain_event, plain_events
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.channel import invalid
from tickwright.protocol.modes import mode_number
from tickwright.protocol.pb import control_pb2 as control

MAX_KEY_CHARS = 128
MAX_LABEL_CHARS = 200
DEFAULT_WAIT_S = 120
MAX_WAIT_S = 86_400
INJECT_TIMEOUT_S = 30.0
_ROOM_TIMEOUT_S = 15.0
_RETRY_S = 0.25
_MAX_SEATS = 1024
"""A bound that refuses a huge list at once. The lobby checks the game's own limit."""
_MATCH_ID = re.compile(r"[0-9a-f]{1,32}")


@dataclass(frozen=True)
class ReservedSeat:
    """A player for `open_room`, by `user_id`."""

    user_id: str
    team: int | None = None
    """The number of the player's team, from 0. With None, the room chooses."""
    pick: int | None = None
    """A place in the game's `picks`. With None, the player may choose."""


class ReservedRoomOptions(TypedDict, total=False):
    """The settings of a player's room that `open_room` takes too.

    `mode` is `framesync` or `statesync`, `title` is shown to the players, and `options` has the
    game's options by name. `late_join`, `spectators` and `pace_control` each allow that feature,
    and `spectator_delay_s` keeps spectators behind the match.
    """

    mode: str
    title: str
    options: Mapping[str, int | str]
    late_join: bool
    spectators: bool
    spectator_delay_s: int
    pace_control: bool


@dataclass(frozen=True, kw_only=True)
class OpenedRoom:
    """The state of a room that `open_room` opened, as of one call."""

    key: str
    """The key that `open_room` was given, or else a random one."""
    id: str
    """The room's id, which is the `room_id` of its result."""
    code: str
    """The short code with which its players can join it."""
    label: str
    """The label that `open_room` was given."""
    status: str
    """`waiting` at first, and in the end `started` or `cancelled`."""
    match_id: str
    """The id of the room's match, once that has started."""
    absent: tuple[str, ...]
    """The ids of the players who are not there, or were not when it started or was cancelled."""
    reason: str
    """Why the room was cancelled, if it was."""


class MatchHandle:
    """A handle on one match, by its `id`. Making a handle asks nothing of the server."""

    def __init__(self, binding: Binding, match_id: str) -> None:
        self.id = match_id
        self._binding = binding

    async def inject(self, event: object, *, key: str, timeout_s: float = INJECT_TIMEOUT_S) -> int:
        """Have the match apply an external event, and return its tick once that is durable.

        `event` is an Event, or a mapping of its `type` and `fields`. It applies once for each
        `key`, and repeating the call gives the same answer until seven days after the match's end.

        Raises TickwrightError. MATCH_ENDED means that the event was not applied and never will be.
        After TIMED_OUT or UNAVAILABLE it still may be, so call again with the same key. Any other
        code means that this call stored nothing.
        """
        if not (isinstance(self.id, str) and _MATCH_ID.fullmatch(self.id)):
            raise TickwrightError(wire.NOT_FOUND, f"there is no match {self.id!r:.40}")
        if not (isinstance(timeout_s, int | float) and timeout_s > 0):
            raise invalid("timeout_s: it must be a number above 0")
        asked = control.Inject(match_id=self.id, key=_checked_key(key))
        asked.json = as_json(plain_event(event))
        try:
            async with asyncio.timeout(timeout_s):
                tick = 0
                while not tick:
                    tick = (await _ask_lobby(self._binding, asked)).tick
                return tick
        except TimeoutError:
            why = f"the event has no tick after {timeout_s:g} s, and may yet get one; call again"
            raise TickwrightError(wire.TIMED_OUT, why) from None


class RoomHandle:
    """A handle on the room that `open_room` opened with `key`.

    Each method raises `TickwrightError`: `NOT_FOUND` if no room has that key, `INVALID_ARGUMENT`
    for a bad key or reason, or `TIMED_OUT` if no lobby answers in 15 s.
    """

    def __init__(self, binding: Binding, key: str) -> None:
        self.key = key
        self._binding = binding

    async def status(self) -> OpenedRoom:
        """Return the room's present state, or how it ended up."""
        return await _ask_about_room(self._binding, control.FindOpening(key=_checked_key(self.key)))

    async def cancel(self, reason: str = "") -> OpenedRoom:
        """Close the room, unless its match has started. The answer's `status` says which."""
        if not (isinstance(reason, str) and _is_line(reason, MAX_LABEL_CHARS)):
            raise invalid(f"reason: it must be at most {MAX_LABEL_CHARS} printable characters")
        asked = control.FindOpening(key=_checked_key(self.key), cancel=reason)
        return await _ask_about_room(self._binding, asked)


async def open_room(binding: Binding, arguments: Mapping[str, Any]) -> OpenedRoom:
    """Check the arguments of `Facade.open_room`, and have the lobby open that room."""
    try:
        order = _RoomOrder.model_validate(arguments)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]
        )
        raise invalid("; ".join(faults)) from None
    return await _ask_about_room(binding, order.to_message())


async def _ask_about_room(binding: Binding, asked: Message) -> OpenedRoom:
    try:
        async with asyncio.timeout(_ROOM_TIMEOUT_S):
            opening: control.RoomOpening = await _ask_lobby(binding, asked)
    except TimeoutError:
        why = f"the lobby did not answer in {_ROOM_TIMEOUT_S:g} s, and may have acted; call again"
        raise TickwrightError(wire.TIMED_OUT, why) from None
    return OpenedRoom(
        key=opening.key,
        id=opening.room_id,
        code=opening.code,
        label=opening.label,
        status=opening.status,
        match_id=opening.match_id,
        absent=tuple(opening.absent),
        reason=opening.reason,
    )


async def _ask_lobby(binding: Binding, asked: Message) -> Any:
    """Make a call that is safe to repeat, until a lobby answers it or the server stops."""
    while True:
        with binding.gateway() as gateway:
            try:
                return await gateway.bus.call(gateway.bus.lobby, asked, with_progress=True)
            except TickwrightError as error:
                if error.code not in (wire.UNAVAILABLE, wire.TIMED_OUT):
                    raise
        await asyncio.sleep(_RETRY_S)


def _is_line(text: str, max_chars: int) -> bool:
    return len(text) <= max_chars and text.isprintable()


def _checked_key(key: object) -> str:
    if not (isinstance(key, str) and key and _is_line(key, MAX_KEY_CHARS)):
        raise invalid(f"key: it must be from 1 to {MAX_KEY_CHARS} printable characters")
    return key


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it must have only printable characters")
    return text


def _seat_fields(player: object) -> object:
    if isinstance(player, str):
        return {"user_id": player}
    return asdict(player) if isinstance(player, ReservedSeat) else player


def _option_text(value: object) -> object:
    return str(int(value)) if isinstance(value, int) else value


_Line = Annotated[str, Field(max_length=MAX_LABEL_CHARS), AfterValidator(_printable)]
_Number = Annotated[StrictInt, Field(ge=0, le=_MAX_SEATS)]


class _SeatOrder(BaseModel):
    """One of `open_room`'s players, as it is checked."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    user_id: _Line
    team: _Number | None = None
    pick: _Number | None = None


class _RoomOrder(BaseModel):
    """The arguments of `open_room`, as they are checked."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    game: _Line
    players: Annotated[
        Sequence[Annotated[_SeatOrder, BeforeValidator(_seat_fields)]],
        Field(min_length=1, max_length=_MAX_SEATS),
    ]
    key: str | None = None
    label: _Line = ""
    bots: _Number = 0
    events: Any = None
    wait_s: Annotated[float, Field(ge=1, le=MAX_WAIT_S)] = DEFAULT_WAIT_S
    no_show: Literal["cancel", "start", "bots"] = "cancel"
    ready_check: StrictBool = False
    mode: Literal["", "framesync", "statesync"] = ""
    title: _Line = ""
    options: Mapping[_Line, Annotated[_Line, BeforeValidator(_option_text)]] = {}
    late_join: StrictBool = False
    spectators: StrictBool = False
    spectator_delay_s: _Number = 0
    pace_control: StrictBool = False

    def to_message(self) -> control.OpenRoom:
        """Make the order for the lobby.

        Raises TickwrightError for a bad key, a repeated player, or events that are not data.
        """
        if len({each.user_id for each in self.players}) < len(self.players):
            raise invalid("players: a player is named twice")
        settings = wire.RoomSettings(
            game=self.game,
            mode=mode_number(self.mode),
            title=self.title,
            seats=len(self.players) + self.bots,
            options=self.options,
            unlisted=True,
            auto_start=True,
            late_join=self.late_join,
            spectators=self.spectators,
            spectator_delay_s=self.spectator_delay_s,
            pace_control=self.pace_control,
        )
        return control.OpenRoom(
            key=secrets.token_hex(16) if self.key is None else _checked_key(self.key),
            label=self.label,
            settings=settings,
            players=[control.ReservedSeat(**each.model_dump()) for each in self.players],
            bots=self.bots,
            events_json=as_json(plain_events(self.events)),
            wait_ms=round(self.wait_s * 1000),
            no_show=self.no_show,
            ready_check=self.ready_check,
        )
