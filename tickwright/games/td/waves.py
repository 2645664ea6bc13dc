"""Starting a wave, sending its creeps, and deciding when it and the match are over."""

from tickwright.combat import Combat
from tickwright.games.td.catalogue import Catalogue
from tickwright.games.td.creeps import entrances, path_length, release
from tickwright.games.td.definitions import Wave
from tickwright.games.td.tables import Battle, Creep, Player, Reason, WaveCleared
from tickwright.sim import ONE, Presence, World, fixed


def start_wave(world: World, catalogue: Catalogue) -> Reason | None:
    battle = world[Battle][0]
    if battle.running:
        return Reason.WAVE_RUNNING
    if battle.wave == len(catalogue.scenario(world).waves):
        return Reason.NO_MORE_WAVES
    battle.wave = battle.wave + 1
    battle.running = True
    battle.since = world.tick
    players = sum(seat.presence not in (Presence.EMPTY, Presence.LEFT) for seat in world.seats)
    for_players = ONE + catalogue.scenario(world).health_per_ally * max(players - 1, 0)
    battle.toughness = fixed.mul(_current(world, catalogue).health, for_players)
    return None


def send_creeps(world: World, combat: Combat, catalogue: Catalogue) -> None:
    battle = world[Battle][0]
    if not battle.running:
        return
    wave = _current(world, catalogue)
    elapsed = world.tick - battle.since
    ticks = combat.ticks(wave.seconds)
    if elapsed >= ticks:
        return
    for name, count in sorted(wave.creeps.items()):
        # Rounding to the nearest puts a lone giant in the middle of its wave.
        before, now = ((2 * each * count + ticks) // (2 * ticks) for each in (elapsed, elapsed + 1))
        for _ in range(now - before):
            for entrance in entrances(world):
                release(combat, name, entrance, path_length(world, entrance))


def judge(world: World, combat: Combat, catalogue: Catalogue) -> None:
    battle = world[Battle][0]
    if not battle.lives:
        world.finish()
    elif battle.running and not len(world[Creep]):
        wave = _current(world, catalogue)
        if world.tick - battle.since + 1 < combat.ticks(wave.seconds):
            return
        battle.running = False
        battle.since = world.tick
        world[Player].column("gold")[:] += wave.bonus
        world.emit(WaveCleared(wave=battle.wave, bonus=wave.bonus))
        if battle.wave == len(catalogue.scenario(world).waves):
            battle.won = True
            world.finish()


def _current(world: World, catalogue: Catalogue) -> Wave:
    return catalogue.waves[catalogue.scenario(world).waves[world[Battle][0].wave - 1]]
