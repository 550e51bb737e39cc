// Curves by step, with bands.

import { colour, overlay, plot, rule } from "./plot.js";
import { buildLogAxis } from "./shared/log-axis.js";

const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const MOST_DOTS = 40;

// uPlot draws across undefined, a step that was not scored, and breaks the line at null.
const finite = (value) => (value === undefined || Number.isFinite(value) ? value : null);

/**
 * Makes a chart in a box, and gives the function that sets its curves. A curve is
 * {colour, values, spreads, dashed}, with a value, and maybe half a band's height, for each step.
 * onHover and onPick get an index into the steps. marked gives a step to draw a line at.
 * The function's third argument selects a logarithmic y axis.
 */
export function lineChart(box, { onHover, onPick, marked, label }) {
  let chart, look, zoomed;
  return (steps, curves, isLogScale) => {
    const data = [steps, ...curves.flatMap(columns)];
    const logAxis = isLogScale && buildLogAxis(data.slice(1).flat());
    const wanted = JSON.stringify([logAxis, curves.map(({ colour, dashed }) => [colour, dashed])]);
    if (wanted === look) {
      chart.setData(data, !zoomed);
      if (zoomed) chart.redraw();
      return;
    }
    [look, zoomed] = [wanted, false];
    chart = plot(box, {
      x: { incrs: WHOLE_STEPS, label },
      y: logAxis?.axis,
      scales: { x: { time: false, range: widened }, y: logAxis?.scale ?? { range: padded } },
      series: [{}, ...curves.flatMap(series)],
      bands: curves.map((curve, i) => ({ series: [3 * i + 2, 3 * i + 3], fill: () => colour(curve.colour, 0.18) })),
      cursor: { y: false, points: { size: (_, i) => (i % 3 === 1 ? 7 : 0) }, drag: { dist: 8 } },
      hooks: {
        setCursor: [({ cursor }) => onHover(cursor.idx)],
        setSelect: [() => (zoomed = true)],
        draw: [overlay((ctx, x, _, area) => {
          const step = marked?.();
          if (step >= chart?.scales.x.min && step <= chart.scales.x.max) rule(ctx, x(step), area, colour("text", 0.45));
        })],
      },
    }, data);
    chart.over.addEventListener("dblclick", () => (zoomed = false));
    chart.over.addEventListener("click", () => chart.cursor.idx != null && onPick?.(chart.cursor.idx));
  };
}

const widened = (_, low, high) => (low === high ? [low - 1, high + 1] : [low, high]);

function padded(_, low, high) {
  if (low == null) return [0, 1];
  const margin = (high - low) / 12 || Math.abs(high) / 10 || 1;
  return [low >= 0 ? Math.max(0, low - margin) : low - margin, high + margin];
}

function columns({ values, spreads }) {
  const edge = (sign) => values.map((value, i) => (value === undefined ? value : finite((finite(value) ?? NaN) + sign * (spreads?.[i] ?? NaN))));
  return [values.map(finite), edge(1), edge(-1)];
}

function series({ colour: name, dashed }) {
  const stroke = () => colour(name);
  const few = (chart, i) => !dashed && chart.data[i].filter((value) => value != null).length <= MOST_DOTS;
  const edge = { stroke: "transparent", points: { show: false } };
  const points = { show: few, filter: (chart, i, showsAll) => (showsAll ? null : findIsolatedIndices(chart.data[i])), size: 4, fill: stroke };
  return [{ stroke, width: dashed ? 1.25 : 1.75, dash: dashed ? [5, 4] : [], points }, edge, { ...edge }];
}

/** Returns the indices of the values that no line segment reaches. */
function findIsolatedIndices(values) {
  const scored = [...values.keys()].filter((i) => values[i] !== undefined);
  return scored.filter((i, n) => values[i] !== null && values[scored[n - 1]] == null && values[scored[n + 1]] == null);
}
