"""The content's names. `tickwright check --write-names` writes this file."""

from typing import Final


class Areas:
    ARROWFALL: Final = "arrowfall"
    BRAMBLES: Final = "brambles"
    METEOR_SHADOW: Final = "meteor_shadow"
    RUSH: Final = "rush"


class Attributes:
    AGILITY: Final = "agility"
    ARMOUR: Final = "armour"
    ARMOUR_PEN: Final = "armour_pen"
    ARMOUR_PEN_PERCENT: Final = "armour_pen_percent"
    ATTACK_POWER: Final = "attack_power"
    ATTACK_RANGE: Final = "attack_range"
    ATTACK_SPEED: Final = "attack_speed"
    ATTACK_TIME: Final = "attack_time"
    CRIT_CHANCE: Final = "crit_chance"
    CRIT_DAMAGE: Final = "crit_damage"
    DAMAGE_FLAT: Final = "damage_flat"
    DAMAGE_PERCENT: Final = "damage_percent"
    HP_REGEN: Final = "hp_regen"
    INTELLIGENCE: Final = "intelligence"
    LIFESTEAL: Final = "lifesteal"
    MANA_REGEN: Final = "mana_regen"
    MAX_HP: Final = "max_hp"
    MAX_MANA: Final = "max_mana"
    RESISTANCE: Final = "resistance"
    RESISTANCE_PEN: Final = "resistance_pen"
    RESISTANCE_PEN_PERCENT: Final = "resistance_pen_percent"
    SIGHT: Final = "sight"
    SPEED: Final = "speed"
    STRENGTH: Final = "strength"


class Behaviours:
    BRAM: Final = "bram"
    CINDER: Final = "cinder"
    HOUND: Final = "hound"
    LOOK_AFTER_ITSELF: Final = "look_after_itself"
    MOSS: Final = "moss"
    PICK_A_FIGHT: Final = "pick_a_fight"
    PUSH: Final = "push"
    RECALL_IF_ALONE: Final = "recall_if_alone"
    SABLE: Final = "sable"
    STAGGER: Final = "stagger"
    WREN: Final = "wren"


class Buffs:
    ABLAZE: Final = "ablaze"
    AEGIS: Final = "aegis"
    BARBED: Final = "barbed"
    BOOTS: Final = "boots"
    BURNING: Final = "burning"
    CHANNELLING: Final = "channelling"
    CIRCLET: Final = "circlet"
    CRUMBLING: Final = "crumbling"
    DRAWING: Final = "drawing"
    EAGER: Final = "eager"
    FALLEN: Final = "fallen"
    FANG: Final = "fang"
    GIRDLE: Final = "girdle"
    GLOVES: Final = "gloves"
    GREATSWORD: Final = "greatsword"
    MENDING: Final = "mending"
    MOMENTUM: Final = "momentum"
    POISED: Final = "poised"
    RECALLING: Final = "recalling"
    REFRESHED: Final = "refreshed"
    SCEPTRE: Final = "sceptre"
    SILENCED: Final = "silenced"
    SLOWED: Final = "slowed"
    SNARED: Final = "snared"
    SPRING: Final = "spring"
    STUNNED: Final = "stunned"
    TAILWIND: Final = "tailwind"
    TRAINED: Final = "trained"
    VERDANT: Final = "verdant"
    VERDANT_AURA: Final = "verdant_aura"
    WARDED: Final = "warded"


class Cues:
    APPEAR: Final = "appear"
    BLOOM: Final = "bloom"
    BULWARK: Final = "bulwark"
    FIREBURST: Final = "fireburst"
    FLASHFIRE: Final = "flashfire"
    HOWL: Final = "howl"
    IMPACT: Final = "impact"
    LEVEL_UP: Final = "level_up"
    RECKONING: Final = "reckoning"
    SHADOW: Final = "shadow"
    THUNDERCLAP: Final = "thunderclap"
    UPHEAVAL: Final = "upheaval"
    VANISH: Final = "vanish"
    VOLLEY: Final = "volley"


class DamageTypes:
    MAGIC: Final = "magic"
    PHYSICAL: Final = "physical"
    TRUE: Final = "true"


class Groups:
    FOOTWEAR: Final = "footwear"
    SLOW: Final = "slow"


