"""Skills, and the node runtime beneath skills, flows, machines and trees."""

import pytest

from tests.combat.scenes import buff, duel, scene
from tickwright.combat import Obstacle, Refusal, Run
from tickwright.sim import ONE


def test_cost_cooldown_charges_ranks_range_and_requirements():
    play, a, b = duel("""
        buffs.hush.grants = ["state.silenced"]
        [skills.zap]
        aim = "unit"
        ranks = 2
        range = 80
        cost = 30
        cooldown = 1
        charges = 2
        phases = { damage = [10, 25] }
    """)
    skills = play.combat.skills
    assert skills.press(a, "zap", target=b) is Refusal.NOT_LEARNED
    assert play.cast(a, "zap", a) is Refusal.BAD_TARGET
    assert play.cast(a, "zap", play.spawn("dummy", (101, 0), team=1)) is Refusal.OUT_OF_RANGE
    results = [play.cast(a, "zap", b, rank=rank) for rank in (1, 2, 2)]
    assert results == [Refusal.NONE, Refusal.NONE, Refusal.COOLING_DOWN]
    play.step(27)
    assert [play.cast(a, "zap", b) for _ in range(2)] == [Refusal.NONE, Refusal.COOLING_DOWN]
    play.advance(1)
    assert (play.read(b), play.cast(a, "zap", b)) == (940, Refusal.NO_MANA)
    buff(play, a, "hush")
    assert skills.check(a, "zap", target=b) is Refusal.UNABLE


def test_a_charge_is_held_aimed_and_released():
    play, a, b = duel("""
        [skills.draw]
        phases = [{ wait_for = "release" }, { damage = "100 * charge", to = { within = 5 } }]
    """)
    play.cast(a, "draw", (0, 500))
    play.combat.skills.hold(a, "draw", point=(b.x, b.y))
    play.step(44)
    assert play.cast(a, "draw") is Refusal.BUSY
    play.step(14)
    play.combat.skills.release(a, "draw")
    play.step()
    assert play.read(b) == 800


CHANNEL = """
buffs.stun = { duration = 0.1, grants = ["state.stunned"] }
buffs.focus = {}
[skills.beam.phases]
scope = { repeat = 5, interval = 0.5, do = { damage = 10 } }
tags = ["state.rooted"]
buffs = ["focus"]
on_exit = { heal = 1 }
"""


@pytest.mark.parametrize("ending", ["stun", "cancel", "death", "removal", "time"])
def test_a_channel_gives_up_what_it_holds_however_it_ends(ending):
    play, a, b = duel(CHANNEL)
    play.cast(a, "beam", b)
    play.advance(0.6)
    assert a.rooted and play.buffs(a) == {"focus": 1}
    {
        "stun": lambda: play.combat.buffs.add(a, "stun"),
        "cancel": lambda: play.combat.skills.cancel(a),
        "death": lambda: play.combat.damage.deal(a, 5000 * ONE),
        "removal": lambda: play.combat.units.remove(a),
        "time": lambda: None,
    }[ending]()
    play.advance(2)
    assert play.read(b) == (951 if ending == "time" else 981)
    assert not any(len(play.world[name]) for name in ("run", "node_state", "tag_count", "buff"))
    if ending == "stun":
        assert "interrupted beam: its unit has state.stunned" in play.decisions()


def test_a_paused_cast_keeps_its_place():
    play, a, b = duel("skills.s.phases = [{ wait = 1 }, { damage = 10 }]")
    play.cast(a, "s", b)
    play.step(10)
    (run,) = play.combat.skills.casting(a)
    play.combat.runs.pause(run)
    play.step(50)
    play.combat.runs.resume(run)
    play.step(19)
    assert play.read(b) == 1000
    play.step()
    assert play.read(b) == 990


def test_a_passive_follows_its_rank_and_the_library_finds_skills_by_tag():
    play, a, _ = duel("""
        tags = ["school.earth"]
        buffs.hide.modifiers = [{ stat = "armour", add = [2, 5] }]
        skills.hide = { ranks = 2, passive = "hide", tags = ["school.earth"] }
        skills.other = {}
    """)
    assert play.cast(a, "hide", rank=2) is Refusal.PASSIVE and play.read(a, "armour") == 5
    assert [skill.name for skill in play.combat.rules.skills.tagged("school")] == ["hide"]


