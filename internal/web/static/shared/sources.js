// Where an input came from, and how it was read.

import { h } from "../dom.js";
import { count } from "../format.js";
import { formatList } from "./text.js";

/** Returns the dataset name or the file names of a result's input. */
export const listSources = ({ name, read }) => (name ? [name] : (read?.file_names ?? []));

/** Takes lists of names by input. */
export function buildSourceTags(sources) {
  const entries = Object.entries(sources).sort(([a], [b]) => (b === "real") - (a === "real"));
  return h("div.tags", entries.map(([input, names]) => h("span.tag", input, " ", h("b", formatList(names, 3)))));
}

// The members of `read` that report data left out.
const OMISSIONS = new Map([
  ["skipped_lines", (lineCount) => `${count(lineCount, "line")} above the table skipped`],
  ["empty_rows", (rowCount) => `${count(rowCount, "empty row")} skipped`],
  ["warmup_rows", (rowCount) => `${count(rowCount, "warm-up draw")} skipped`],
  ["dropped_index", () => "index column dropped"],
  ["dropped_columns", (names) => `columns dropped: ${formatList(names)}`],
]);

/** Describes every member of an input's `read`, and highlights those that report omitted data. */
export function buildReadingTags(reading = {}) {
  return h("div.tags.reading-tags", Object.entries(reading).map(([name, value]) => {
    if (OMISSIONS.has(name)) return value && h("span.badge.warning", OMISSIONS.get(name)(value));
    const text = Array.isArray(value) ? formatList(value) : String(value);
    return name !== "file_names" && h("span.tag", name.replaceAll("_", " "), " ", h("b", text));
  }).filter(Boolean));
}
