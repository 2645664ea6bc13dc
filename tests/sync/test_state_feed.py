from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.feeds import Theatre
from tests.support.games import Bang, Beacon, Order, Unit, Walker, fog
from tickwright.games import swarm
from tickwright.protocol import TickwrightError, wire
from tickwright.sim import Interest, Table
from tickwright.sync.delta_decoder import DeltaDecoder
from tickwright.sync.schema import schema_of


def march(units: Table[Unit]):
    for unit in units:
        unit.y += 10 * (unit.seat == -1)


def near(**interest):
    return replace(
        fog, vision=None, interest=Interest(follow=Unit, radius=9000, margin=0, **interest)
    )


@pytest.mark.parametrize("switched_off", [False, 0, ()])
def test_interest_and_vision_that_are_false_hide_nothing(switched_off):
    theatre = Theatre(replace(fog, interest=switched_off, vision=switched_off))
    theatre.world.spawn(Unit(seat=0, sight=5))
    theatre.world.spawn(Beacon(x=900))
    viewer = theatre.viewer(0)
    theatre.tick()
    assert len(viewer.rows("beacon")) == 1


def test_viewers_of_one_view_share_the_same_bytes_even_after_joining_late():
    theatre = Theatre(swarm.game)
    early = theatre.viewer(0)
    theatre.tick(5)
    late = theatre.viewer(1)
    theatre.tick(20)
    assert late.states[0].back == 0
    assert late.states[1:] == early.states[6:]
    assert late.rows("npc") == theatre.world[swarm.Npc].matrix()[:, :4].tolist()


def test_steady_motion_costs_nothing_per_row():
    theatre = Theatre(replace(fog, systems=[march], interest=None, vision=None))
    theatre.world.spawn_many(Unit, 1000)
    viewer = theatre.viewer(0)
    theatre.tick(3)
    assert len(viewer.states[-1].delta) < 16


def test_a_team_shares_a_view_and_follows_a_change_of_team():
    game = replace(fog, tables=[Order], events=[], interest=None, vision=None)
    theatre = Theatre(game)
    theatre.world.spawn(Order(team=0, badge=7))
    first, mate = theatre.viewer(0), theatre.viewer(2)
    theatre.tick()
    rival = theatre.viewer(1)
    theatre.tick()
    assert (first.states, first.rows("order"), rival.rows("order")) == (
        mate.states,
        [[1, 0, 7]],
        [],
    )
    theatre.world.seats[2].team = 1
    theatre.tick()
    assert mate.rows("order") == []


def test_a_field_whose_only_update_was_skipped_still_converges():
    theatre = Theatre(near())
    unit, viewer = theatre.world.spawn(Unit()), theatre.viewer(0)
    theatre.tick()
    viewer.backlog, unit.badge = 1 << 20, 5
    theatre.tick(9)
    viewer.backlog = 0
    theatre.tick()
    assert (len(viewer.states), viewer.follower.view["unit"][0].badge) == (2, 5)


def test_an_unknown_baseline_asks_once_for_a_full_state():
    theatre = Theatre(swarm.game)
    viewer, other = theatre.viewer(0), Theatre(swarm.game).viewer(0)
    theatre.tick(4)
    for state in (viewer.states[0], *viewer.states[2:]):
        other.follower.receive(state, 0, 0)
    assert (other.follower.replies, other.follower.received_tick) == ([wire.NeedFullState()], 1)


def test_near_middle_and_far_rows_update_at_their_own_rates():
    theatre = Theatre(replace(near(periods=(1, 2, 4)), systems=[march]))
    for x in (100, 4000, 8000):
        theatre.world.spawn(Unit(x=x))
    viewer, seen = theatre.viewer(0), []
    for _ in range(8):
        theatre.tick()
        seen.append([unit.y for unit in viewer.follower.view["unit"]])
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [8, 4, 2]


