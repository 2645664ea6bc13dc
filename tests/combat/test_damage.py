"""The damage pipeline, shields, triggers and hooks."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.combat.scenes import buff, duel, hit, scene
from tickwright.combat import Amount, Unit, UnitAction, hook
from tickwright.sim import ONE, fixed


def fighters(source="", target="", extra="", **keywords):
    units = f"[units.a]\nstats = {{ {source} }}\n[units.b]\nstats = {{ max_hp = 1000{target} }}\n"
    play = scene(extra + "\n" + units, **keywords)
    return play, play.spawn("a"), play.spawn("b", team=1)


def test_the_worked_hit_gives_80():
    play, a, b = fighters("attack_power = 40, armour_pen = 25", ", armour = 50")
    assert hit(play, a, b, 60, power=ONE) == 80


@pytest.mark.parametrize(
    ("source", "target", "kind", "lost"),
    [
        ("armour_pen_percent = 50, armour_pen = 25", ", armour = 100", "physical", 80),
        ("armour_pen = 500", ", armour = 100", "physical", 100),
        ("armour_pen = 100", ", armour = 100, resistance = 100", "magic", 50),
        ("resistance_pen = 75", ", resistance = 100", "magic", 80),
        ("", ", armour = 100, resistance = 100", "true", 100),
        ("damage_percent = 50, damage_flat = 10", "", "true", 160),
        ("crit_chance = 100, crit_damage = 250, damage_flat = 1", "", "physical", 251),
    ],
)
def test_stages(source, target, kind, lost):
    play, a, b = fighters(source, target)
    assert hit(play, a, b, 100, type=kind, attack=True) == lost


def test_huge_numbers_do_not_wrap():
    play, a, _ = fighters(extra="[units.boss]\nstats = { max_hp = 1e9, armour = 100 }")
    assert hit(play, a, play.spawn("boss", team=1), 900_000_000) == 450_000_000


def test_healing_and_lifesteal_stop_at_the_most_and_count_no_overkill():
    play, a, b = fighters("lifesteal = 50", extra="[units.rat]\nstats = { max_hp = 10 }")
    a.hp = 10 * ONE
    hit(play, a, b, 40)
    hit(play, a, b, 40, attack=True)
    play.combat.damage.deal(
        play.spawn("rat").id * np.ones(1, int), 500 * ONE, play.combat.by(a), attack=True
    )
    play.combat.damage.heal(b, 500 * ONE)
    play.step()
    assert (play.read(a), play.read(b), len(play.world[Unit])) == (35, 1000, 2)


def test_shields_absorb_by_priority_type_and_ratio_and_expire():
    play, a, b = fighters()
    add = play.combat.shields.add
    add(b, 30 * ONE, seconds=ONE)
    add(b, 100 * ONE, priority=1, ratio=ONE // 2, seconds=2 * ONE)
    add(b, 500 * ONE, priority=9, types=["magic"])
    assert hit(play, a, b, 40) == 0
    assert [play.read(b, "shield"), hit(play, a, b, 40), play.read(b, "shield")] == [590, 10, 560]
    play.advance(2)
    assert (hit(play, a, b, 40), hit(play, a, b, 40, type="magic")) == (40, 0)


def test_a_kill_counts_for_the_summoner_or_the_last_attacker():
    count = '{ set = "kills", value = "board.kills + 1" }'
    scorer = f'globals.score.triggers = {{ on = "kill", do = {count} }}'
    play, a, b = fighters(extra=f'board = ["kills"]\n{scorer}')
    victims = [play.spawn("a", team=1) for _ in range(2)]
    play.combat.damage.deal(victims[0], 999 * ONE, play.combat.by(play.spawn("a", summoner=a.id)))
    hit(play, a, victims[1], 1)
    play.combat.damage.deal([victims[1].id, b.id], 9999 * ONE)
    play.step()
    assert play.combat.board.get(a, "kills") == 2 * ONE


def test_a_stage_can_be_replaced():
    def subtract_armour(combat, hit, source, target):
        hit.amount -= target.armour

    play, a, b = fighters("", ", armour = 30", stages={"mitigation": subtract_armour})
    assert hit(play, a, b, 100) == 70


@settings(max_examples=25)
@given(st.data())
def test_the_kernel_and_python_agree_on_any_volley(data):
    """A traced world resolves hits in Python, and the rollback check's twin in the kernel."""
    play = scene()
    units = [play.spawn("dummy") for _ in range(3)]
    amounts, anyone = st.integers(0, 400 * ONE), st.sampled_from(units)
    names = "armour armour_pen resistance lifesteal damage_percent damage_flat attack_power"
    for unit in units:
        for name in names.split():
            setattr(unit, name, data.draw(amounts))
        unit.crit_chance = 50 * ONE
    for _ in range(data.draw(st.integers(0, 4))):
        priority, ratio = data.draw(st.integers(0, 2)), data.draw(st.integers(0, ONE))
        play.combat.shields.add(
            data.draw(anyone), data.draw(amounts), priority=priority, ratio=ratio
        )
    for kind in data.draw(st.lists(st.sampled_from(["physical", "magic", "true"]), max_size=12)):
        cause = play.combat.by(data.draw(anyone))
        play.combat.damage.deal(
            data.draw(anyone), data.draw(amounts), cause, type=kind, attack=True
        )
    play.step()
    assert all(0 < unit.hp <= unit.max_hp and unit.shield >= 0 for unit in play.world[Unit])


