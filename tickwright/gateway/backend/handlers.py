"""What a studio's handlers of backend events are given, and how they become hooks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import iscoroutinefunction
from typing import Any, NamedTuple

from tickwright.gateway.facade import Facade
from tickwright.gateway.hooks import Hooks
from tickwright.gateway.match_handles import INJECT_TIMEOUT_S, MatchHandle
from tickwright.protocol.topics import event_topic


@dataclass(frozen=True, kw_only=True)
class Occupant:
    """A person or a bot who has, or had, a seat in the match that raised an event."""

    seat: int
    """The seat's number, as the rules know it."""
    user_id: str
    """The id of the player's account. A bot's id names no account."""
    name: str
    """The name that other players see."""
    team: int
    """The number of the seat's team, from 0."""
    bot: bool
    """Whether this is the game's bot."""
    left: bool
    """Whether they had given up the seat by the event's tick."""


@dataclass(frozen=True, kw_only=True)
class LiveMatch:
    """The match that raised an event, as it was at that tick. It may have ended since."""

    id: str
    """The match's id, which its result and its replay also have."""
    game: str
    """The name of the match's game."""
    label: str
    """The label that `open_room` was given, if that opened the room."""
    tick: int
    """The tick that raised the event, which is 0 for the setup."""
    seats: Mapping[int, Occupant]
    """Each seat's latest occupant. A seat that nobody has taken yet is missing."""
    leavers: Mapping[int, Occupant]
    """By seat, those who left on this very tick, even if another took the seat at once."""
    handle: MatchHandle = field(repr=False, compare=False)
    """The handle that `server.match(id)` returns."""

    async def inject(self, event: object, *, key: str, timeout_s: float = INJECT_TIMEOUT_S) -> int:
        """Apply an external event to this match, as `MatchHandle.inject` does.

        Raises `TickwrightError`, with `MATCH_ENDED` if the event can never be applied.
        """
        return await self.handle.inject(event, key=key, timeout_s=timeout_s)


class EventNews(NamedTuple):
    """What the hook that `add_event_handler` makes is called with."""

    match: LiveMatch
    fields: Mapping[str, Any]
    """The event's fields, in the form that the webhook gets."""
    cells: Mapping[str, int]
    """The integers of those fields that are enums or fixed point."""
    key: str

    @classmethod
    def from_body(cls, body: Mapping[str, Any], server: Facade) -> "EventNews":
        """Read an event from its JSON in the outbox."""
        match = LiveMatch(
            id=body["match_id"],
            game=body["game"],
            label=body["label"],
            tick=body["tick"],
            seats={each["seat"]: Occupant(**each) for each in body["seats"]},
            leavers={each["seat"]: Occupant(**each) for each in body["leavers"]},
            handle=server.match(body["match_id"]),
        )
        return cls(match, body["fields"], body["cells"], body["key"])


def event_name(event: type | str) -> str:
    """The name of an event that is given as its class or its name.

    Raises TypeError for anything else, and ValueError for an event that is not for the backend.
    """
    if isinstance(event, str):
        if not event:
            raise ValueError("an event's name cannot be empty")
        return event
    spec = getattr(event, "__table__", None)
    if not isinstance(event, type) or spec is None:
        raise TypeError(f"on_event takes an Event class or an event's name, not {event!r:.60}")
    if spec.audience.name != "BACKEND":
        raise ValueError(f"{event.__name__} must be declared with audience=Audience.BACKEND")
    return str(spec.name)


def add_event_handler(hooks: Hooks, event: type | str, handler: Callable[..., Any]) -> None:
    """Call `handler(match, event, key)` for each such event. Raises as `event_name` does."""

    def call(news: EventNews) -> Any:
        given = dict(news.fields) if isinstance(event, str) else _instance_of(event, news)
        return handler(news.match, given, news.key)

    async def call_on_the_loop(news: EventNews) -> None:
        await call(news)

    hook = call_on_the_loop if iscoroutinefunction(handler) else call
    hooks.add(event_topic(event_name(event)), hook)


def _instance_of(kind: Any, news: EventNews) -> Any:
    """Make an event of the handler's class.

    A match may have older or newer rules than the class, so only shared columns are passed.
    """
    values = {**news.fields, **news.cells}
    names = [column.name for column in kind.__table__.columns]
    return kind(**{name: values[name] for name in names if name in values})
