"""Each hero's skills at their top rank, cast through a player's input."""

import pytest

from tests.games.test_moba import Match, number
from tickwright.games.moba import Command, Fighter, Reason
from tickwright.sim import ONE

EAST = (2348, 2048)


class Trial(Match):
    """The rival stands 300 to the east. Neither hero attacks unless a test lets it."""

    def __init__(self, name, rival_at=EAST):
        super().__init__(name, level=25, rival_at=rival_at)
        self.combat.trace.recording = True
        self.combat.buffs.add(self.rival, "channelling")
        self.combat.buffs.add(self.me, "drawing")
        self.step()

    def arm(self):
        self.combat.buffs.remove(self.me, "drawing")
        self.step()

    def hits(self, unit=None):
        """What each hit on a unit was worth before its defences."""
        unit, found = unit or self.rival, []
        for each in self.combat.trace.recent:
            if each.kind == "damage" and each.target == unit.id:
                defence = {"physical": unit.armour, "magic": unit.resistance}.get(each.name, 0)
                found.append(round(float(each.detail.split()[0]) * (1 + number(defence) / 100)))
        return found


def test_shield_rush_dashes_and_stuns_what_it_passes():
    trial = Trial("bram")
    trial.cast("shield_rush", (2408, 2048))
    trial.step(12)
    assert number(trial.me.x) == pytest.approx(2408, abs=15)
    assert trial.hits() == [190] and "stunned" in trial.buffs(trial.rival)
    chain = [each.kind for each in trial.combat.trace.last("damage").chain()]
    assert chain == ["input", "cast", "area", "damage"]


def test_bulwark_absorbs_and_barbed_plate_returns_attacks_only():
    trial = Trial("bram")
    trial.cast("bulwark")
    me, by_rival = trial.me, trial.combat.by(trial.rival)
    for attack in (False, True):
        trial.combat.damage.deal(me, 100 * ONE, by_rival, type="true", attack=attack)
        trial.step()
    assert (me.hp, me.shield) == (me.max_hp, 70 * ONE)
    assert trial.hits() == [45]


def test_upheaval_drags_in_and_slows():
    trial = Trial("bram")
    speed = trial.rival.speed
    trial.cast("upheaval")
    trial.step(25)
    assert number(trial.rival.x - trial.me.x) == pytest.approx(50, abs=2)
    assert trial.hits() == [400] and trial.rival.speed == speed // 2


@pytest.mark.parametrize(
    ("held", "away", "hits"), [(0, 300, [170]), (0, 600, []), (40, 600, [330])]
)
def test_a_drawn_shot_grows_with_its_draw_and_goes_where_it_is_released(held, away, hits):
    trial = Trial("wren", rival_at=(2048 + away, 2048))
    trial.cast("drawn_shot", (0, 0))
    trial.step(held)
    trial.give(Command.RELEASE, EAST, slot=0)
    trial.combat.buffs.add(trial.me, "channelling")
    trial.step(20)
    assert trial.hits() == hits


def test_a_volley_slows_and_a_slow_pauses_tailwind():
    trial = Trial("wren")
    trial.cast("volley", EAST)
    trial.step(10)
    assert trial.hits() == [75] and "slowed" in trial.buffs(trial.rival)
    trial.combat.buffs.add(trial.me, "slowed")
    trial.step()
    assert "tailwind" not in trial.buffs(trial.me)
    trial.step(60)
    assert "tailwind" in trial.buffs(trial.me)


@pytest.mark.parametrize(("ending", "flights"), [("none", 10), ("stun", 3), ("order", 3)])
def test_arrowstorm_is_a_channel_that_a_stun_or_an_order_breaks(ending, flights):
    trial = Trial("wren")
    trial.cast("arrowstorm", EAST)
    trial.step(20)
    if ending == "stun":
        trial.combat.buffs.add(trial.me, "stunned")
    elif ending == "order":
        trial.give(Command.MOVE, (2000, 2048))
    trial.step(80)
    assert trial.hits() == [74] * flights and not trial.me.rooted


@pytest.mark.parametrize(("aim", "hits"), [(EAST, [215, 20, 20, 20]), ((2348, 2348), [])])
def test_a_firebolt_can_miss_and_burns_what_it_hits(aim, hits):
    trial = Trial("cinder")
    trial.cast("firebolt", aim)
    trial.step(105)
    assert trial.hits() == hits


def test_flashfire_blinks_twice_and_then_waits():
    trial = Trial("cinder")
    for place in ((2348, 2100), (2348, 2400)):
        trial.cast("flashfire", place)
        assert (number(trial.me.x), number(trial.me.y)) == place
    assert trial.hits() == [130]
    assert trial.give(Command.CAST, slot=1) == Reason.COOLING_DOWN


