// The choice of metrics, and their options.

import { catalog } from "../catalog.js";
import { fill, h } from "../dom.js";
import { formatName } from "../shared/text.js";
import { checkbox } from "../widgets.js";
import { getDraft, saveDraft } from "./draft.js";
import { buildOptionField } from "./option-field.js";

/** The options that the form sets once, for every metric. */
export const REQUEST_OPTIONS = [
  { name: "scaling", type: "string", default: "auto", choices: ["auto", "none", "standardize", "whiten"] },
  { name: "seed", default: 0, description: "The source of all randomness." },
  { name: "per_sample", type: "boolean", default: false, description: "Adds each metric's values by row." },
  { name: "column_types", example: '{"zip": "categorical"}', description: "Types by column name, as a JSON object." },
  { name: "date_order", type: "string", choices: ["day_first", "month_first"], description: "For ambiguous dates." },
  { name: "run", description: "Adds the result to this run. It needs step." },
  { name: "step", description: "The step of the run." },
  { name: "tags", example: '{"lr": 0.001}', description: "The run's tags, as a JSON object." },
];

/** Returns the metrics that the request will compute, as far as the form can know. */
export function listSelectedMetrics() {
  const names = getDraft().metrics.length ? getDraft().metrics : catalog.standard_report;
  return catalog.estimators.filter(({ name }) => names.includes(name));
}

function buildOptionGroup(title, options, values) {
  return options.length > 0 && h(
    "div.option-group", { "data-options": title }, h("h3", formatName(title)),
    h("div.options", options.map((option) => buildOptionField(option, values, saveDraft))),
  );
}

function buildOptionGroups() {
  const draft = getDraft();
  const isOwnOption = (option) => !REQUEST_OPTIONS.some(({ name }) => name === option.name);
  const metrics = listSelectedMetrics();
  // The standard report names no metric, so it takes one value of each option for all of them.
  const standardOptions = new Map(metrics.flatMap(({ options }) => options).map((option) => [option.name, option]));
  const groups = draft.metrics.length ? metrics : [{ name: "standard report", options: [...standardOptions.values()] }];
  return [
    buildOptionGroup("all metrics", REQUEST_OPTIONS, draft.options),
    groups.map(({ name, options }) =>
      buildOptionGroup(name, options.filter(isOwnOption), (draft.metricOptions[name] ??= {}))),
  ];
}

export function buildMetricPicker(onChange) {
  const draft = getDraft();
  const optionGroups = h("div.stack", buildOptionGroups());
  function selectMetrics(names) {
    draft.metrics = names;
    saveDraft();
    standardBox.control.checked = names.length === 0;
    for (const { control } of metricBoxes) control.checked = names.includes(control.value);
    fill(optionGroups, buildOptionGroups());
    onChange();
  }
  const listCheckedNames = () =>
    metricBoxes.filter(({ control }) => control.checked).map(({ control }) => control.value);
  const standardBox = checkbox(h("b", "Standard report"), {
    name: "standard", checked: draft.metrics.length === 0,
    onchange: ({ target }) => selectMetrics(target.checked ? [] : catalog.standard_report),
  });
  const metricBoxes = catalog.estimators.map(({ name, summary }) => checkbox(name, {
    name: "metric", value: name, title: summary, checked: draft.metrics.includes(name),
    onchange: () => selectMetrics(listCheckedNames()),
  }));
  const hasOptions = Object.values(draft.metricOptions).some((values) => Object.keys(values).length > 0) ||
    REQUEST_OPTIONS.some(({ name }) => name in draft.options);
  return h(
    "div.card.stack",
    h("div.bar", standardBox, h("small", "chooses the metrics that suit the data. Or choose your own:")),
    h("div.choices", metricBoxes),
    h("details.metric-options", { open: hasOptions }, h("summary", "Options"), optionGroups),
  );
}
