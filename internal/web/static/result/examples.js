// Rows worth a look, each beside its nearest row in the other set.

import { h } from "../dom.js";
import { number, percent } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";
import { buildPagedList } from "../shared/paged-list.js";

// As in the metric memorization.
const NEAR_COPY_RATIO = 1 / 3;
const GENERATED_FIRST = ["generated", "real"];
const REAL_FIRST = ["real", "generated"];

const isConclusive = ({ verdict }) => verdict === "pass" || verdict === "fail";
const getRow = (evidence, input, pair) => evidence?.[input]?.rows[pair[input]];

function buildSample(input, pair, evidence) {
  const { name, thumbnail, text } = getRow(evidence, input, pair) ?? {};
  const label = `${input} ${pair[input]}`;
  return h(
    "figure.sample",
    thumbnail?.startsWith("data:image/") && h("img", { src: thumbnail, alt: name ?? label }),
    text && h("blockquote", text),
    h("figcaption", h(`small.side-${input}`, label), name && h("small", name)),
  );
}

const formatDistance = ({ distance, ratio }) =>
  (distance === 0 ? "identical" : `distance ${number(distance, 3)}, ratio ${number(ratio, 2)}`);

function buildSampleGrid(pairs, inputs, evidence) {
  return h("div.pairs", pairs.map((pair) => h(
    "div.pair",
    inputs.map((input) => buildSample(input, pair, evidence)),
    h("small.distance", formatDistance(pair)),
  )));
}

/** Shows each pair as two table rows, and highlights the cells that differ. */
function buildCellTable(pairs, inputs, evidence) {
  const { columns } = evidence[inputs[0]];
  const indexMaps = inputs.map((input) => new Map(evidence[input].columns.map((name, index) => [name, index])));
  function buildRows(pair) {
    const rows = inputs.map((input, side) => {
      const cells = getRow(evidence, input, pair)?.cells ?? [];
      return columns.map((name) => cells[indexMaps[side].get(name)] ?? "");
    });
    return h("tbody", inputs.map((input, side) => h(
      "tr",
      h("th", h(`span.side-${input}`, `${input} ${pair[input]}`), side === 1 && h("small", ` ${formatDistance(pair)}`)),
      rows[side].map((cell, index) => h(cell === rows[1 - side][index] ? "td" : "td.differs", cell)),
    )));
  }
  const heading = h("thead", h("tr", h("th", "row"), columns.map((name) => h("th", name))));
  const renderPage = (pagePairs) => h("div.table.data.cells", h("table", heading, pagePairs.map(buildRows)));
  return buildPagedList({ items: pairs, pageSize: 6, renderPage }).element;
}

function buildPairs(pairs, inputs, evidence) {
  const rows = pairs.flatMap((pair) => inputs.map((input) => getRow(evidence, input, pair) ?? {}));
  // The cells of a described sample are extracted features, which tell a person nothing.
  if (rows.some((row) => row.thumbnail || row.text || row.name)) return buildSampleGrid(pairs, inputs, evidence);
  if (rows.every((row) => row.cells)) return buildCellTable(pairs, inputs, evidence);
  return [
    buildDataTable([
      { title: `${inputs[0]} row`, getValue: (pair) => pair[inputs[0]] },
      { title: `nearest ${inputs[1]} row`, getValue: (pair) => pair[inputs[1]] },
      { title: "distance", getValue: ({ distance }) => distance },
      { title: "ratio", getValue: ({ ratio }) => ratio },
    ], pairs),
    !evidence && h("small", "To see these rows' cells, names or thumbnails, tick Keep evidence (evidence: true)."),
  ];
}

/** Even a perfect model has extreme rows, so a section is closed and says so unless a finding points at it. */
function describeExamples(result, { pairs, inputs, explanation, ...section }) {
  const isDiagnosed = result.diagnosis?.some(({ code }) => section.codes.includes(code));
  const caveat = isConclusive(result) && !isDiagnosed &&
    " The diagnosis found no such fault: every model has extreme rows.";
  return pairs?.length > 0 && {
    isOpen: false,
    ...section,
    buildContent: () => [
      h("small", explanation, " Rows are counted from 0.", caveat),
      buildPairs(pairs, inputs, result.preview.evidence),
    ].flat(),
  };
}

/** The listed pairs are the closest of any model, so only the counts over all rows tell models apart. */
function summarizeCopies({ metrics, baseline }) {
  const [model, heldOut] = [metrics.memorization, baseline?.memorization];
  if (!model) return "the generated rows closest to a real row";
  return `exact copies: ${model.exact_copies}; near copies: ${percent(model.near_copy_rate)}` +
    (heldOut ? `, against ${percent(heldOut.near_copy_rate)} of held-out real rows` : "");
}

export function describeCopies(result) {
  const pairs = result.preview.examples?.copies ?? result.metrics.memorization?.suspects;
  return describeExamples(result, {
    name: "copies", title: "Suspected copies", codes: ["memorization"], pairs, inputs: GENERATED_FIRST,
    summary: summarizeCopies(result),
    isOpen: !isConclusive(result) && Boolean(pairs?.some(({ ratio }) => ratio < NEAR_COPY_RATIO)),
    explanation: "The ratio divides the distance by the real row's distance to its own nearest neighbour. " +
      "Under 1/3 is a near copy.",
  });
}

export const describeOutliers = (result) => describeExamples(result, {
  name: "outliers", title: "Worst outliers", codes: ["low_fidelity"],
  pairs: result.preview.examples?.outliers, inputs: GENERATED_FIRST,
  summary: "the generated rows farthest from any real row",
  explanation: "The ratio divides the distance by the real row's distance to its own nearest neighbour.",
});

export const describeUncoveredRows = (result) => describeExamples(result, {
  name: "uncovered", title: "Uncovered real samples", codes: ["mode_dropping"],
  pairs: result.preview.examples?.uncovered, inputs: REAL_FIRST,
  summary: "real rows with no generated row nearby",
  explanation: "The ratio divides the distance by the radius of the real row's neighbourhood. Over 1 is uncovered.",
});
