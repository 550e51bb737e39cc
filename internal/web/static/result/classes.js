import { byReportOrder, fieldsIn } from "../catalog.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";
import { computeLoss, formatIdeal, formatMargin } from "../shared/text.js";

/** Joins the per_class members of all metrics into one point for each class, so that the catalog's fields read it. */
function listClassPoints(metrics) {
  const pointsByClass = new Map();
  for (const [metric, { per_class: perClass = {} }] of Object.entries(metrics)) {
    for (const [name, scores] of Object.entries(perClass)) {
      if (!pointsByClass.has(name)) pointsByClass.set(name, { name, scores, metrics: {} });
      pointsByClass.get(name).metrics[metric] = scores;
    }
  }
  return [...pointsByClass.values()];
}

function buildFieldColumn(field) {
  return {
    title: `${field.name} ${formatIdeal(field.ideal)}`, subtitle: field.group, description: field.description,
    getValue: field.value,
    render: (point) => [
      number(field.value(point), 3),
      typeof field.error(point) === "number" && h("small", " ", formatMargin(field.error(point))),
    ],
  };
}

export function describeClasses(result) {
  const points = listClassPoints(result.metrics);
  const fields = fieldsIn(points).filter(({ main }) => main).sort(byReportOrder);
  if (!fields.length) return false;
  const sortField = fields.find(({ key }) => key === "precision_recall.coverage") ?? fields[0];
  // A class that the metric omitted has no score, and goes last.
  const getLoss = (point) =>
    (sortField.value(point) === undefined ? -Infinity : computeLoss(sortField.value(point), sortField.ideal));
  const diagnosed = new Set(result.diagnosis?.flatMap(({ classes = [] }) => classes));
  const renderName = ({ name }) => [name, diagnosed.has(name) && [" ", h("span.badge.fail", "diagnosed")]];
  return {
    name: "classes", title: "Scores by class", codes: ["condition_ignored"],
    summary: `${count(points.length, "label")}, the worst ${sortField.name} first`,
    buildContent: () => buildDataTable([
      { title: "class", isText: true, getValue: ({ name }) => name, render: renderName },
      { title: "real rows", getValue: ({ scores }) => scores.real_rows },
      { title: "generated rows", getValue: ({ scores }) => scores.generated_rows },
      ...fields.map(buildFieldColumn),
    ], points.sort((a, b) => getLoss(b) - getLoss(a) || 0)),
  };
}
