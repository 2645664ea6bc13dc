"""Heroes: who plays them, how they grow, and what a death costs and pays."""

from tickwright.combat import Cue, Died
from tickwright.games.moba.battle import Battle, fighter
from tickwright.games.moba.definitions import MAX_LEVEL, HeroSkill
from tickwright.games.moba.names import Buffs, Cues, Skills
from tickwright.games.moba.tables import (
    HERO,
    IDLE,
    NO_SEAT,
    STRUCTURE,
    TICK_HZ,
    Earned,
    Fighter,
    Hero,
    Reason,
    Side,
    Slain,
)
from tickwright.games.moba.travel import is_near
from tickwright.sim import ONE, Batch, Presence, SeatChanged, fixed

_SHARE_WITHIN = 750 * ONE
_STAND_OFF = 120 * ONE
_WORTH_A_LEVEL = 10
"""Percent more gold and experience for each level that the victim had after its first."""


def experience_needed(level: int) -> int:
    """The experience from this level to the next: 100 x 1.2^(level - 1), rounded down."""
    needed: int = 100 * 6 ** (level - 1) // 5 ** (level - 1)
    return needed


def spawn_teams(battle: Battle) -> None:
    """A hero for each seat, and as many more from the roster as it takes to fill both teams."""
    roster = battle.scenario.roster
    picks = battle.codex.heroes
    seats = [each for each in battle.world.seats if each.presence != Presence.EMPTY]
    teams = [[(it.index, picks[it.pick]) for it in seats if it.team == team] for team in (0, 1)]
    size = max(len(roster), *map(len, teams))
    for team, members in enumerate(teams):
        while len(members) < size:
            taken = [name for _, name in members]
            members.append((NO_SEAT, min(roster, key=taken.count)))
        for place, (seat, name) in enumerate(members):
            _spawn(battle, team, place, seat, name)


def _spawn(battle: Battle, team: int, place: int, seat: int, name: str) -> None:
    combat = battle.combat
    scenario = battle.scenario
    lanes = len(battle.field.lanes)
    # The shortest lane takes one hero, and the others share the rest.
    lane = 1 + (place - 1) % (lanes - 1) if place and lanes > 1 else 0
    unit = combat.units.spawn(
        name, team=team, seat=seat, role=HERO, lane=lane, level=scenario.level
    )
    combat.skills.learn(unit, Skills.TRAINING, 0)
    combat.skills.learn(unit, Skills.RECALL)
    hero = Hero(unit=unit.id, seat=seat, team=team, kind=unit.kind)
    hero.gold = scenario.gold
    hero.points = scenario.level
    send_home(battle, fighter(unit))
    hand_over(battle, battle.world.spawn(hero), piloted=seat == NO_SEAT)


def send_home(battle: Battle, unit: Fighter) -> None:
    fountain = battle.field.fountains[unit.team]
    core = battle.field.cores[unit.team]
    heroes = battle.heroes
    place = int(((heroes.column("team") == unit.team) & (heroes.column("unit") < unit.id)).sum())
    unit.facing = fixed.atan2(core.y - fountain.y, core.x - fountain.x)
    angle = unit.facing + (place + 1) // 2 * (-1) ** (place % 2) * ONE // 11
    x, y = fixed.mul(fixed.cos(angle), _STAND_OFF), fixed.mul(fixed.sin(angle), _STAND_OFF)
    battle.combat.movement.teleport(unit, fountain.x + x, fountain.y + y)
    battle.combat.targets.moved()
    unit.order = IDLE
    unit.target = 0
    unit.corner = 0
    unit.strikes_at = 0


def hand_over(battle: Battle, hero: Hero, *, piloted: bool) -> None:
    unit = battle.body_of(hero)
    runs = battle.combat.runs
    pilot = battle.codex.rules.behaviours[battle.codex.units[hero.kind].pilot or ""]
    hero.piloted = piloted
    for run in runs.of(unit):
        if run.behaviour == pilot.id:
            runs.stop(run, "its seat changed hands")
    if piloted and unit.hp:
        runs.start(unit, pilot.name)


def follow_seats(battle: Battle, changes: Batch[SeatChanged]) -> None:
    for change in changes:
        away = change.presence in (Presence.DROPPED, Presence.LEFT)
        for hero in battle.heroes.where("seat", change.seat):
            if away != hero.piloted:
                hand_over(battle, hero, piloted=away)


