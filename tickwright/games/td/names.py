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
    CHILL: Final = "chill"
    TOUGH: Final = "tough"


class Cues:
    LEAK: Final = "leak"
    POP: Final = "pop"


class DamageTypes:
    MAGIC: Final = "magic"
    PHYSICAL: Final = "physical"
    TRUE: Final = "true"


class Groups:
    SLOW: Final = "slow"


class Layers:
    GROUND: Final = "ground"


class Maps:
    MEADOW: Final = "meadow"
    STRESS: Final = "stress"


class Projectiles:
    BOMB: Final = "bomb"
    DART: Final = "dart"
    FROST: Final = "frost"
    NEEDLE: Final = "needle"


class Scenarios:
    MEADOW: Final = "meadow"
    PRACTICE: Final = "practice"
    STRESS: Final = "stress"


class Signals:
    ATTACK_START: Final = "attack_start"
    ORDER: Final = "order"
    RELEASE: Final = "release"


class Tags:
    SLOW: Final = "slow"
    STATE: Final = "state"
    STATE_DEAD: Final = "state.dead"
    STATE_INVULNERABLE: Final = "state.invulnerable"
    STATE_ROOTED: Final = "state.rooted"
    STATE_SILENCED: Final = "state.silenced"
    STATE_SLOWED: Final = "state.slowed"
    STATE_STUNNED: Final = "state.stunned"
    STATE_UNTARGETABLE: Final = "state.untargetable"


class Towers:
    BOMB: Final = "bomb"
    DART: Final = "dart"
    ICE: Final = "ice"
    TACK: Final = "tack"


class Units:
    BEETLE: Final = "beetle"
    BROOD: Final = "brood"
    COLOSSUS: Final = "colossus"
    DUMMY: Final = "dummy"
    MITE: Final = "mite"
    SKITTER: Final = "skitter"
    TROLL: Final = "troll"
    WISP: Final = "wisp"


class Upgrades:
    AVALANCHE: Final = "avalanche"
    AWLS: Final = "awls"
    BALLISTA: Final = "ballista"
    BARBS: Final = "barbs"
    BARRAGE: Final = "barrage"
    BLACK_POWDER: Final = "black_powder"
    BLIZZARD: Final = "blizzard"
    BLOCKBUSTER: Final = "blockbuster"
    BREECH: Final = "breech"
    CRANK: Final = "crank"
    DEEP_FREEZE: Final = "deep_freeze"
    EARTHSHAKER: Final = "earthshaker"
    FIRE_LANCE: Final = "fire_lance"
    FLURRY: Final = "flurry"
    FLYWHEEL: Final = "flywheel"
    GLACIER: Final = "glacier"
    HAIL: Final = "hail"
    HARPOON: Final = "harpoon"
    HEDGEHOG: Final = "hedgehog"
    HOARFROST: Final = "hoarfrost"
    ICICLES: Final = "icicles"
    IRON_CASE: Final = "iron_case"
    LANCES: Final = "lances"
    LOADER: Final = "loader"
    LONG_BARREL: Final = "long_barrel"
    LONG_NEEDLES: Final = "long_needles"
    LOOKOUT: Final = "lookout"
    MORTAR: Final = "mortar"
    OILED_STRING: Final = "oiled_string"
    PERMAFROST: Final = "permafrost"
    POWDER_TIPS: Final = "powder_tips"
    REPEATER: Final = "repeater"
    SHRAPNEL: Final = "shrapnel"
    SIEGE_GUN: Final = "siege_gun"
    SKEWERS: Final = "skewers"
    SNOWFALL: Final = "snowfall"
    SPLINTERS: Final = "splinters"
    SPRING: Final = "spring"
    SPYGLASS: Final = "spyglass"
    STEEL_TIPS: Final = "steel_tips"
    STORM_BOW: Final = "storm_bow"
    TEN_BARRELS: Final = "ten_barrels"
    THICKET: Final = "thicket"
    TURBINE: Final = "turbine"
    TWELVE_BARRELS: Final = "twelve_barrels"
    TWIN_LOADER: Final = "twin_loader"
    WHIRLWIND: Final = "whirlwind"
    WHITEOUT: Final = "whiteout"


class Waves:
    WAVE_01: Final = "wave_01"
    WAVE_02: Final = "wave_02"
    WAVE_03: Final = "wave_03"
    WAVE_04: Final = "wave_04"
    WAVE_05: Final = "wave_05"
    WAVE_06: Final = "wave_06"
    WAVE_07: Final = "wave_07"
    WAVE_08: Final = "wave_08"
    WAVE_09: Final = "wave_09"
    WAVE_10: Final = "wave_10"
    WAVE_11: Final = "wave_11"
    WAVE_12: Final = "wave_12"
    WAVE_13: Final = "wave_13"
    WAVE_14: Final = "wave_14"
    WAVE_15: Final = "wave_15"
    WAVE_16: Final = "wave_16"
    WAVE_17: Final = "wave_17"
    WAVE_18: Final = "wave_18"
    WAVE_19: Final = "wave_19"
    WAVE_20: Final = "wave_20"
