// A heat map and a table of how well each pair of columns keeps its joint distribution.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";

const MAX_HEAT_MAP_COLUMN_COUNT = 20;
// A fixed scale keeps the sampling noise of a good model pale, and makes two results comparable.
const DARKEST_SCORE = 0.6;

function buildCell(pair) {
  const title = `${pair.columns.join(" × ")}\nscore ${number(pair.score, 3)}`;
  const cell = h("td.heat", { title, "aria-label": title });
  cell.style.setProperty("--intensity", `${100 * Math.min(1, (1 - pair.score) / (1 - DARKEST_SCORE))}%`);
  return cell;
}

/** Shows the columns of the worst pairs, which come first in sortedPairs. */
function buildHeatMap(sortedPairs) {
  const allNames = [...new Set(sortedPairs.flatMap(({ columns }) => columns))];
  const names = allNames.slice(0, MAX_HEAT_MAP_COLUMN_COUNT);
  const grid = names.map(() => names.map(() => h("td")));
  for (const pair of sortedPairs) {
    const [a, b] = pair.columns.map((name) => names.indexOf(name));
    if (a >= 0 && b >= 0) [grid[a][b], grid[b][a]] = [buildCell(pair), buildCell(pair)];
  }
  const buildLabel = (name) => h("th", h("span", { title: name }, name));
  return h(
    "figure.heat-map",
    h("table",
      h("tbody", names.map((name, index) => h("tr", buildLabel(name), grid[index]))),
      h("tfoot", h("tr", h("td"), names.map(buildLabel)))),
    h("div.bar", h("small", "score 1"), h("span.heat-scale"), h("small", `${DARKEST_SCORE} or less`)),
    names.length < allNames.length &&
      h("small", `The ${names.length} of ${allNames.length} columns in the worst pairs.`),
  );
}

export function describeColumnPairs({ metrics }) {
  const pairs = metrics.column_pairs?.pairs.toSorted((a, b) => a.score - b.score);
  const buildColumn = (title, member, subtitle) => ({
    title, subtitle, getValue: (pair) => pair[member], render: (pair) => number(pair[member], 3),
  });
  return pairs && {
    name: "column-pairs", title: "Column pairs", codes: ["dependence_lost"],
    summary: `${count(pairs.length, "pair")}, the worst first; the association is Pearson's r, or Cramér's V with ` +
      "numbers in ten equal bins",
    buildContent: () => h("div.grid.roomy", buildHeatMap(pairs), buildDataTable([
      { title: "pair", isText: true, getValue: ({ columns }) => columns.join(" × ") },
      buildColumn("score", "score"),
      buildColumn("real", "real_association", "association"),
      buildColumn("generated", "generated_association", "association"),
    ], pairs, { pageSize: 10 })),
  };
}