def python_calls(run):
    calls = []
    sys.setprofile(lambda frame, event, argument: calls.append(event))
    try:
        run()
    finally:
        sys.setprofile(None)
    return len(calls)


def test_hits_and_renewals_that_nothing_listens_to_cost_no_python_each():
    def calls_for(count):
        play = scene(
            """
            buffs.chill.duration = 9
            projectiles.shell = { speed = 3000, damage = 1, splash = 500, buff = "chill" }
            units.touchy.triggers = [{ on = "damage_taken", do = { heal = 1 } }]
        """,
            check_rollback=False,
        )
        play.combat.trace.recording = False
        gunner = play.spawn("touchy", (-50, 0), team=1)
        ids = [play.spawn("dummy").id for _ in range(count)]
        for _ in range(2):
            play.combat.projectiles.shoot("shell", play.combat.by(gunner))
            calls = python_calls(play.step)
        assert {play.read(play.combat.unit(each)) for each in ids} == {998}
        return calls

    few = calls_for(10)
    assert calls_for(1000) < few + 100


def listening(*triggers, **keywords):
    listed = ", ".join(f'{{ on = "damage_taken", {each} }}' for each in triggers)
    play, a, b = duel(f'board = ["log"]\n[buffs.ears]\ntriggers = [{listed}]', **keywords)
    buff(play, b, "ears")
    return play, a, b


def note(digit, more=""):
    return f'do = [{{ set = "log", value = "board.log * 10 + {digit}" }}, {more}]'


