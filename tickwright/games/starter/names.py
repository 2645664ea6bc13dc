"""The content's names. `tickwright check --write-names` writes this file."""

from typing import Final


class Attributes:
    ARMOUR: Final = "armour"
    ARMOUR_PEN: Final = "armour_pen"
    ARMOUR_PEN_PERCENT: Final = "armour_pen_percent"
    ATTACK_POWER: Final = "attack_power"
    CRIT_CHANCE: Final = "crit_chance"
    CRIT_DAMAGE: Final = "crit_damage"
    DAMAGE_FLAT: Final = "damage_flat"
    DAMAGE_PERCENT: Final = "damage_percent"
    HP_REGEN: Final = "hp_regen"
    LIFESTEAL: Final = "lifesteal"
    MANA_REGEN: Final = "mana_regen"
    MAX_HP: Final = "max_hp"
    MAX_MANA: Final = "max_mana"
    RESISTANCE: Final = "resistance"
    RESISTANCE_PEN: Final = "resistance_pen"
    RESISTANCE_PEN_PERCENT: Final = "resistance_pen_percent"
    SIGHT: Final = "sight"
    SPEED: Final = "speed"


class Buffs:
    BURN: Final = "burn"


class DamageTypes:
    MAGIC: Final = "magic"
    PHYSICAL: Final = "physical"
    TRUE: Final = "true"


class Groups:
    SLOW: Final = "slow"


class Layers:
    GROUND: Final = "ground"


class Projectiles:
    FIREBALL: Final = "fireball"


class Signals:
    ATTACK_START: Final = "attack_start"
    ORDER: Final = "order"
    RELEASE: Final = "release"


class Skills:
    FIREBALL: Final = "fireball"


class Tags:
    BURNING: Final = "burning"
    STATE: Final = "state"
    STATE_DEAD: Final = "state.dead"
    STATE_INVULNERABLE: Final = "state.invulnerable"
    STATE_ROOTED: Final = "state.rooted"
    STATE_SILENCED: Final = "state.silenced"
    STATE_STUNNED: Final = "state.stunned"
    STATE_UNTARGETABLE: Final = "state.untargetable"


class Units:
    WIZARD: Final = "wizard"
