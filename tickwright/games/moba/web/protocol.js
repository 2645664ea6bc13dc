// The numbers of tables.py, and what each refusal says.

export const [CREEP, HERO, STRUCTURE] = [0, 1, 2];
export const TICK_HZ = 30;
export const BAG_SIZE = 6;
export const MAX_LEVEL = 25;
export const MAX_COORDINATE = 16_000;

export const Command = {
  NONE: 0,
  MOVE: 1,
  ATTACK: 2,
  ATTACK_MOVE: 3,
  STOP: 4,
  CAST: 5,
  RELEASE: 6,
  LEARN: 7,
  BUY: 8,
  SELL: 9,
  USE: 10,
};

/** The words for each refusal, in the order of the server's `Reason`. */
export const REASONS = {
  NONE: "",
  NOT_LEARNED: "You have not learned that yet",
  PASSIVE: "That works by itself",
  DEAD: "You are dead",
  UNABLE: "You cannot do that now",
  BUSY: "You are busy with another skill",
  COOLING_DOWN: "That is not ready yet",
  NO_MANA: "Not enough mana",
  BAD_TARGET: "That is not a target for this",
  OUT_OF_RANGE: "Out of range",
  CANCELLED: "Something stopped that",
  NOT_YOURS: "That unit is not yours",
  HIDDEN: "You cannot see that target",
  PROTECTED: "That cannot be hurt yet: take the towers in front of it",
  NO_GOLD: "Not enough gold",
  NOT_AT_SHOP: "The shop is at your fountain",
  BAG_FULL: "Your bag is full",
  NO_SUCH_ITEM: "There is no such item",
  NO_POINTS: "You have no skill points",
  LEVEL_TOO_LOW: "Your level is too low for the next rank",
  TOP_RANK: "That is at its top rank",
};

/** The experience that a hero needs to rise from this level to the next. @param {number} level */
export const experienceNeeded = (level) =>
  Number((100n * 6n ** BigInt(level - 1)) / 5n ** BigInt(level - 1));
