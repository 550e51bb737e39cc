// Bars that compare a fraction of real with that of generated.

import { h } from "../dom.js";
import { percent } from "../format.js";

export const SIDES = ["real", "generated"];

/** fractions has one value for each of SIDES. A bar at maxFraction fills the element. */
export function buildBarPair(fractions, maxFraction, label) {
  const title = [label, ...SIDES.map((side, index) => `${side} ${percent(fractions[index])}`)].join("\n");
  return h("div.bar-pair", { title, role: "img", "aria-label": title }, SIDES.map((side, index) => {
    const bar = h(`span.side-${side}`);
    bar.style.setProperty("--length", `${(100 * fractions[index]) / maxFraction}%`);
    bar.hidden = fractions[index] === 0;
    return h("div", bar);
  }));
}

export const buildSideLegend = () => h("div.legend", SIDES.map((side) => h("span", h(`span.key.side-${side}`), side)));
