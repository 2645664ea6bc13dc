from contextlib import contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickwright.room.errors import RefusalCode, RoomError
from tickwright.room.room import Phase, Room, Timeouts
from tickwright.room.settings import GameLimits, OptionLimits, Settings
from tickwright.room.text import clean_text

GAME = GameLimits(
    name="g",
    rules_hash="abc",
    modes=["framesync"],
    min_players=2,
    max_players=4,
    teams=2,
    picks=2,
    has_bot=True,
    options={"n": OptionLimits(default="1", low=1, high=9)},
)


@contextmanager
def refusal(name, words=""):
    with pytest.raises(RoomError, match=words or None) as caught:
        yield
    assert caught.value.refusal is RefusalCode[name]


def room_of(users="ab", **settings):
    room = Room(GAME, Settings(**settings), Timeouts())
    for user in users:
        room.join(user, user.upper())
    return room


def loading(users="ab"):
    room = room_of(users)
    for user in users:
        room.set_ready(user, True, 0)
    room.start("a", 0)
    return room


def in_battle():
    room = loading()
    for user in "ab":
        room.report_loaded(user, room.generation)
    room.battle_started()
    return room


def test_teams_fill_evenly_and_have_limits():
    room = room_of("abc")
    assert [(each.seat, each.team) for each in room.members.values()] == [(0, 0), (1, 1), (2, 0)]
    with refusal("TEAM_FULL"):
        room.set_team("b", 0)
    room.join("d", "D")
    with refusal("ROOM_FULL"):
        room.join("e", "E")


def test_changing_a_pick_clears_ready():
    room = room_of()
    room.set_ready("b", True, 0)
    room.set_pick("b", 1)
    with refusal("NOT_READY", "waiting for B"):
        room.start("a", 0)


def test_only_the_owner_starts_and_kicks_and_ownership_passes_to_the_earliest_online():
    room = room_of("abc")
    with refusal("NOT_ALLOWED"):
        room.kick("b", "c", 0)
    room.set_online("b", False, 0)
    room.leave("a", 0)
    assert room.owner_id == "c"


def test_an_owner_who_drops_keeps_the_room_for_a_while():
    room = room_of("ab")
    room.set_online("a", False, 100)
    room.expire(119)
    with refusal("NOT_ALLOWED"):
        room.kick("b", "a", 119)
    room.set_online("a", True, 119)
    assert (room.owner_id, room.deadline()) == ("a", None)

    room.set_online("a", False, 200)
    room.set_online("b", False, 200)
    assert room.deadline() == 260  # With nobody to take over, only the seats run out.
    room.set_online("b", True, 230)
    assert room.deadline() == 220
    room.expire(230)
    assert (room.owner_id, room.deadline()) == ("b", 260)


def test_loading_is_a_barrier_that_ignores_old_generations():
    room = loading()
    with refusal("WRONG_PHASE"):
        room.join("c", "C")
    room.cancel_start("a")
    room.set_ready("b", True, 0)
    room.start("a", 0)
    room.start("a", 0)
    room.report_loaded("a", 2)
    room.report_loaded("b", 1)
    assert (room.phase, room.generation) == (Phase.LOADING, 2)
    with refusal("RULES_MISMATCH", "xyz.*abc"):
        room.report_loaded("b", 2, "xyz")
    room.report_loaded("b", 2, "abc")
    assert room.phase is Phase.STARTING


def test_a_leaver_or_two_minutes_ends_loading():
    left, slow = loading("abc"), loading()
    left.leave("c", 1)
    slow.report_loaded("a", 1)
    assert slow.deadline() == 120
    slow.expire(120)
    assert (left.phase, left.notice) == (Phase.LOBBY, "C left")
    assert (slow.phase, slow.notice) == (Phase.LOBBY, "B did not finish loading in time")


