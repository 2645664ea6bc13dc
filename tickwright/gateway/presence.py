"""Who is online, and at which gateway."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tickwright.cluster.bus import Bus, unavailable
from tickwright.cluster.directory import LEASE_S
from tickwright.gateway.events import Emit, PresenceChanged
from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.metrics import Metrics
from tickwright.protocol.pb import control_pb2 as control

_RETURN_MARGIN_S = 5.0
"""Extra time for a user to return: for jitter, a login, and the gap between reports."""
MAX_CROWD_WAIT_S = 600
"""The longest that seats are kept for a crowd without a break, or no room would ever close."""
_LAPSING_S = 2 * _RETURN_MARGIN_S
"""The length of that break. Its first half is used up by the margin that was last given."""


@dataclass(frozen=True, slots=True)
class Visit:
    """One user's logged-in connection to one gateway."""

    gateway: str
    session: int
    name: str = field(compare=False)
    """The user's name. The lobby may hear of a new one before the gateway does."""
    since_ms: int
    login_ms: int
    """When the user logged in. For a session that resumes a login, this is before `since_ms`."""
    takes_room_changes: bool

    @classmethod
    def of(cls, visitor: control.Visitor, gateway: str) -> "Visit":
        """Read a visit from a gateway's message."""
        login_ms = visitor.login_ms or visitor.since_ms
        return cls(
            gateway,
            visitor.session,
            visitor.name,
            visitor.since_ms,
            login_ms,
            visitor.takes_room_changes,
        )

    def is_newer_than(self, other: "Visit") -> bool:
        """Whether this connection should replace another of the same user."""
        return (self.login_ms, self.since_ms) > (other.login_ms, other.since_ms)


@dataclass
class GatewayEntry:
    """One gateway as the lobby sees it."""

    crowd_return_s: float = 0
    """How long the gateway's users would take to log in again, if it were full and dropped all."""
    silent_s: float = 0
    metrics: Metrics = field(default_factory=dict)


