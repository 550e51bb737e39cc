// Real against generated for each column of a table.

import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { buildPagedList } from "../shared/paged-list.js";
import { formatName } from "../shared/text.js";
import { buildBarPair, buildSideLegend, SIDES } from "./bars.js";

const SECONDS_PER_DAY = 86_400;

function formatEdge({ type, from, width }, index) {
  const value = from + index * width;
  if (type !== "datetime") return number(value, 7);
  const date = new Date(1000 * value);
  if (Number.isNaN(date.getTime())) return number(value);
  return date.toISOString().slice(0, width < SECONDS_PER_DAY ? 19 : 10).replace("T", " ");
}

/** Returns a bin as { label, fractions }. getCount reads its count from one side of the column. */
function buildBin(column, label, getCount) {
  return { label, fractions: SIDES.map((side) => (getCount(column[side]) ?? 0) / column[side].rows) };
}

const isOccupied = ({ fractions }) => fractions.some(Boolean);
const findMaxFraction = (bins) => Math.max(...bins.flatMap(({ fractions }) => fractions));

function buildCategoryChart(column) {
  const bins = [
    ...(column.categories ?? []).map((name, index) => buildBin(column, name, ({ counts }) => counts[index])),
    { ...buildBin(column, "other categories", ({ other }) => other), isSummary: true },
  ].filter(isOccupied);
  const maxFraction = findMaxFraction(bins);
  return h("div.categories", bins.map(({ label, fractions, isSummary }) => [
    h(isSummary ? "i" : "span", { title: label }, label), buildBarPair(fractions, maxFraction, label),
  ]));
}

function buildHistogram(column) {
  const binCount = column.real.counts.length;
  const [start, end] = [formatEdge(column, 0), formatEdge(column, binCount)];
  const getLabel = (index) => `${formatEdge(column, index)} to under ${formatEdge(column, index + 1)}`;
  const below = buildBin(column, `under ${start}`, (side) => side.below);
  const above = buildBin(column, `${end} or more`, (side) => side.above);
  const inner = column.real.counts.map((_, index) => buildBin(column, getLabel(index), ({ counts }) => counts[index]));
  const bins = [isOccupied(below) && below, ...inner, isOccupied(above) && above].filter(Boolean);
  const maxFraction = findMaxFraction(bins) || 1;
  return [
    h("div.histogram", bins.map(({ label, fractions }) => buildBarPair(fractions, maxFraction, label))),
    h("div.axis", h("small", isOccupied(below) && "< ", start), h("small", isOccupied(above) && "≥ ", end)),
  ];
}

function buildColumnCard({ name, shape, histogram, isDiagnosed }) {
  const missingRates = [shape.real_missing_rate, shape.generated_missing_rate];
  return h(
    "figure.column", { "data-column": name },
    h("div.bar", h("h3", formatName(name)), h(isDiagnosed ? "b.error" : "b", number(shape.score, 3))),
    histogram && ("width" in histogram ? buildHistogram(histogram) : buildCategoryChart(histogram)),
    missingRates.some(Boolean) &&
      h("small", `missing: real ${percent(missingRates[0])}, generated ${percent(missingRates[1])}`),
  );
}

export function describeColumns({ metrics, preview, diagnosis = [] }) {
  if (!metrics.column_shapes) return false;
  const histograms = new Map(preview.columns?.map((histogram) => [histogram.name, histogram]));
  const diagnosed = new Set(diagnosis.flatMap(({ code, columns }) => (code === "column_mismatch" ? columns : [])));
  const columns = Object.entries(metrics.column_shapes.columns)
    .map(([name, shape]) => ({ name, shape, histogram: histograms.get(name), isDiagnosed: diagnosed.has(name) }))
    .sort((a, b) => b.isDiagnosed - a.isDiagnosed || a.shape.score - b.shape.score);
  return {
    name: "columns", title: "Columns", codes: ["column_mismatch"],
    summary: `${count(columns.length, "column")}, the worst first; a score of 1 is a perfect match`,
    buildContent: () => [buildSideLegend(), buildPagedList({
      items: columns, pageSize: 8, getSearchText: ({ name }) => name,
      renderPage: (pageColumns) => h("div.grid.columns", pageColumns.map(buildColumnCard)),
    }).element],
  };
}