def test_a_dropped_player_keeps_the_seat_a_minute_in_the_lobby_and_all_battle():
    lobby, battle = room_of(), in_battle()
    for room in (lobby, battle):
        room.set_online("b", False, 10)
        room.expire(69)
        assert "b" in room.members
        room.expire(70)
    assert (list(lobby.members), list(battle.members)) == (["a"], ["a", "b"])


def test_a_room_with_only_bots_online_closes():
    room = room_of("a")
    room.add_bot("a", 0)
    room.set_online("a", False, 0)
    room.expire(room.deadline())
    assert room.phase is Phase.CLOSED


def test_a_rematch_needs_every_vote():
    room = in_battle()
    room.battle_ended(5)
    room.rematch("b", 5)
    assert room.phase is Phase.LOBBY
    room.rematch("a", 5)
    assert (room.phase, room.generation) == (Phase.LOADING, 2)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"seats": 9}, "2 to 4 players"),
        ({"mode": "statesync"}, "played in framesync"),
        ({"options": {"n": "10"}}, "from 1 to 9"),
        ({"options": {"n": "²"}}, "from 1 to 9"),
        ({"options": {"m": "1"}}, "no option 'm'"),
        ({"late_join": True}, "late"),
        ({"title": "x" * 65}, "65 characters"),
    ],
)
def test_settings_are_checked(settings, words):
    with refusal("INVALID_ARGUMENT", words):
        room_of(**settings)


def test_names_are_tidied_but_stay_text():
    assert clean_text("  Zoe\u0308 \n <b>玩家</b> ", "name", 32) == "Zoë <b>玩家</b>"
    for bad in (" ", "a\x1b[2J", "a\u202eb"):
        with refusal("INVALID_ARGUMENT"):
            clean_text(bad, "name", 32)


def test_a_name_must_show_something():
    for blank in ("\u200b", "\u3164 \u2800", "\ufeff\u00ad", "\ufe0f\u0301", "\U000e0041\u2065"):
        with refusal("INVALID_ARGUMENT"):
            clean_text(blank, "name", 32)
        assert clean_text(blank, "title", 32, optional=True) == ""
    for name in ("\U0001f469\u200d\U0001f680", "\u0645\u06cc\u200c\u0631", "."):
        assert clean_text(name, "name", 32) == name


MOVES = [
    lambda room, user, now: user in room.members or room.join(user, user),
    lambda room, user, now: room.leave(user, now),
    lambda room, user, now: room.set_ready(user, True, now),
    lambda room, user, now: room.set_online(user, now % 2 == 0, now),
    lambda room, user, now: room.set_team(user, now % 3),
    lambda room, user, now: room.start(user, now),
    lambda room, user, now: room.add_bot(user, now),
    lambda room, user, now: room.report_loaded(user, room.generation),
    lambda room, user, now: room.phase is Phase.STARTING and room.battle_started(),
    lambda room, user, now: room.battle_ended(now),
    lambda room, user, now: room.expire(now),
]


@given(st.lists(st.tuples(st.sampled_from(MOVES), st.sampled_from("abcde")), min_size=40))
def test_any_order_of_requests_keeps_a_room_sound(moves):
    room = loading()

    def state():
        return repr((room.phase, room.owner_id, room.members))

    for step, (move, user) in enumerate(moves):
        before, revision = state(), room.revision
        with suppress(RoomError):
            move(room, user, 7 * step)
        assert state() == before or room.revision > revision
        if room.phase is Phase.CLOSED:
            break
        assert len({each.seat for each in room.members.values()}) == len(room.members) <= 4
        assert not room.members[room.owner_id].bot


def test_a_new_bot_does_not_take_the_name_of_one_that_is_there():
    room = room_of("a")
    for _ in range(2):
        room.add_bot("a", 0)
    room.kick("a", list(room.members)[1], 0)
    room.add_bot("a", 0)
    assert [each.name for each in room.members.values()] == ["A", "Bot 2", "Bot 1"]
