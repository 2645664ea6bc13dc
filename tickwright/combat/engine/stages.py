"""The stages of the damage pipeline. One kernel runs them all, and Python runs them one by one."""

from tickwright.combat.content.tags import DEAD, INVULNERABLE, STATE
from tickwright.combat.content.triggers import ATTACK_HIT, DEALT, TAKEN
from tickwright.combat.tables import Block, Hit, Shield, Unit
from tickwright.sim import ONE, Batch, Fixed, Index, Ints, Rng, Table, kernel

NO_DEFENCE, ARMOUR, RESISTANCE = range(3)
CREDIT_S = 10
"""For so long after a hit, its source gets the credit for a death that no unit caused."""

_HUNDRED = 100 * ONE
_MAX_HIT = 1 << 46
_GONE = int(Block.GONE)
_DEAD = int(Block.DEAD)
_INVULNERABLE = int(Block.INVULNERABLE)


def _scale(value: int, numerator: int, denominator: int) -> int:
    """value x numerator / denominator, rounded down, without forming a product that overflows."""
    if value < 1 << 31:
        return value * numerator // denominator
    whole = value // denominator * numerator
    return min(whole + value % denominator * numerator // denominator, _MAX_HIT)


def validate(hit: Hit, target: Unit) -> None:
    if target.hp == 0:
        hit.blocked = _DEAD
    elif target.tags0 & INVULNERABLE:
        hit.blocked = _INVULNERABLE


def add_power(hit: Hit, source: Unit) -> None:
    hit.amount = min(max(hit.amount + (hit.power * source.attack_power >> 16), 0), _MAX_HIT)


def roll_critical(hit: Hit, source: Unit, rng: Rng) -> None:
    if hit.attack and source.crit_chance and rng.chance(source.crit_chance // 100):
        hit.critical = True
        hit.amount = _scale(hit.amount, source.crit_damage, _HUNDRED)


def add_bonus(hit: Hit, source: Unit) -> None:
    if source.damage_percent:
        hit.amount = _scale(hit.amount, _HUNDRED + source.damage_percent, _HUNDRED)
    hit.amount = min(max(hit.amount + source.damage_flat, 0), _MAX_HIT)


def _defence(rating: Fixed, percent: Fixed, flat: Fixed) -> Fixed:
    return (rating * (_HUNDRED - percent) // _HUNDRED if percent else rating) - flat


def mitigate(hit: Hit, source: Unit, target: Unit, kind: int) -> None:
    defence = 0
    if kind == ARMOUR:
        defence = _defence(target.armour, source.armour_pen_percent, source.armour_pen)
    elif kind == RESISTANCE:
        defence = _defence(target.resistance, source.resistance_pen_percent, source.resistance_pen)
    if defence > 0:
        hit.amount = _scale(hit.amount, _HUNDRED, _HUNDRED + defence)


def absorb(hit: Hit, target: Unit, shields: Table[Shield], by_unit: Index) -> None:
    """Each layer in turn, by priority and then age, takes its share of what is left."""
    last = -1
    while hit.amount:
        best = -1
        place = by_unit.first(target.id)
        while place >= 0:
            rank = (-shields[place].priority, place)
            due = last < 0 or rank > (-shields[last].priority, last)
            if due and (best < 0 or rank < (-shields[best].priority, best)):
                best = place
            place = by_unit.next(place)
        if best < 0:
            return
        shield = shields[best]
        last = best
        if shield.types >> hit.type & 1:
            taken = min(hit.amount * shield.ratio >> 16, shield.amount)
            shield.amount -= taken
            target.shield -= taken
            hit.amount -= taken
            hit.absorbed += taken
            if shield.amount == 0:
                shield.ends = 0


def take_health(hit: Hit, source: Unit, target: Unit, tick: int) -> None:
    hit.dealt = min(hit.amount, target.hp)
    hit.overkill = hit.amount - hit.dealt
    target.hp -= hit.dealt
    if target.hp == 0:
        hit.killed = True
        target.tags0 |= DEAD | STATE
    if source.id and source.id != target.id:
        target.last_attacker = source.id
        target.last_attacked_at = tick
        if hit.attack and source.lifesteal and source.hp:
            stolen = _scale(hit.dealt, source.lifesteal, _HUNDRED)
            source.hp = min(source.hp + stolen, source.max_hp)


@kernel
def resolve_plain(
    hits: Batch[Hit],
    start: int,
    units: Table[Unit],
    by_id: Index,
    absent: Table[Unit],
    shields: Table[Shield],
    by_unit: Index,
    defences: Ints,
    rng: Rng,
    tick: int,
) -> tuple[int, int]:
    """Resolve hits until one that something listens to. Returns its place, and the kills."""
    source = absent[0]
    kills = 0
    for place in range(start, len(hits)):
        hit = hits[place]
        if hit.source != source.id:  # A splash or a volley is a run of hits from one source.
            attacker = by_id.first(hit.source)
            source = units[attacker] if attacker >= 0 else absent[0]
        victim = by_id.first(hit.target)
        if victim < 0:
            hit.blocked = _GONE
            continue
        target = units[victim]
        if target.listens & TAKEN or source.listens & (DEALT | ATTACK_HIT * hit.attack):
            return place, kills
        validate(hit, target)
        if hit.blocked:
            continue
        add_power(hit, source)
        if hit.attack:
            roll_critical(hit, source, rng)
        add_bonus(hit, source)
        mitigate(hit, source, target, defences[hit.type])
        if target.shield:
            absorb(hit, target, shields, by_unit)
        take_health(hit, source, target, tick)
        kills += hit.killed
    return len(hits), kills
