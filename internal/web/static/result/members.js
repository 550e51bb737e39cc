// Renders an array or object member of any metric, from its shape and its description in the catalog.

import { h } from "../dom.js";
import { count } from "../format.js";
import { buildDataTable, formatValue } from "../shared/data-table.js";

const MAX_INLINE_ITEM_COUNT = 8;

const isScalar = (value) => typeof value !== "object" || value === null;
const isRecord = (value) => !isScalar(value) && !Array.isArray(value);

/** Reports whether a value fits in a line of text. */
export const isInline = (value) =>
  isScalar(value) || (Array.isArray(value) && value.length <= MAX_INLINE_ITEM_COUNT && value.every(isScalar));

/** Returns a table with a row for each [key, value] entry, and a column for each member of the values. */
function buildEntryTable(entries, keyTitle, field) {
  const buildColumn = (title, getValue) => ({
    title,
    getValue,
    description: field?.fields?.find(({ name }) => name === title)?.description,
    isText: entries.some((entry) => typeof getValue(entry) === "string" || !isScalar(getValue(entry) ?? null)),
  });
  const memberNames = entries.every(([, value]) => isRecord(value)) &&
    [...new Set(entries.flatMap(([, record]) => Object.keys(record)))];
  const valueColumns = memberNames
    ? memberNames.map((name) => buildColumn(name, ([, record]) => record[name]))
    : [buildColumn("value", ([, value]) => value)];
  return buildDataTable([buildColumn(keyTitle, ([key]) => key), ...valueColumns], entries);
}

export function buildMemberContent(value, field) {
  if (isScalar(value)) return h("p", formatValue(value));
  if (Array.isArray(value)) return buildEntryTable([...value.entries()], "index", field);
  const entries = Object.entries(value);
  // An object with a fixed set of members, such as per_sample, may hold arrays of different lengths.
  if (field?.fields && !field.keyed && entries.some(([, member]) => Array.isArray(member))) {
    return entries.map(([name, member]) => buildMember(name, member, field.fields.find((each) => each.name === name)));
  }
  return buildEntryTable(entries, "name", field);
}

/** Returns a closed disclosure that renders the value when it is opened. field may be undefined. */
export function buildMember(name, value, field) {
  const size = !isScalar(value) && count(Object.keys(value).length, "item");
  const details = h("details.member", { "data-member": name }, h("summary", name, " ", h("small", size)));
  const render = () => details.append(h("div.stack", h("small", field?.description), buildMemberContent(value, field)));
  details.addEventListener("toggle", render, { once: true });
  return details;
}