def test_a_budget_serves_top_priority_first_starves_nothing_and_never_delays_a_removal():
    theatre = Theatre(near(budget_bytes=120))
    world, viewer = theatre.world, theatre.viewer(0)
    units = [world.spawn(Unit(x=10 * n)) for n in range(100)]
    beacon = world.spawn(Beacon(x=8000))
    for _ in range(60):
        for row in (*units, beacon):
            row.badge = world.tick**3
        theatre.tick()
        assert viewer.follower.view["beacon"][0].badge == beacon.badge
    overhead = 100 // 8 + 20
    assert max(len(state.delta) for state in viewer.states[1:]) <= 120 + overhead
    shown = [unit.badge for unit in viewer.follower.view["unit"]]
    assert (len(shown), shown[0]) == (100, units[0].badge)
    assert min(shown) >= 50**3
    for unit in units:
        world.despawn(unit)
    theatre.tick()
    assert viewer.rows("unit") == []


@pytest.mark.parametrize(("missed", "gaps"), [(512, 0), (513, 1)])
def test_events_resume_from_a_cursor_or_flag_a_gap(missed, gaps):
    theatre = Theatre(near())
    viewer, join = theatre.viewer(0), wire.JoinMatch()
    theatre.world.emit(Bang(x=0, y=0, badge=-1))
    theatre.tick()
    theatre.feed.unsubscribe(viewer.subscriber)
    for badge in range(missed):
        theatre.world.emit(Bang(x=0, y=0, badge=badge))
    theatre.tick(2)
    viewer.follower.resume_point(join)
    theatre.feed.subscribe(viewer.subscriber, join.last_event)
    theatre.tick(2)
    assert [event.badge for event in viewer.events] == [-1, *range(gaps, missed)]
    assert viewer.stats.event_gaps == gaps


@pytest.mark.parametrize("period", [1, 2])
def test_others_are_drawn_three_ticks_behind_and_extrapolation_is_bounded(period):
    theatre = Theatre(replace(near(periods=(period,) * 3), systems=[march]))
    theatre.world.spawn(Unit())
    viewer = theatre.viewer(0)
    theatre.tick(21)
    drawn = [viewer.follower.interpolated(t / 30)["unit"][0].y for t in (21, 21.5, 22.3, 25, 90)]
    assert drawn == [180, 185, 193, 220, 240]


@given(st.data())
def test_a_damaged_delta_is_refused_or_harmless(data):
    theatre = Theatre(swarm.game)
    viewer = theatre.viewer(0)
    theatre.tick(2)
    decoder, (full, delta) = DeltaDecoder(schema_of(swarm.game)), (s.delta for s in viewer.states)
    baseline = decoder.decode(None, 1, full)
    damaged = bytearray(delta)
    damaged[data.draw(st.integers(0, len(delta) - 1))] = data.draw(st.integers(0, 255))
    with suppress(TickwrightError):
        decoder.decode(baseline, 2, bytes(damaged))
    with pytest.raises(TickwrightError, match="the delta of tick 2 is bad"):
        decoder.decode(baseline, 2, delta[: data.draw(st.integers(0, len(delta) - 1))])
    assert decoder.decode(baseline, 2, delta).table(2)[:, 2].tolist() == [
        r[1] for r in viewer.rows("npc")
    ]


def test_a_spectator_may_move_its_viewport_even_where_players_may_not():
    theatre = Theatre(near(), see_all=True)
    theatre.world.spawn(Unit(x=50_000))
    viewers = theatre.viewer(0), theatre.viewer(-1)
    for each in viewers:
        theatre.feed.set_viewport(
            each.subscriber, wire.Viewport(x=50_000, half_width=9, half_height=9)
        )
    theatre.tick()
    assert [len(each.rows("unit")) for each in viewers] == [0, 1]


def test_interest_follows_the_declared_table_even_a_public_one():
    theatre = Theatre(
        replace(
            fog,
            tables=[Unit, Walker],
            vision=None,
            interest=Interest(follow=Walker, radius=9, margin=0),
        )
    )
    for row in (Unit(seat=0), Walker(seat=0, x=500), Unit(x=3, badge=1), Unit(x=503, badge=2)):
        theatre.world.spawn(row)
    viewer = theatre.viewer(0)
    theatre.tick()
    assert [unit.badge for unit in viewer.follower.view["unit"]] == [0, 2]