class Presence:
    """Tracks which users and gateways are online, and pushes messages to the users."""

    def __init__(self, bus: Bus, emit: Emit) -> None:
        self.online: dict[str, Visit] = {}
        self.gateways: dict[str, GatewayEntry] = {}
        self.crowd_due_in_s = 0.0
        """How long a crowd of users still needs to log in again.

        Until this is 0, no seat or ownership lapses. The server itself is keeping those users away,
        and the lobby cannot tell which users they are.
        """
        self._crowd_waited_s = 0.0
        self._bus = bus
        self._emit = emit

    def enrol(self, gateway: str, hello: control.GatewayHello) -> list[str]:
        """Record the users that a gateway's hello names, and return those with no later login."""
        entry = GatewayEntry(crowd_return_s=hello.crowd_return_ms / 1000)
        if not self.gateways and self._bus.term > 1:  # The last lobby's gateway may have gone.
            self.expect_crowd(entry.crowd_return_s)
        self.gateways[gateway] = entry
        present: dict[str, None] = {}
        for visitor in hello.visitors:
            visit = Visit.of(visitor, gateway)
            known = self.online.get(visitor.user_id)
            if known and known.is_newer_than(visit):
                self._close(visit, _replaced())
            else:
                self.arrive(visitor.user_id, visit)
                present[visitor.user_id] = None
        self._set_offline(
            [u for u, v in self.online.items() if v.gateway == gateway and u not in present]
        )
        return list(present)

    def on_report(self, report: control.GatewayReport, gateway: str) -> None:
        """Renew a gateway's lease. Raises UNAVAILABLE if the gateway must say hello first."""
        self.require_gateway(gateway)
        entry = self.gateways[gateway]
        entry.silent_s = 0
        entry.metrics = dict(report.metrics)
        if report.has_users_returning and self._crowd_waited_s < MAX_CROWD_WAIT_S:
            self.expect_crowd(0)

    def expect_crowd(self, within_s: float) -> None:
        """Keep every seat for this long, and a little more."""
        self.crowd_due_in_s = max(self.crowd_due_in_s, within_s + _RETURN_MARGIN_S)

    def require_gateway(self, gateway: str) -> None:
        """Raise UNAVAILABLE unless a gateway is enrolled."""
        if gateway not in self.gateways:
            raise unavailable("the lobby has lost touch with this gateway; try again shortly")

    def require_not_replaced(self, user_id: str, visit: Visit) -> None:
        """Raise if a session resumes a login that another has replaced while it was stalled."""
        known = self.online.get(user_id)
        is_resuming = visit.login_ms < visit.since_ms
        if known and is_resuming and known.login_ms > visit.login_ms:
            raise _replaced()

    def arrive(self, user_id: str, visit: Visit) -> None:
        """Put a user online. Any earlier login is replaced, whether or not it ever hears of it."""
        earlier = self.online.pop(user_id, None)
        if earlier and earlier != visit:
            self._close(earlier, _replaced())
        # The room is told before the user goes online, so that nothing is pushed ahead of the
        # login's reply.
        self._emit(PresenceChanged(user_id, online=True, name=visit.name))
        self.online[user_id] = visit

    def depart(self, user_id: str, visit: Visit) -> None:
        """Mark a user as offline, unless a later login has replaced this visit."""
        if self.online.get(user_id) == visit:
            self._set_offline([user_id])

    def disconnect(self, user_id: str, error: TickwrightError) -> None:
        """Close a user's connection with an error, if they are online."""
        if visit := self.online.get(user_id):
            self._close(visit, error)
            self._set_offline([user_id])

    def rename(self, user_id: str, name: str) -> None:
        """Give a user who is online another name, and have their gateway tell them."""
        visit = self.online.get(user_id)
        if visit and visit.name != name:
            self.online[user_id] = replace(visit, name=name)
            self._bus.notify(visit.gateway, control.Delivery(sessions=[visit.session], name=name))

    def push(self, user_ids: Iterable[str], frames: bytes) -> None:
        """Send encoded frames to those of these users who are online."""
        sessions: dict[str, list[int]] = {}
        for user_id in user_ids:
            if visit := self.online.get(user_id):
                sessions.setdefault(visit.gateway, []).append(visit.session)
        for gateway, numbers in sessions.items():
            self._bus.notify(gateway, control.Delivery(sessions=numbers, frames=frames))

    def sweep(self, elapsed_s: float) -> None:
        """Give up on the gateways that have been silent for a whole lease, and on their users."""
        self._count_down_to_crowd(elapsed_s)
        for gateway, entry in list(self.gateways.items()):
            entry.silent_s += elapsed_s
            if entry.silent_s > LEASE_S and gateway != self._bus.id:
                del self.gateways[gateway]
                self.expect_crowd(entry.crowd_return_s)
                self._set_offline(
                    [u for u, visit in self.online.items() if visit.gateway == gateway]
                )

    def _count_down_to_crowd(self, elapsed_s: float) -> None:
        """Count down `crowd_due_in_s`, and track how long seats have been kept for the crowd."""
        if self.crowd_due_in_s or self._is_letting_seats_lapse():
            self._crowd_waited_s += elapsed_s
        else:
            self._crowd_waited_s = 0
        self.crowd_due_in_s = max(self.crowd_due_in_s - elapsed_s, 0)

    def _is_letting_seats_lapse(self) -> bool:
        """Whether seats may lapse just now, because they have been kept for `MAX_CROWD_WAIT_S`."""
        return MAX_CROWD_WAIT_S <= self._crowd_waited_s < MAX_CROWD_WAIT_S + _LAPSING_S

    def _set_offline(self, user_ids: list[str]) -> None:
        for user_id in user_ids:
            del self.online[user_id]
        for user_id in user_ids:
            self._emit(PresenceChanged(user_id, online=False))

    def _close(self, visit: Visit, error: TickwrightError) -> None:
        closing = control.Delivery(sessions=[visit.session], close=error.to_wire())
        self._bus.notify(visit.gateway, closing)


def _replaced() -> TickwrightError:
    return TickwrightError(wire.REPLACED, "you logged in from somewhere else")