class Items:
    AEGIS: Final = "aegis"
    BOOTS: Final = "boots"
    CIRCLET: Final = "circlet"
    DRAUGHT: Final = "draught"
    FANG: Final = "fang"
    GIRDLE: Final = "girdle"
    GLOVES: Final = "gloves"
    GREATSWORD: Final = "greatsword"
    SCEPTRE: Final = "sceptre"
    WAYSTONE: Final = "waystone"


class Layers:
    GROUND: Final = "ground"
    HERO: Final = "hero"
    STRUCTURE: Final = "structure"


class Maps:
    CAUSEWAY: Final = "causeway"
    VALLEY: Final = "valley"


class Projectiles:
    ARROW: Final = "arrow"
    BOLT: Final = "bolt"
    DRAWN_ARROW: Final = "drawn_arrow"
    EMBER: Final = "ember"
    FIREBOLT: Final = "firebolt"
    GLAIVE: Final = "glaive"
    PEBBLE: Final = "pebble"
    SEED: Final = "seed"
    VOLLEY_ARROW: Final = "volley_arrow"


class Scenarios:
    SKIRMISH: Final = "skirmish"
    VALLEY: Final = "valley"


class Signals:
    ATTACK_START: Final = "attack_start"
    ORDER: Final = "order"
    RELEASE: Final = "release"


class Skills:
    ARROWSTORM: Final = "arrowstorm"
    BARBED_PLATE: Final = "barbed_plate"
    BLOOM: Final = "bloom"
    BRAMBLES: Final = "brambles"
    BULWARK: Final = "bulwark"
    CALL_THE_PACK: Final = "call_the_pack"
    DRAWN_SHOT: Final = "drawn_shot"
    DRINK: Final = "drink"
    FIREBOLT: Final = "firebolt"
    FLASHFIRE: Final = "flashfire"
    IMMOLATE: Final = "immolate"
    METEOR: Final = "meteor"
    MOMENTUM: Final = "momentum"
    MOON_GLAIVE: Final = "moon_glaive"
    RECALL: Final = "recall"
    RECKONING: Final = "reckoning"
    SHADOWSTEP: Final = "shadowstep"
    SHIELD_RUSH: Final = "shield_rush"
    TAILWIND: Final = "tailwind"
    THUNDERCLAP: Final = "thunderclap"
    TRAINING: Final = "training"
    UPHEAVAL: Final = "upheaval"
    VERDANT_AURA: Final = "verdant_aura"
    VOLLEY: Final = "volley"
    WAYSTEP: Final = "waystep"


class Tags:
    AT_HOME: Final = "at_home"
    CHANNEL: Final = "channel"
    DEBUFF: Final = "debuff"
    LOOK: Final = "look"
    LOOK_ABLAZE: Final = "look.ablaze"
    LOOK_BARBED: Final = "look.barbed"
    LOOK_BLOOMING: Final = "look.blooming"
    LOOK_BURNING: Final = "look.burning"
    LOOK_DRAWING: Final = "look.drawing"
    LOOK_FRENZIED: Final = "look.frenzied"
    LOOK_HEALING: Final = "look.healing"
    LOOK_RECALLING: Final = "look.recalling"
    LOOK_RUSHING: Final = "look.rushing"
    LOOK_SNARED: Final = "look.snared"
    LOOK_VERDANT: Final = "look.verdant"
    LOOK_WINDBORNE: Final = "look.windborne"
    MOTION: Final = "motion"
    SLOWED: Final = "slowed"
    STATE: Final = "state"
    STATE_DEAD: Final = "state.dead"
    STATE_INVULNERABLE: Final = "state.invulnerable"
    STATE_ROOTED: Final = "state.rooted"
    STATE_SILENCED: Final = "state.silenced"
    STATE_STUNNED: Final = "state.stunned"
    STATE_UNTARGETABLE: Final = "state.untargetable"


class Units:
    BRAM: Final = "bram"
    CHAMPION: Final = "champion"
    CINDER: Final = "cinder"
    CORE: Final = "core"
    FOOTMAN: Final = "footman"
    FOUNTAIN: Final = "fountain"
    HOUND: Final = "hound"
    KEEP: Final = "keep"
    MOSS: Final = "moss"
    OUTPOST: Final = "outpost"
    RAM: Final = "ram"
    SABLE: Final = "sable"
    SLINGER: Final = "slinger"
    TOWER: Final = "tower"
    WREN: Final = "wren"


class Waves:
    CHAMPIONS: Final = "champions"
    LINE: Final = "line"
    SIEGE: Final = "siege"
