"""One seat of a match, and closing a tick's frame over all of them."""

from tickwright.sim import Frame

cimport cython
from libc.stdint cimport int64_t

from tickwright.sync.inputs cimport InputQueue

cdef object empty_frame = Frame()
# A named tuple's own constructor is Python.
cdef object make_tuple = tuple.__new__


@cython.final
cdef class Player:
    """A member of the room who has a seat: a person, or the game's bot."""

    cdef readonly object member
    cdef readonly object inbox
    cdef readonly object bot
    # A person's connection, if there is one.
    cdef readonly object subscriber

    def __cinit__(self, member, inbox, bot):
        self.member = member
        self.inbox = inbox
        self.bot = bot

    def connect(self, subscriber):
        """Count the player as connected through this subscriber."""
        self.subscriber = subscriber

    def disconnect(self):
        """Count the player as away."""
        self.subscriber = None


@cython.final
cdef class Seat:
    """A seat, with the player who has it and the player who the world believes has it.

    A tick reports only the difference, so a connection that flaps between ticks costs nothing.
    """

    cdef readonly int64_t index
    cdef readonly InputQueue queue
    cdef readonly Player player
    cdef readonly Player player_in_world
    cdef readonly bint connected_in_world
    # The last tick at which the seat's player was connected.
    cdef readonly int64_t connected_at

    def __cinit__(self, int64_t index, InputQueue queue not None, int64_t tick):
        self.index = index
        self.queue = queue
        self.connected_at = tick

    def sit(self, Player player not None):
        """Give the seat to a player. The world hears of that in a later frame."""
        self.player = player

    def vacate(self):
        """Empty the seat, and drop its player's waiting inputs."""
        self.player = None
        self.queue.restart(self.queue.held)

    def note_connected(self, int64_t tick):
        """Count the player as connected until this tick, though no frame was closed then."""
        self.connected_at = tick

    def tell_world(self, Player player, bint connected):
        """Note what the world knows of the seat from now on."""
        self.player_in_world = player
        self.connected_in_world = connected


def close_frame(list seats, int64_t tick, int64_t grace_ticks, report_change, note_once):
    """Make the frame for a tick, from the inputs and the changes of seat that have arrived.

    `report_change(seat, connected, tick)` gives the `SeatChange`s for a seat about which the world
    is out of date; a drop counts only after `grace_ticks`. `note_once(seat)` hears of each
    input with a `once` field that a person's seat applies.
    """
    cdef list inputs = []
    cdef list changes = []
    cdef Seat seat
    cdef Player player
    cdef tuple entry
    cdef bint connected, is_in_grace
    for seat in seats:
        player = seat.player
        connected = player is not None and (player.subscriber is not None or player.bot is not None)
        if connected:
            seat.connected_at = tick
        is_in_grace = not connected and tick - seat.connected_at <= grace_ticks
        if player is not seat.player_in_world:
            changes += report_change(seat, connected, tick)
        elif connected != seat.connected_in_world and not is_in_grace:
            changes += report_change(seat, connected, tick)
        entry = None
        if seat.queue.waiting:
            entry = seat.queue.take(tick)
            if entry is not None and seat.queue.applied and entry != seat.queue.held:
                note_once(seat)
        elif not connected:
            entry = seat.queue.release()
        if entry is not None:
            inputs.append((seat.index,) + entry)
    if not (inputs or changes):
        return empty_frame
    return make_tuple(Frame, (tuple(inputs), tuple(changes)))