@pytest.mark.parametrize(
    ("second", "log", "lost"),
    [
        ("", 12345, 10),
        ("{ block = true }", 1235, 10),
        ("{ stop = true }", 12, 10),
        ("{ cancel = true }", 12, 0),
        ('{ set_amount = "event.amount / 2" }', 12345, 5),
    ],
)
def test_triggers_run_by_phase_priority_and_registration(second, log, lost):
    play, a, b = listening(
        f'phase = "late", priority = 9, {note(5)}',
        note(4),
        f"priority = 1, {note(2, second)}",
        f"priority = 1, {note(3)}",
        f'phase = "early", priority = -9, {note(1)}',
        f"when = \"event.amount > 10 or has(target, 'state')\", {note(9)}",
    )
    assert (hit(play, a, b, 10), play.combat.board.get(b, "log") // ONE) == (lost, log)


def test_each_stage_raises_its_trigger():
    stages = ["validate", "power", "critical", "bonus", "mitigation", "shields", "health"]
    play, a, b = listening(
        *(f'stage = "{it}", {note(n)}' for n, it in list(enumerate(stages, 1))[::-1])
    )
    hit(play, a, b, 1)
    assert play.combat.board.get(b, "log") == 1234567 * ONE


@pytest.mark.parametrize("blows", [1, 3])
def test_a_trigger_loop_stops_at_its_limit_and_names_the_chain(blows):
    plan = ", ".join(["{ damage = 0.001 }"] * blows)
    play, a, b = duel(
        f"""
        buffs.thorns.triggers = [{{ on = "damage_taken", do = [{plan}] }}]
        buffs.spite.triggers = [{{ on = "damage_taken", name = "hit_back", do = [{plan}] }}]
    """,
        check_rollback=blows == 1,
    )
    buff(play, a, "thorns")
    buff(play, b, "spite")
    hit(play, a, b, 1)
    chain = "spite.hit_back -> thorns.damage_taken -> spite.hit_back"
    assert f"a loop was stopped at its limit: {chain}" in play.combat.loops.stopped
    assert hit(play, None, b, 0) < 0.01


def test_a_buff_that_keeps_applying_itself_is_stopped():
    play, a, _ = duel('[buffs.b]\nreapply = "replace"\non_add = { add_buff = "b" }')
    buff(play, a, "b")
    assert play.combat.loops.stopped == ["a loop was stopped at its limit: b.on_add -> b.on_add"]


def test_a_games_own_action_has_a_schema_and_a_failure_reason():
    class Execute(UnitAction):
        execute: Amount

        def apply(self, context, unit):
            if unit.hp > self.execute(context):
                return "it is too healthy"
            context.combat.damage.deal(unit, unit.hp, context, type="true")
            return None

    play, a, b = duel("skills.axe.phases = { execute = 300 }", rules={"steps": [Execute]})
    play.cast(a, "axe", b)
    assert play.decisions() == ["failed execute: it is too healthy"]
    b.hp = 300 * ONE
    play.cast(a, "axe", b)
    assert len(play.world[Unit]) == 1


def test_hooks_hear_every_event_of_the_units_that_list_them():
    events = "spawn tick order attack_start cast damage_dealt attack_hit damage_taken heal"
    events = [
        *events.split(),
        "buff_adding",
        "buff_added",
        "buff_removed",
        "kill",
        "death",
        "respawn",
    ]
    heard = set()

    def spy(event):
        def listen(context):
            heard.add(event)
            if event == "damage_taken":
                context.event.amount *= 2

        listen.__name__ = f"on_{event}"
        return hook(event)(listen)

    names = [f"on_{event}" for event in events]
    play, a, b = duel(
        f"""
        buffs.b.duration = 0.1
        skills.jab.phases = {{ damage = 5000, attack = true }}
        units.spy = {{ remains = true, hooks = {names} }}
    """,
        rules={"hooks": map(spy, events)},
    )
    hit(play, a, b, 1)
    assert not heard
    unit = play.spawn("spy")
    play.combat.triggers.signal(unit, "order")
    play.combat.triggers.signal(unit, "attack_start")
    play.combat.damage.heal(unit, ONE)
    buff(play, unit, "b")
    play.cast(unit, "jab", b)
    assert (hit(play, a, unit, "0.5"), hit(play, a, unit, 50)) == (1, 99)
    play.combat.units.revive(unit)
    assert heard == set(events) and unit.hp == fixed.of(100)


def test_a_loop_that_spreads_over_a_crowd_is_stopped_too():
    spread = '{ damage = 0.001, to = { within = 500, teams = "all" } }'
    play = scene(
        f'units.u.triggers = {{ on = "damage_taken", do = {spread} }}', check_rollback=False
    )
    crowd = [play.spawn("u") for _ in range(60)]
    hit(play, None, crowd[0], 1)
    assert play.combat.loops.stopped and min(play.read(each) for each in crowd) > 98


def test_the_oldest_shield_layer_gives_way():
    play, _, b = fighters()
    for amount in range(1, 18):
        play.combat.shields.add(b, amount * ONE)
    assert play.read(b, "shield") == sum(range(2, 18))


def test_a_kill_by_what_a_summon_left_behind_counts_for_its_summoner():
    play, a, b = duel("""
        board = ["kills"]
        globals.score.triggers = { on = "kill", do = { set = "kills" } }
        buffs.doom = { every = 0.2, on_tick = { damage = 9999 } }
    """)
    imp = play.spawn("dummy", summoner=a.id)
    play.combat.buffs.add(b, "doom", play.combat.by(imp))
    play.combat.units.remove(imp)
    play.advance(0.3)
    assert play.combat.board.get(a, "kills") == ONE


def test_a_unit_revived_by_its_death_hook_runs_one_behaviour():
    @hook("death")
    def rise(context):
        context.combat.units.revive(context.source)

    toml = 'behaviours.b.do = { wait = 9 }\nunits.u = { behaviour = "b", hooks = "rise" }'
    play = scene(toml, rules={"hooks": [rise]})
    unit = play.spawn("u", hp=ONE)
    assert hit(play, None, unit, 5) == -99 and len(play.combat.runs.of(unit)) == 1
