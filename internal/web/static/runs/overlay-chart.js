import { fill, h } from "../dom.js";
import { count, ideal, number } from "../format.js";
import { lineChart } from "../lines.js";
import { figure, key } from "../plot.js";

/** Returns a chart of one field with a line for each run, or for each group if tag is set. */
export function buildOverlayChart(field, tag, isLogScale) {
  const { card, reading, caption, box, legend } = figure([field.name, " ", h("small", field.group)], field.description);
  card.dataset.field = field.key;
  const groupLegend = tag && `the mean of each ${tag}, with a band of one standard deviation (SD) between its runs`;
  fill(caption, [ideal(field.ideal), groupLegend].filter(Boolean).join(" · "));
  let steps;
  let series;
  let defaultStep;

  /** Without a step, each series shows its own last point. */
  function showValues(step) {
    const suffix = step === defaultStep ? ", the last that all runs have" : "";
    fill(reading, h("small", step === undefined ? "last steps" : `step ${step}${suffix}`));
    fill(legend, series.map(({ name, colour, points, runCount }) => {
      const point = step === undefined ? points.at(-1) : points.find((each) => each.step === step);
      return h(
        "span", key(colour), `${tag} ${name}: `, h("b", number(point?.value)),
        point && step === undefined && ` at step ${point.step}`,
        point && tag && h(point.isPartial ? "span.warn" : "span.muted", ` ${point.count} of ${count(runCount, "run")}`),
      );
    }));
  }

  const draw = lineChart(box, { onHover: (index) => showValues(steps[index] ?? defaultStep), label: "step" });

  function listCurves({ colour, points }) {
    const pointsByStep = new Map(points.map((point) => [point.step, point]));
    // undefined joins the neighbouring points, and null breaks the line.
    const listValues = (isPartial, member) => steps.map((step) => {
      const point = pointsByStep.get(step);
      return point && (Boolean(point.isPartial) === isPartial ? point[member] : null);
    });
    const solid = { colour, values: listValues(false, "value"), spreads: listValues(false, "std") };
    return tag ? [solid, { colour, dashed: true, values: listValues(true, "value") }] : [solid];
  }

  function update(allSeries, sharedStep) {
    [series, defaultStep] = [allSeries, sharedStep];
    steps = [...new Set(series.flatMap(({ points }) => points.map(({ step }) => step)))].sort((a, b) => a - b);
    draw(steps, series.flatMap(listCurves), isLogScale);
    showValues(defaultStep);
  }

  return { card, update };
}
