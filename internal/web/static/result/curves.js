// The curves that some metrics return as arrays.

import { fill, h } from "../dom.js";
import { colour, figure, key, plane, seriesColour } from "../plot.js";

const UNIT_RANGE = [-0.02, 1.02];

/** A curve is { name?, points }, and a point is [x, y] in the unit square. */
function buildCurveCard({ title, caption: captionText, xLabel, yLabel, curves }) {
  const { card, caption, box, legend } = figure(title);
  card.dataset.picture = "curve";
  fill(caption, captionText);
  fill(legend, curves.map(({ name }, index) => name && h("span", key(seriesColour(index)), name)));
  plane(box, { label: xLabel, range: UNIT_RANGE }, { label: yLabel, range: UNIT_RANGE }, (context, getX, getY) => {
    context.lineWidth = 2;
    curves.forEach(({ points }, index) => {
      context.strokeStyle = colour(seriesColour(index));
      context.beginPath();
      for (const [x, y] of points) context.lineTo(getX(x), getY(y));
      context.stroke();
    });
  });
  return card;
}

const toLevelPoints = (values) => values.map((value, index) => [index / (values.length - 1), value]);

export function buildMetricCurves({ precision_recall_curve: tradeoff, alpha_precision: alpha }) {
  return [
    tradeoff && buildCurveCard({
      title: "Precision–recall curve", caption: "A perfect model reaches the top right corner.",
      xLabel: "recall", yLabel: "precision",
      curves: [{ points: tradeoff.recall.map((recall, index) => [recall, tradeoff.precision[index]]) }],
    }),
    alpha && buildCurveCard({
      title: "α-precision and β-recall", caption: "A perfect model follows the diagonal.",
      xLabel: "level", yLabel: "fraction",
      curves: [
        { name: "α-precision", points: toLevelPoints(alpha.alpha_precision_curve) },
        { name: "β-recall", points: toLevelPoints(alpha.beta_recall_curve) },
      ],
    }),
  ];
}
