// The distribution of the distance to the closest real record, for generated and for held-out rows.

import { fill, h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { colour, figure, key, plane, seriesColour } from "../plot.js";

const getMedian = (quantiles) => quantiles[(quantiles.length - 1) / 2];

function buildChart({ generated, held_out: heldOut, held_out_source: source, rows }) {
  const { card, caption, box, legend } = figure("");
  card.dataset.picture = "closest-records";
  const curves = [[`held-out rows of ${source}`, heldOut], ["generated", generated]];
  fill(caption, `${count(rows, "row")} of each. Where the generated curve is above the held-out one at small ` +
    "distances, rows are copied: its height at 0 is the fraction of exact copies. Where it is below, rows are " +
    "farther from real than held-out rows are. One model can show both.");
  fill(legend, curves.map(([name, quantiles], index) =>
    h("span", key(seriesColour(index)), `${name}: median ${number(getMedian(quantiles), 3)}`)));
  const maxDistance = Math.max(generated.at(-2), heldOut.at(-2)) || 1;
  const xAxis = { label: "Gower distance to the closest real record", range: [-maxDistance / 50, maxDistance] };
  plane(box, xAxis, { label: "rows at most this far", range: [0, 1], text: percent }, (context, getX, getY) => {
    context.lineWidth = 2;
    curves.forEach(([, quantiles], index) => {
      context.strokeStyle = colour(seriesColour(index));
      context.beginPath();
      quantiles.forEach((distance, rank) => {
        if (distance <= maxDistance) context.lineTo(getX(distance), getY(rank / (quantiles.length - 1)));
      });
      context.stroke();
    });
  });
  return card;
}

export function describeClosestRecords({ preview: { closest_records: distances }, metrics: { dcr } }) {
  const hasRate = dcr?.closer_to_training_rate !== undefined;
  return distances && {
    name: "closest-records", title: "Distance to the closest record", codes: ["memorization"],
    summary: hasRate && `${percent(dcr.closer_to_training_rate)} of the generated rows are closer to real than to ` +
      `test, against ${percent(dcr.closer_to_training_chance)} by chance`,
    buildContent: () => h("div.grid.roomy", buildChart(distances)),
  };
}
