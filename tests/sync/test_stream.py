"""`stream.pyx` writes a `wire.State` by hand, and must write what protobuf would."""

from types import SimpleNamespace

from hypothesis import example, given
from hypothesis import strategies as st

from tickwright.protocol import encode, wire
from tickwright.sim.jumps import JumpLog
from tickwright.sync.stream import ShownEvent, Stream
from tickwright.sync.subscriber import Subscriber

LAST_TICK = 2**32 - 1

events = st.builds(
    wire.WorldEvent,
    tick=st.integers(0, LAST_TICK),
    type=st.integers(0, 300),
    values=st.lists(st.integers(-(2**63), 2**63 - 1), max_size=4),
)


@given(
    ticks=st.lists(st.integers(0, LAST_TICK), min_size=2, max_size=2, unique=True).map(sorted),
    delta=st.binary(max_size=300),
    earlier_events=st.integers(0, 200),
    new_events=st.lists(events, max_size=3),
)
@example(
    ticks=[0, LAST_TICK],
    delta=bytes(range(256)) * 80,
    earlier_events=20_000,
    new_events=[wire.WorldEvent()],
)
def test_an_update_has_protobufs_bytes(ticks, delta, earlier_events, new_events):
    viewpoint = SimpleNamespace(look=lambda: None, previous=None, snapshot=None)
    stream = Stream(viewpoint, SimpleNamespace(encode=lambda old, new: delta), JumpLog(), 0)
    sent = []
    stream.subscribers.append(Subscriber(SimpleNamespace(backlog=0, send=sent.append), "", 0, None))
    for _ in range(earlier_events):
        stream.add_event(ShownEvent(wire.WorldEvent()))
    baseline, tick = ticks
    stream.publish(baseline, False)
    for each in new_events:
        stream.add_event(ShownEvent(each))
    stream.publish(tick, False)
    expected = wire.State(
        tick=tick,
        back=tick - baseline,
        delta=delta,
        events=new_events,
        first_event=earlier_events + 1 if new_events else 0,
    )
    assert sent[1:] == [encode(expected)]
