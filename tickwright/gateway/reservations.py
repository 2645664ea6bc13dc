"""What the lobby keeps beside a reserved room: the order that opened it, and its outcome."""

from collections.abc import Sequence

from tickwright.gateway.messages import member_from, member_message
from tickwright.protocol import wire
from tickwright.protocol.pb import control_pb2 as control
from tickwright.room.reserved_room import NoShow, Reservation, ReservedRoom
from tickwright.room.room import Member, Phase, Timeouts
from tickwright.room.settings import GameLimits, Settings


class HostedReservation:
    """Makes a `ReservedRoom` from an order or from a saved room, and describes it in messages."""

    def __init__(
        self,
        order: control.OpenRoom,
        opening: control.RoomOpening,
        holders: Sequence[Member],
        game: GameLimits,
        settings: Settings,
        timeouts: Timeouts,
        *,
        deadline_ms: int,
        ends_at: float,
    ) -> None:
        """The room stops waiting at `deadline_ms`, which on the loop's clock is `ends_at`."""
        self.order = order
        self.opening = opening
        """The state that `open_room`'s caller is told. `update` keeps it up to date."""
        self._deadline_ms = deadline_ms
        reservation = Reservation(
            holders={each.user_id: each for each in holders},
            fixed_picks=frozenset(each.user_id for each in order.players if each.HasField("pick")),
            ends_at=ends_at,
            no_show=NoShow(order.no_show),
            ready_check=order.ready_check,
        )
        self.room = ReservedRoom(game, settings, timeouts, reservation)

    @classmethod
    def restore(
        cls,
        saved: control.SavedRoom,
        game: GameLimits,
        settings: Settings,
        timeouts: Timeouts,
        now: float,
        now_ms: int,
    ) -> "HostedReservation":
        """Rebuild a saved reservation. Its room is empty until `Room.carry_on` is called."""
        record = saved.reservation
        deadline_ms = saved.state.reservation.deadline_ms
        self = cls(
            record.order,
            record.opening,
            [member_from(each, now) for each in record.holders],
            game,
            settings,
            timeouts,
            deadline_ms=deadline_ms,
            ends_at=now + (deadline_ms - now_ms) / 1000,
        )
        self.room.declined.update(record.declined)
        return self

    def update(self, room_id: str, code: str, match_id: str) -> None:
        """Bring `opening` up to date, unless the room's match has started, which is final."""
        room = self.room
        opening = self.opening
        if opening.status == "started":
            return
        opening.room_id = room_id
        opening.code = code
        opening.absent[:] = room.absent()
        opening.reason = room.cancellation
        if room.played:
            opening.status = "started"
            opening.match_id = match_id
        else:
            opening.status = "cancelled" if room.phase is Phase.CLOSED else "waiting"

    def message(self) -> wire.Reservation:
        """Describe the reservation for the room's members."""
        reservation = self.room.reservation
        fixed = [reservation.holders[each].seat for each in reservation.fixed_picks]
        message = wire.Reservation(
            awaited=map(member_message, self.room.awaited()),
            deadline_ms=self._deadline_ms,
            seats_with_fixed_picks=sorted(fixed),
            ready_check=reservation.ready_check,
        )
        for member in message.awaited:
            member.online = False
        return message

    def saved(self) -> control.SavedReservation:
        """Make the record from which a later lobby restores the reservation."""
        return control.SavedReservation(
            order=self.order,
            opening=self.opening,
            holders=map(member_message, self.room.reservation.holders.values()),
            declined=sorted(self.room.declined),
        )