def test_immolate_burns_until_it_is_switched_off_or_the_mana_is_gone():
    trial = Trial("cinder", rival_at=(2148, 2048))
    for _ in range(2):
        trial.cast("immolate")
        trial.step(35)
    assert trial.hits() == [36, 36] and "ablaze" not in trial.buffs(trial.me)
    trial.cast("immolate")
    trial.me.mana = 0
    trial.step(16)
    assert "ablaze" not in trial.buffs(trial.me)


def test_a_meteor_lands_a_second_later():
    trial = Trial("cinder")
    trial.cast("meteor", EAST)
    trial.step(29)
    assert trial.hits() == []
    trial.step()
    assert trial.hits() == [540] and "stunned" in trial.buffs(trial.rival)


def test_brambles_snare_and_then_wear_down():
    trial = Trial("moss")
    trial.cast("brambles", EAST)
    assert "snared" in trial.buffs(trial.rival)
    trial.step(130)
    assert trial.hits() == [28] * 8


def test_hounds_obey_their_summoners_seat_return_to_heel_and_leave():
    trial = Trial("moss", rival_at=(3700, 400))
    trial.cast("call_the_pack")
    sent, kept = trial.world[Fighter].where("summoner", trial.me.id)
    assert trial.give(Command.MOVE, seat=1, unit=sent.id) == Reason.NOT_YOURS
    assert trial.give(Command.CAST, unit=sent.id) == Reason.UNABLE
    assert not trial.give(Command.MOVE, (2548, 2548), unit=sent.id)
    assert "eager" in trial.buffs(sent)
    trial.step(150)
    assert number(sent.x) > 2540 and number(kept.x) < 2150
    trial.step(150)
    assert number(sent.x) < 2150
    trial.step(300)
    assert not trial.world[Fighter].where("summoner", trial.me.id)


def test_the_verdant_aura_reaches_allies_and_bloom_heals_and_cleanses():
    trial = Trial("moss")
    assert "verdant" in trial.buffs(trial.me) and "verdant" not in trial.buffs(trial.rival)
    ally = trial.creep((1900, 2048), team=0)
    ally.hp = ONE
    trial.combat.buffs.add(ally, "slowed")
    trial.step()
    trial.cast("bloom")
    assert (ally.hp, trial.buffs(ally)) == (106 * ONE, {})


def test_the_glaive_cuts_both_ways():
    trial = Trial("sable", rival_at=(2248, 2048))
    trial.cast("moon_glaive", EAST)
    trial.step(40)
    assert trial.hits() == [140, 140]


def test_shadowstep_closes_in_and_each_attack_adds_momentum():
    trial = Trial("sable")
    trial.cast("shadowstep", target=trial.rival.id)
    assert trial.hits() == [round(120 + number(trial.me.attack_power))]
    assert "silenced" in trial.buffs(trial.rival)
    trial.arm()
    trial.step(100)
    assert trial.buffs(trial.me)["momentum"] == 5


def test_reckoning_grows_with_lost_health_and_a_kill_renews_it():
    trial = Trial("sable", rival_at=(2148, 2048))
    trial.rival.hp -= 400 * ONE
    trial.cast("reckoning", target=trial.rival.id)
    assert trial.hits() == [380]
    assert trial.give(Command.CAST, slot=3) == Reason.COOLING_DOWN
    trial.kill(trial.rival, by=trial.me)
    assert trial.give(Command.CAST, slot=3) == Reason.BAD_TARGET


@pytest.mark.parametrize("hurt", [False, True])
def test_recall_takes_a_hero_home_unless_it_is_hurt(hurt):
    trial = Trial("wren")
    trial.cast("recall")
    trial.step(60)
    if hurt:
        trial.combat.damage.deal(trial.me, ONE)
    trial.step(61)
    assert trial.battle.field.in_shop(0, trial.me.x, trial.me.y) != hurt


def test_the_aegis_caps_a_hit():
    match = Match("wren", at=(300, 3700))
    match.hero.gold = 1200
    match.buy("aegis")
    match.kill(match.me)
    assert match.me.max_hp - match.me.hp == match.me.max_hp // 10


def test_a_blink_cannot_leave_the_map():
    match = Match("cinder", at=(100, 3800))
    match.hero.gold = 900
    match.buy("waystone")
    match.place(match.me, (300, 4070))
    assert not match.give(Command.USE, (300, 16_000), slot=0)
    assert 4000 < number(match.me.y) < 4096
