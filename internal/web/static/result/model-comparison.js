// The reply of POST /v1/compare: two models' scores, and an interval for each difference.

import { catalog } from "../catalog.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { listSources } from "../shared/sources.js";
import { formatIdeal, formatInteger, formatMargin, formatName, MARGIN_LEGEND, MARGIN_STDERRS } from "../shared/text.js";
import { note, table } from "../widgets.js";
import { buildInputs } from "./inputs.js";

const MODELS = ["generated", "other_generated"];

function listDifferences({ differences }) {
  return catalog.estimators.flatMap(({ name: metric, fields }) =>
    fields.filter(({ name }) => differences[metric]?.[name]).map((field) => ({
      ...differences[metric][field.name], field, metric,
    })));
}

/** Draws the interval around a line at 0. The fields have different units, so each row has its own scale. */
function buildInterval({ difference, stderr, better }) {
  if (!Number.isFinite(difference) || !Number.isFinite(stderr)) return h("small", "no interval");
  const margin = MARGIN_STDERRS * stderr;
  const scale = 1.1 * (Math.abs(difference) + margin) || 1;
  const label = `${number(difference - margin, 3)} to ${number(difference + margin, 3)}`;
  const interval = h(better ? "span.significant" : "span");
  interval.style.left = `${50 + (50 * (difference - margin)) / scale}%`;
  interval.style.width = `${(100 * margin) / scale}%`;
  return [h("div.interval", { role: "img", "aria-label": label }, interval), h("small", label)];
}

function buildDifferenceTable(comparison) {
  const formatField = ({ field, metric }) =>
    [h("b", formatName(field.name)), ` ${formatIdeal(field.ideal)}`, h("div", h("small", formatName(metric)))];
  const buildModelColumn = (model) =>
    [formatName(model), ".number.wide", (row) => h(row.better === model ? "b" : "span", number(row[model]))];
  const formatDifference = ({ difference, stderr }) =>
    [number(difference, 3), Number.isFinite(stderr) && h("small", " ", formatMargin(stderr))];
  const formatWinner = ({ better, disqualified }) => (better
    ? h("span.badge.running", better)
    : h("small", disqualified ? `none: ${disqualified} leads, but copies real rows` : "undecided"));
  return table([
    ["Field", "", formatField],
    ...MODELS.map(buildModelColumn),
    ["Difference", ".number.wide", formatDifference],
    ["Interval", ".interval-cell", buildInterval],
    ["Adjusted p", ".number.wide", (row) => number(row.adjusted_p_value, 2)],
    ["Better", "", formatWinner],
  ], listDifferences(comparison), ({ metric, field }) => `${metric}.${field.name}`);
}

export function buildModelComparison(comparison) {
  const { better, inputs } = comparison;
  const winnerNames = better ? listSources(inputs[better]).join(", ") : "";
  const title = better ? `${better}${winnerNames && ` (${winnerNames})`} is better` : "No overall winner";
  const findings = Object.entries(comparison.diagnosis ?? {}).flatMap(([model, modelFindings]) =>
    modelFindings.map(({ code, message }) => note({ code, message: `${model}: ${message}` }, "bad")));
  return [
    h("div.stack.notes",
      h("p.note.verdict.neutral", h("b", title), " ", comparison.summary),
      findings, comparison.warnings.map((warning) => note(warning))),
    buildInputs(comparison),
    buildDifferenceTable(comparison),
    h("small", `The difference is generated minus other_generated, on ${formatInteger(comparison.compared_rows)} `,
      `${comparison.paired ? "paired" : "unpaired"} rows of each. ${MARGIN_LEGEND} A model is called better only `,
      "if the p-value is significant after adjustment for all fields, so an interval may exclude 0 and be undecided."),
  ];
}
