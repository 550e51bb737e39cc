// One field of a run, by step.

import { bestPoint } from "./catalog.js";
import { fill, h, patch } from "./dom.js";
import { ideal, number } from "./format.js";
import { lineChart } from "./lines.js";
import { figure, seriesColour } from "./plot.js";
import { formatMargin, formatName, MARGIN_STDERRS } from "./shared/text.js";

/** Gives the card, and the function that updates it. chosen gives the step that the page shows in full. */
export function curveCard({ key, group, name, description }, chosen, choose, reveal) {
  const { card, reading, caption, box, legend } = figure([formatName(name), " ", h("small", group)], description);
  card.dataset.field = key;
  legend.classList.add("muted");
  let field, points;

  function read(point) {
    point ??= points.find(({ step }) => step === chosen()) ?? points.findLast((each) => field.value(each) !== undefined);
    const [error, baseline] = [field.error(point), field.baseline(point)];
    fill(reading, number(field.value(point)), error != null && h("small", " ", formatMargin(error)));
    const matched = field.matched(point);
    fill(caption, `step ${point.step}`, baseline !== undefined && ` · baseline ${number(baseline, 3)}`,
      matched !== undefined && matched !== field.value(point) && ` · matched ${number(matched, 3)}`);
  }

  const draw = lineChart(box, { onHover: (i) => read(points[i]), onPick: (i) => choose(points[i].step), marked: chosen });

  function update(latestField, latestPoints, { isLogScale, skippedSteps, isComparable }) {
    [field, points] = [latestField, latestPoints];
    // A step that was scored without a baseline breaks the dashed lines.
    const readOrBreak = (read) => points.map((point) => (field.value(point) === undefined ? undefined : read(point) ?? null));
    const hasMatched = points.some((point) => ![undefined, field.value(point)].includes(field.matched(point)));
    draw(points.map(({ step }) => step), [
      { colour: "muted", dashed: true, values: readOrBreak(field.baseline) },
      { colour: seriesColour(0), dashed: true, values: readOrBreak((point) => (hasMatched ? field.matched(point) : null)) },
      {
        colour: seriesColour(group === "logged" ? 2 : 0),
        values: points.map(field.value),
        spreads: points.map((point) => MARGIN_STDERRS * (field.error(point) ?? NaN)),
      },
    ], isLogScale);
    read();
    const best = isComparable && bestPoint(field, points.filter(({ step }) => !skippedSteps.has(step)));
    patch(legend, field.ideal !== "none" && [
      h("span", ideal(field.ideal)),
      !isComparable && h("span.warn", "no best: the steps are not comparable"),
      best && h("button.link.best", { "data-step": best.step, onclick: () => { choose(best.step); reveal(); } }, `best ${number(field.value(best))} at step ${best.step}`),
    ]);
  }

  return { card, update };
}
