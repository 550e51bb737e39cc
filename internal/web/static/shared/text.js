import { h } from "../dom.js";
import { number } from "../format.js";

/** Every ± and every band of one score spans this many standard errors, which is about a 95% interval. */
export const MARGIN_STDERRS = 2;

export const MARGIN_LEGEND = `± is ${MARGIN_STDERRS} standard errors, about a 95% interval.`;

export const formatMargin = (stderr) => `± ${number(MARGIN_STDERRS * stderr, 2)}`;

export const formatInteger = (value) => value.toLocaleString("en");

/** Returns the nodes of a snake_case name that wraps only after its underscores. */
export const formatName = (name) => name.split(/(?<=_)/).flatMap((part, index) => [index > 0 && h("wbr"), part]);

/** Returns an arrow that shows where a field's ideal lies. */
export const formatIdeal = (ideal) => ({ higher: "↑", lower: "↓", none: "" })[ideal] ?? `→ ${ideal}`;

/** Joins at most maxCount items, and counts the rest. */
export function formatList(items, maxCount = 10) {
  const restCount = items.length - maxCount;
  return items.slice(0, maxCount).join(", ") + (restCount > 0 ? ` and ${formatInteger(restCount)} more` : "");
}

/** Returns a number that is greater for a worse value. An undefined value is the worst. */
export function computeLoss(value, ideal) {
  if (value === null || value === undefined) return Infinity;
  return { higher: -Number(value), lower: Number(value) }[ideal] ?? Math.abs(value - ideal);
}