def mark(number):
    return f'{{ cue = "mark", value = {number} }}'


def marks(node, events=None, extra="", ticks=40):
    """Runs a node and then mark 99, and gives (tick, mark) for each mark reached.

    `events` has, by tick, a value for board.flag or the name of a signal.
    """
    play = scene(f"""
        cues = ["mark"]
        board = ["flag"]
        signals = ["go"]
        {extra or f"behaviours.main.do = [{node}, {mark(99)}]"}
    """)
    unit, seen = play.spawn("dummy"), []
    play.combat.runs.start(unit, "main")
    for tick in range(ticks):
        event = (events or {}).get(tick)
        if isinstance(event, str):
            play.combat.triggers.signal(unit, event)
        elif event is not None:
            play.combat.board.set(unit, "flag", event * ONE)
        play.step()
        seen += [(tick, cue.value // ONE) for cue in play.world.announced]
    return seen


WAIT, LONG, FAIL = "{ wait = 0.1 }", "{ wait = 0.5 }", "{ gate = false }"
FLAGGED = f'{{ when = "board.flag", do = [{mark(1)}, {LONG}, {mark(2)}] }}'
COMPLETE = f'{{ choose = [{FLAGGED}], otherwise = "complete" }}'
IDLING = f"{{ scope = {LONG}, on_exit = {mark(2)} }}"


@pytest.mark.parametrize(
    ("node", "events", "expected"),
    [
        (f"[{mark(1)}, {WAIT}, {mark(2)}, {FAIL}]", {}, [(0, 1), (3, 2)]),
        (
            f"{{ parallel = [[{LONG}, {mark(1)}], [{WAIT}, {mark(2)}]] }}",
            {},
            [(3, 2), (15, 1), (15, 99)],
        ),
        (f"{{ parallel = [[{LONG}, {mark(1)}], [{WAIT}, {FAIL}]] }}", {}, []),
        (f"{{ race = [[{LONG}, {mark(1)}], {WAIT}] }}", {}, [(3, 99)]),
        (f"{{ select = [{FAIL}, [{WAIT}, {FAIL}], {mark(1)}, {mark(2)}] }}", {}, [(3, 1), (3, 99)]),
        (f"{{ invert = {FAIL} }}", {}, [(0, 99)]),
        (
            f"{{ repeat = 3, interval = 0.1, do = {mark(1)} }}",
            {},
            [(0, 1), (3, 1), (6, 1), (6, 99)],
        ),
        (
            f"{{ repeat = 0, interval = 0.5, do = [{mark(1)}, {FAIL}] }}",
            {},
            [(0, 1), (15, 1), (30, 1)],
        ),
        (f"{{ timeout = 0.1, do = {{ scope = {LONG}, on_exit = {mark(1)} }} }}", {}, [(3, 1)]),
        (f"{{ timeout = 0.5, do = {WAIT} }}", {}, [(3, 99)]),
        ('{ until = "board.flag > 1", timeout = 1 }', {4: 1, 7: 2}, [(7, 99)]),
        ('{ until = "board.flag", timeout = 0.1 }', {7: 2}, []),
        ('[{ wait_for = "go" }, { wait_for = "go" }]', {4: "go", 9: "go"}, [(10, 99)]),
        ('{ wait_for = "go", timeout = 0.1 }', {9: "go"}, []),
        (
            f"{{ timeline = [{{ at = 0.5, do = {mark(2)} }}, {{ at = 0, do = {mark(1)} }}] }}",
            {},
            [(0, 1), (15, 2), (15, 99)],
        ),
        (f"{{ plan = [{{ heal = 1 }}, {mark(1)}] }}", {}, [(0, 1), (0, 99)]),
        (f"{{ choose = [{FLAGGED}] }}", {}, [(0, 99)]),
        (f'{{ choose = [{FLAGGED}], otherwise = "fail" }}', {}, []),
        (
            f'{{ choose = [{FLAGGED}], otherwise = "wait" }}',
            {5: 1, 6: 0},
            [(5, 1), (20, 2), (20, 99)],
        ),
        (
            f"{{ choose = [{FLAGGED}, {{ do = {mark(3)} }}], continuous = true }}",
            {0: 1, 5: 0},
            [(0, 1), (5, 3), (5, 99)],
        ),
        (
            f"{{ scope = {COMPLETE}, on_exit = {mark(4)} }}",
            {},
            [(0, 4)],
        ),
        (
            f'{{ select = [[{{ gate = "board.flag" }}, {mark(1)}], {IDLING}], reactive = true }}',
            {5: 1},
            [(5, 1), (5, 2), (5, 99)],
        ),
    ],
)
def test_nodes(node, events, expected):
    assert marks(node, events) == expected


def test_machines_nest_with_predicate_timed_and_event_transitions_and_hooks():
    machines = f"""
        [behaviours.inner.do]
        start = "left"
        machine.left = {{ on_enter = {mark(3)}, do = {WAIT}, next = {{ to = "right" }} }}
        machine.right = {{ on_enter = {mark(4)}, on_exit = {mark(5)}, do = {{ wait = 9 }} }}
        [behaviours.outer.do]
        start = "idle"
        machine.idle = {{ on_exit = {mark(1)}, next = {{ to = "busy", when = "board.flag" }} }}
        machine.busy = {{ do = {{ behaviour = "inner" }}, next = {{ to = "rest", on = "go" }} }}
        machine.rest = {{ on_enter = {mark(6)}, next = {{ to = "end", after = 0.2 }} }}
        machine.end = {{}}
        [behaviours.main]
        do = [{{ behaviour = "outer" }}, {mark(99)}]
    """
    expected = [(2, 1), (2, 3), (5, 4), (11, 5), (11, 6), (17, 99)]
    assert marks(None, {2: 1, 10: "go"}, machines) == expected


def test_a_tree_finds_walks_round_a_wall_and_casts():
    play = scene("""
        skills.bite = { aim = "unit", range = 20, phases = [{ wait = 0.2 }, { damage = 400 }] }
        units.wolf = { radius = 10, stats = { speed = 300 }, skills = "bite", behaviour = "hunt" }
        [behaviours.hunt.do]
        repeat = 0
        interval = 0.2
        do = [
          { find = { within = 900, around = "source", best = "nearest" } },
          { move_to = "target", within = 15 },
          { cast = "bite" },
        ]
    """)
    play.world.spawn(Obstacle.box(150 * ONE, 0, 40 * ONE, 300 * ONE))
    play.spawn("wolf")
    far, near = (play.spawn("dummy", (x, 0), team=1).id for x in (800, 300))
    play.advance(4)
    assert (play.combat.unit(near).id, play.read(play.combat.unit(far))) == (0, 1000)
    assert [line.split()[2] for line in play.explain(kind="death").splitlines()] == [
        "spawn",
        "behaviour",
        "cast",
        "damage",
        "death",
    ]


def test_an_endless_instant_loop_yields_to_the_next_tick():
    play, a, _ = duel("skills.s.phases = { repeat = 2500, do = { mana = -0.01 } }")
    play.cast(a, "s", a)
    assert len(play.world[Run]) == 1
    play.step(2)
    assert len(play.world[Run]) == 0 and round(play.read(a, "mana")) == 75


def test_parallel_waiters_hear_the_same_signal():
    both = '{ parallel = [{ wait_for = "go" }, { wait_for = "go" }] }'
    assert marks(both, {4: "go"}) == [(5, 99)]


def test_a_branch_that_takes_over_keeps_its_path_and_its_buff():
    play, a, b = duel(
        """
        board = ["flag"]
        buffs.b = {}
        [behaviours.main.do]
        reactive = true
        select = [
          [{ gate = "board.flag" }, { scope = { move_to = "target" }, buffs = "b" }],
          { scope = { move_to = "point" }, buffs = "b" },
        ]
    """,
        gap=900,
    )
    play.combat.runs.start(a, "main", play.combat.by(a, b).copy(x=0, y=900 * ONE))
    play.step(3)
    play.combat.board.set(a, "flag", ONE)
    play.step(3)
    assert (round(play.read(a, "x")), play.buffs(a)) == (30, {"b": 1})
