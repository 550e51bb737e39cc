// What the server says of its metrics.

import { get, path } from "./api.js";

export const catalog = { estimators: [], standard_report: [] };

export async function loadCatalog(signal) {
  if (!catalog.estimators.length) Object.assign(catalog, await get(path("estimators"), signal));
}

/**
 * The numeric fields that some of the points or results have, in the server's order, then the logged numbers.
 * A field has its key, name, ideal and description, and reads its value, error, baseline and matched score off a point.
 * The main ones are each metric's first with an ideal, and those with a standard error.
 */
export function fieldsIn(points) {
  const fields = catalog.estimators.flatMap((metric) => {
    const own = points.filter((point) => point.metrics[metric.name]);
    const present = metric.fields.filter(
      ({ name, type }) => ["number", "integer"].includes(type) && own.some((point) => name in point.metrics[metric.name]),
    );
    const values = present.filter(({ name }) => !present.some(({ stderr }) => stderr === name));
    const lead = values.find(({ ideal }) => ideal !== "none") ?? values[0];
    return values.map((field) => {
      const error = present.find(({ name }) => name === field.stderr)?.name;
      return {
        ...field,
        key: `${metric.name}.${field.name}`,
        group: metric.name,
        lead: field === lead,
        main: field === lead || Boolean(error),
        value: (point) => point.metrics[metric.name]?.[field.name],
        error: (point) => point.metrics[metric.name]?.[error],
        baseline: (point) => point.baseline?.[metric.name]?.[field.name],
        matched: (point) => point.matched?.[metric.name]?.[field.name],
      };
    });
  });
  const logged = [...new Set(points.flatMap((point) => Object.keys(point.logged ?? {})))].sort();
  return fields.concat(logged.map(loggedField));
}

/** Sorts the fields of the standard report first, in its order. */
export function byReportOrder(a, b) {
  const order = [...catalog.standard_report, ...catalog.estimators.map(({ name }) => name), "logged"];
  return order.indexOf(a.group) - order.indexOf(b.group);
}

function loggedField(name) {
  const value = (point) => (Object.hasOwn(point.logged, name) ? point.logged[name] : undefined);
  return { name, key: `logged.${name}`, group: "logged", ideal: "none", main: true, value, error() {}, baseline() {}, matched() {} };
}

/** The earliest point at which the field is nearest to its ideal, as the server picks it. */
export function bestPoint(field, points) {
  if (field.ideal === "none") return undefined;
  let best, least = Infinity;
  for (const point of points) {
    const value = Number(field.value(point) ?? NaN);
    const gap = { higher: -value, lower: value }[field.ideal] ?? Math.abs(value - field.ideal);
    if (gap < least) [best, least] = [point, gap];
  }
  return best;
}
