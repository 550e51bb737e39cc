// A card for each metric, with every member of its reply.

import { catalog, fieldsIn } from "../catalog.js";
import { h } from "../dom.js";
import { ideal, number } from "../format.js";
import { formatValue } from "../shared/data-table.js";
import { formatIdeal, formatMargin, formatName, MARGIN_LEGEND } from "../shared/text.js";
import { buildMember, isInline } from "./members.js";

const BASELINE_LEGEND = "The baseline is what held-out real data scores. Where it took fewer rows, compare it with " +
  "matched: the model's score on as many.";

export function buildMetrics(result) {
  const fields = fieldsIn([result]);
  const metrics = catalog.estimators.filter(({ name }) => result.metrics[name]);
  return [
    h("div", h("h2", "Scores"), h("small", MARGIN_LEGEND, " ", result.baseline && BASELINE_LEGEND)),
    h("div.grid.metrics", metrics.map((metric) =>
      buildMetricCard(metric, fields.filter(({ group }) => group === metric.name), result))),
  ];
}

function buildScoreTable(metric, fields, result) {
  const columnNames = [
    fields.some((field) => ![undefined, field.value(result)].includes(field.matched(result))) && "matched",
    result.baseline?.[metric.name] && "baseline",
  ].filter(Boolean);
  const buildRow = (field) => h(
    "tr", { "data-field": field.key, title: [field.description, ideal(field.ideal)].filter(Boolean).join(" · ") },
    h("td", formatName(field.name), "\u00a0", h("small", formatIdeal(field.ideal))),
    h("td", h(field.main ? "b" : "span", number(field.value(result))),
      typeof field.error(result) === "number" && h("small.spread", " ", formatMargin(field.error(result)))),
    columnNames.map((name) => h("td.muted", field[name](result) !== undefined && number(field[name](result), 3))),
  );
  const title = h("h3", { title: metric.summary }, formatName(metric.name));
  return h(
    "table.fields",
    h("thead", h("tr", h("th", title), h("th"), columnNames.map((name) => h("th", h("small", name))))),
    h("tbody", fields.map(buildRow)),
  );
}

function buildMetricCard(metric, fields, result) {
  const shownNames = new Set(fields.flatMap(({ name, stderr }) => [name, stderr]));
  const members = Object.entries(result.metrics[metric.name]).filter(([name]) => !shownNames.has(name));
  const { inline = [], nested = [] } = Object.groupBy(members, ([, value]) => (isInline(value) ? "inline" : "nested"));
  const sizes = result.baseline_sizes?.[metric.name];
  return h(
    "section.card.metric", { "data-metric": metric.name },
    buildScoreTable(metric, fields, result),
    h("p", h("small", inline.map(([name, value]) => `${name} ${formatValue(value) || "none"}`).join(" · "))),
    sizes && h("p", h("small", `baseline: ${formatValue(sizes)}`)),
    nested.map(([name, value]) => buildMember(name, value, metric.fields.find((field) => field.name === name))),
  );
}
