"""Who had each seat of a match at each recent tick, as a client is told."""

from tickwright.protocol import wire

_KEPT_A_SEAT = 16


class Occupants:
    """The last 16 players to have had each seat, each with the tick from which they had it."""

    def __init__(self) -> None:
        self._by_seat: dict[int, list[wire.Occupant]] = {}
        """Oldest first."""

    def on_joined(self, joined: wire.MatchJoined) -> None:
        """Take the occupants in a greeting. An older server says only who sits where now."""
        for each in joined.occupants or [wire.Occupant(member=each) for each in joined.members]:
            self.add(each)

    def add(self, occupant: wire.Occupant) -> None:
        """Add an occupant in place of any from its tick on, which a reconnection repeats."""
        seat = occupant.member.seat
        known = self._by_seat.get(seat, ())
        earlier = [each for each in known if each.since_tick < occupant.since_tick]
        self._by_seat[seat] = [*earlier, occupant][-_KEPT_A_SEAT:]

    def at(self, seat: int, tick: int) -> wire.Member | None:
        """Who had a seat at a tick, or had last had it, or None if that is not known."""
        known = reversed(self._by_seat.get(seat, ()))
        return next((each.member for each in known if each.since_tick <= tick), None)
