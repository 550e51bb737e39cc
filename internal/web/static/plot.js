// uPlot in the page's colours, at the size of its box.

import { h } from "./dom.js";
import { number } from "./format.js";

const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;
const plots = new Map();

/** A colour of the style sheet, as it is in the current scheme. */
export function colour(name, opacity = 1) {
  const value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return opacity === 1 ? value : `rgb(from ${value} r g b / ${opacity})`;
}

/** The style sheet defines 8 colours. Later ones advance the hue by the golden angle, so that none repeats. */
export function seriesColour(i) {
  if (i >= 8) document.documentElement.style.setProperty(`--series-${i}`, `oklch(${[56, 66, 76][i % 3]}% 0.16 ${(137.508 * i) % 360})`);
  return `series-${i}`;
}

export function key(name) {
  const dot = h("span.key");
  dot.style.background = `var(--${name})`;
  return dot;
}

const resizing = new ResizeObserver((entries) => {
  for (const { target, contentRect: { width, height } } of entries) {
    if (width) plots.get(target)?.setSize({ width, height });
  }
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plots.forEach((plot) => plot.redraw()));

/** Frees the plots that have left the page. */
export function sweepPlots() {
  for (const [box, plot] of plots) {
    if (box.isConnected) continue;
    resizing.unobserve(box);
    plots.delete(box);
    plot.destroy();
  }
}

function axis({ text = (value) => number(value, 7), ...own }) {
  return {
    font: FONT, labelFont: FONT, labelSize: 16, gap: 4, ticks: { show: false },
    stroke: () => colour("muted"),
    grid: { stroke: () => colour("line"), width: 1 },
    values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : text(tick))),
    ...own,
  };
}

/** Draws in a box, in place of what was there. x and y add to the axes' options. */
export function plot(box, { x = {}, y = {}, ...options }, data) {
  plots.get(box)?.destroy();
  const width = (_, labels) => 12 + 6.5 * Math.max(2, ...(labels ?? []).map((label) => label.length));
  const made = new uPlot({
    width: box.clientWidth || 300, height: box.clientHeight || 170, padding: [10, 14, 0, 0], legend: { show: false },
    axes: [axis({ size: 24, space: 60, ...x }), axis({ size: width, space: 28, ...y })],
    ...options,
  }, data, box);
  plots.set(box, made);
  resizing.observe(box);
  return made;
}

/** Wraps a drawing for uPlot's draw hook. It gets the canvas, in CSS pixels, and functions from values to them. */
export function overlay(draw) {
  return (plot) => {
    const { ctx, bbox } = plot;
    const ratio = uPlot.pxRatio;
    ctx.save();
    ctx.scale(ratio, ratio);
    Object.assign(ctx, { font: FONT, lineWidth: 1, textAlign: "left", textBaseline: "middle" });
    ctx.setLineDash([]);
    const [x, y] = ["x", "y"].map((scale) => (value) => plot.valToPos(value, scale, true) / ratio);
    draw(ctx, x, y, { top: bbox.top / ratio, bottom: (bbox.top + bbox.height) / ratio });
    ctx.restore();
  };
}

export function dot(ctx, x, y, radius) {
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, 2 * Math.PI);
}

export function rule(ctx, x, { top, bottom }, stroke) {
  ctx.strokeStyle = stroke;
  ctx.beginPath();
  ctx.moveTo(x, top);
  ctx.lineTo(x, bottom);
  ctx.stroke();
}

/** Axes over two fixed ranges, for a drawing that is not a function of x. */
export function plane(box, x, y, draw) {
  const scales = { x: { time: false, range: x.range }, y: { range: y.range } };
  const options = { x, y, scales, cursor: { show: false }, series: [{}, { paths: () => null, points: { show: false } }] };
  return plot(box, { ...options, hooks: { draw: [overlay(draw)] } }, [x.range, y.range]);
}

/** A card for a plot, and the parts of it that are filled in later. */
export function figure(title, description) {
  const parts = { reading: h("span.reading"), caption: h("small"), box: h("div.plot"), legend: h("div.legend") };
  const heading = h("div.bar", h("h3", { title: description }, title), parts.reading);
  return { ...parts, card: h("figure.card", heading, parts.caption, parts.box, parts.legend) };
}
