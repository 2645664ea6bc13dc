"""When a match's ticks run."""

from tickwright.protocol import wire

cimport cython
from libc.math cimport floor
from libc.stdint cimport int64_t

cdef enum:
    MOST_SLOTS_AT_ONCE = 5

# uvloop's timers have millisecond steps, and so may fire this early.
cdef double SLACK_S = 0.001
cdef double MAX_DEBT_S = 5.0

MAX_SPEED = 16
MAX_CATCH_UP = MOST_SLOTS_AT_ONCE
TIMER_SLACK_S = SLACK_S


def requested_pause(request):
    """Whether a SetPace asks to pause or to play, or None if it only sets the speed."""
    return request.paused if request.HasField("paused") or not request.speed else None


@cython.final
cdef class Schedule:
    """Says when a match's next tick is due, and how many ticks to run now.

    Time is divided into slots of one tick's length, and `speed` ticks run in each slot. Matches
    with the same tick rate and offset have the same slots, so the worker wakes once for them all.
    A schedule begins paused, to wait for players.
    """

    def __cinit__(self, int64_t tick_hz, double now, int64_t next_tick=1):
        if tick_hz < 1:
            raise ValueError(f"tick_hz is at least 1, not {tick_hz}")
        self.tick_hz = tick_hz
        self.next_tick = next_tick
        self.speed = 1
        self.paused = True
        self.gathering = True
        self.rebase(now)

    def set_offset(self, double offset):
        """Shift every slot by a share of a tick. The next tick comes later, never sooner."""
        if offset == self.offset:
            return
        cdef int64_t slot = self.slot + (offset < self.offset)
        self.offset = offset
        self.changed |= not self.paused
        self.go_to_slot(slot)

    def set_pace(self, int64_t speed, bint paused, bint gathering=False):
        """Set the speed and the pause. `gathering` says that a pause is only a wait for players."""
        if not 1 <= speed <= MAX_SPEED:
            raise ValueError(f"the speed is from 1 to {MAX_SPEED}, not {speed}")
        self.changed |= speed != self.speed or paused != self.paused or gathering != self.gathering
        self.promised_tick = max(self.promised_tick, self.next_tick + MOST_TICKS_AHEAD * self.speed)
        self.speed = speed
        self.paused = paused
        self.gathering = gathering

    cpdef int64_t take_due(self, double now, int64_t most=MOST_SLOTS_AT_ONCE) noexcept:
        """Use up the slots that are due, at most `most`, and return how many ticks to run for them.

        After a stall of more than `MAX_DEBT_S`, the missed slots are dropped instead of made up.
        """
        cdef int64_t slots = 0
        if now - self.next_at > MAX_DEBT_S:
            self.rebase(now)
            self.changed = True
        while self.next_at <= now + SLACK_S and (slots < most or self.paused):
            slots += 1
            self.go_to_slot(self.slot + 1)
        return 0 if self.paused else slots * self.speed

    def skip_missed(self, double now):
        """Drop every overdue slot but the last, so that the match does not try to catch up."""
        cdef int64_t latest = <int64_t>floor(now * self.tick_hz - self.offset)
        if latest > self.slot:
            self.go_to_slot(latest)
            self.changed |= not self.paused

    def pass_time(self, double now):
        """Count every tick whose time has come as past, for a match that steps only at some."""
        cdef int64_t slot = <int64_t>floor((now + SLACK_S) * self.tick_hz - self.offset) + 1
        if slot > self.slot:
            if not self.paused:
                self.next_tick += (slot - self.slot) * self.speed
            self.go_to_slot(slot)

    def time_of(self, int64_t tick):
        """When a tick that is not yet past will be due, if the pace stays as it is."""
        cdef int64_t slots = max(tick - self.next_tick, 0) // self.speed
        return self.next_at + <double>slots / self.tick_hz

    cpdef void count_tick(self) noexcept:
        """Note that the next tick has run."""
        self.next_tick += 1

    def seek(self, int64_t next_tick):
        """Go on from another tick, as a replay can."""
        self.next_tick = next_tick
        self.changed = True

    cpdef bint take_change(self) noexcept:
        """Whether clients have come to need a new `message` since the last call."""
        changed = self.changed
        self.changed = False
        return changed

    def message(self, double now):
        """The Pace that lets a client keep time with this schedule."""
        return wire.Pace(
            next_tick=self.next_tick,
            next_in_us=max(<int64_t>((self.next_at - now) * 1e6), 0),
            speed=self.speed,
            paused=self.paused,
            gathering=self.gathering,
        )

    cdef void go_to_slot(self, int64_t slot) noexcept:
        self.slot = slot
        self.next_at = (slot + self.offset) / self.tick_hz

    cdef void rebase(self, double now) noexcept:
        """Go to the first slot after `now`."""
        self.go_to_slot(<int64_t>floor(now * self.tick_hz - self.offset) + 1)
