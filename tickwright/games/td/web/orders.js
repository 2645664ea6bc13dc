// The strip that lists the orders which wait for the end of a pause. Each can be taken back.

import { dom } from "tickwright";

/** @import { Commander } from "./commander.js" */
/** @import { Step } from "./plan.js" */

const { button, el } = dom;

/** A button for each waiting order, with its cost or why it will be refused. */
export class OrderList {
  element = el("ol", { className: "td-orders", ariaLabel: "Waiting orders", hidden: true });
  #commander;
  #shown = "";

  /** @param {Commander} commander */
  constructor(commander) {
    this.#commander = commander;
  }

  /**
   * List the waiting orders, or hide the list if there are none.
   * @param {Step[]} steps One for each of the commander's waiting orders.
   */
  update(steps) {
    const commander = this.#commander;
    this.element.hidden = !steps.length;
    const key = JSON.stringify(steps);
    if (key === this.#shown) return;
    this.#shown = key;
    const items = steps.map(({ words, cost, fault }, place) => {
      const price = cost < 0 ? `+${-cost}` : `${cost}`;
      const cancel = button(
        { ariaLabel: `Cancel ${words}`, className: fault ? "dear" : "" },
        () => commander.withdraw(place),
        fault ? `${words}: ${fault}` : words,
        cost !== 0 && el("span", "td-price", price),
        el("span", "", "×"),
      );
      return el("li", "", cancel);
    });
    this.element.replaceChildren(el("li", "", "On resuming:"), ...items);
    this.element.scrollLeft = this.element.scrollWidth;
  }
}