def pay_wages(battle: Battle) -> None:
    if battle.world.tick % TICK_HZ == 0:
        battle.heroes.column("gold")[:] += battle.scenario.gold_a_second


def why_not_learn(skill: HeroSkill, rank: int, level: int, points: int) -> Reason:
    if rank >= skill.ranks:
        return Reason.TOP_RANK
    if not points:
        return Reason.NO_POINTS
    return Reason.LEVEL_TOO_LOW if level < skill.levels[rank] else Reason.NONE


def learn(battle: Battle, hero: Hero, slot: int) -> Reason:
    unit = battle.body_of(hero)
    skill = battle.codex.bar(hero.kind)[slot]
    ability = battle.combat.skills.ability(unit, skill.name)
    rank = ability.rank if ability else 0
    if not (reason := why_not_learn(skill, rank, unit.level, hero.points)):
        hero.points -= 1
        battle.combat.skills.learn(unit, skill.name, rank + 1)
    return reason


def gain_experience(battle: Battle, hero: Hero, amount: int) -> None:
    unit = battle.body_of(hero)
    level = unit.level
    experience = hero.experience + amount
    while level < MAX_LEVEL and experience >= experience_needed(level):
        experience -= experience_needed(level)
        level += 1
    hero.experience = experience if level < MAX_LEVEL else 0
    if level > unit.level:
        hero.points += level - unit.level
        unit.level = level
        battle.combat.stats.refresh(unit)
        cue = battle.codex.rules.place("cues", Cues.LEVEL_UP)
        battle.world.emit(Cue(kind=cue, team=unit.team, unit=unit.id, x=unit.x, y=unit.y))


def settle_deaths(battle: Battle, deaths: Batch[Died]) -> None:
    for death in deaths:
        unit = battle.units.get(death.target)
        if not unit or unit.hp:
            continue
        killer = battle.hero_of(death.credit)
        killer = killer if killer and killer.team != unit.team else None
        _reward(battle, unit, killer)
        if unit.role in (HERO, STRUCTURE):
            battle.world.emit(Slain(victim=unit.id, killer=killer.unit if killer else 0))
        else:
            battle.totals.creeps_slain += 1
        if victim := battle.hero_of(unit.id):
            _start_respawn_wait(battle, victim, unit)


def _reward(battle: Battle, victim: Fighter, killer: Hero | None) -> None:
    """The killer takes the bounty. Those nearby share the experience, and half as much gold."""
    kind = battle.codex.units[victim.kind]
    worth = 100 + _WORTH_A_LEVEL * (victim.level - 1)
    gold = kind.bounty * worth // 100
    experience = kind.experience * worth // 100
    sharers = []
    for place in (battle.heroes.column("team") != victim.team).nonzero()[0].tolist():
        body = battle.body_of(hero := battle.heroes[place])
        nearby = body.hp and is_near(body, victim.x, victim.y, _SHARE_WITHIN)
        if nearby or hero == killer or victim.role == STRUCTURE:
            sharers.append(hero)
    for hero in sharers:
        earned = gold // (2 * len(sharers)) + gold * (hero == killer)
        hero.gold += earned
        if victim.role == HERO:
            hero.kills += hero == killer
            hero.assists += hero != killer
        else:
            hero.last_hits += hero == killer
        if hero.seat != NO_SEAT and earned:
            battle.world.emit(Earned(seat=hero.seat, gold=earned))
        gain_experience(battle, hero, experience // len(sharers))


def _start_respawn_wait(battle: Battle, hero: Hero, unit: Fighter) -> None:
    """Count a hero's death, and give it the `fallen` buff, whose end revives it."""
    combat = battle.combat
    scenario = battle.scenario
    seconds = max(scenario.respawn + scenario.respawn_a_level * unit.level, 1)
    hero.deaths += 1
    hero.respawns_at = combat.tick + combat.ticks(seconds)
    battle.world[Side][1 - hero.team].kills += 1
    unit.order = IDLE
    unit.target = 0
    unit.corner = 0
    unit.strikes_at = 0
    combat.buffs.add(unit, Buffs.FALLEN, combat.by(unit), seconds=seconds)
