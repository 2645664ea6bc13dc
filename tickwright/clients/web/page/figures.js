// Stats, grants and balances, in words.

/** @import { SeatResult } from "../sdk/descriptors.js" */
/** @typedef {Record<string, number | bigint>} Figures */

const plain = new Intl.NumberFormat("en-GB");
const signed = new Intl.NumberFormat("en-GB", { signDisplay: "exceptZero" });

/** @param {Figures} figures @returns {[string, number | bigint][]} */
const inOrder = (figures) =>
  Object.keys(figures)
    .sort()
    .map((name) => [name.replaceAll("_", " "), figures[name]]);

/** Balances as text, such as "1,200 coins, 3 gems". @param {Figures} balances */
export const balancesInWords = (balances) =>
  inOrder(balances)
    .map(([name, value]) => `${plain.format(value)} ${name}`)
    .join(", ");

/** Changes to balances as text, such as "+10 coins, -1 gems". @param {Figures} amounts */
export const amountsInWords = (amounts) =>
  inOrder(amounts)
    .map(([name, value]) => `${signed.format(value)} ${name}`)
    .join(", ");

/**
 * A seat's grants and stats, such as "+10 coins · kills 3". A bot is not paid, so its grants are
 * left out.
 * @param {SeatResult} seat
 */
export function figuresInWords({ stats, grants, bot }) {
  const parts = inOrder(stats).map(([name, value]) => `${name} ${plain.format(value)}`);
  return [!bot && amountsInWords(grants), ...parts].filter(Boolean).join(" · ");
}
