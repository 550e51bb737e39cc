// Runs grouped by a tag. A mean over fewer runs than the group has is always marked as partial.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { key, seriesColour } from "../plot.js";
import { formatList } from "../shared/text.js";
import { table } from "../widgets.js";

/** Returns one chart series for each group of a comparison. */
export function listGroupSeries({ groups, runs: allRuns, group_by: tag }) {
  return groups.map((group, index) => {
    const runs = allRuns.filter(({ name }) => group.runs.includes(name));
    const runCount = runs.filter(({ points }) => points.length).length;
    const points = group.points.map((point) => ({ ...point, value: point.mean, isPartial: point.count < runCount }));
    // Unlike the group's own value, a run's tags keep 64-bit integers exact.
    const name = group.value === null ? "none" : String(runs[0].tags[tag]);
    return { name, colour: seriesColour(index), runs, runCount, points, best: group.best, last: group.last };
  });
}

/** Returns the last step at which every run with any value has one, or undefined. */
export function findSharedStep(runs) {
  const stepSets = runs.map(({ points }) => new Set(points.map(({ step }) => step))).filter(({ size }) => size > 0);
  return [...(stepSets[0] ?? [])].findLast((step) => stepSets.every((steps) => steps.has(step)));
}

export function buildGroupNotice(series) {
  const names = series.filter(({ points }) => points.some(({ isPartial }) => isPartial)).map(({ name }) => name);
  return names.length > 0 && {
    code: "uneven_groups",
    message: `In these groups, some steps lack some of the runs: ${formatList(names)}. A mean over fewer runs ` +
      "is drawn dashed, and is not comparable with the solid line.",
  };
}

/** Reports the server's tests of whether the groups differ by more than their runs do. */
export function buildGroupTests({ group_tests: tests }) {
  const formatPair = ({ groups, adjusted_p_value: pValue, better }) =>
    `${groups[better]} beats ${groups[1 - better]} (adjusted p = ${number(pValue, 2)})`;
  function formatTest({ differ, pairs }) {
    if (differ === null) return "a test needs two groups of at least two runs";
    const decidedPairs = pairs.filter(({ better }) => better !== null);
    return differ ? formatList(decidedPairs.map(formatPair)) || "the groups differ" : "no significant difference";
  }
  return ["best", "last"].filter((name) => tests?.[name])
    .map((name) => h("p.muted.group-test", `Each run's ${name}: ${formatTest(tests[name])}.`));
}

export function buildGroupTable(series, tag, sharedStep) {
  const formatSpread = (spread) => spread && [
    number(spread.mean),
    h("div", h("small", spread.std !== null && `SD ${number(spread.std, 2)}, `, count(spread.count, "run"))),
  ];
  function formatLast({ last, runs }) {
    const steps = [...new Set(runs.flatMap((run) => run.last?.step ?? []))].sort((a, b) => a - b);
    if (steps.length < 2) return [formatSpread(last), last && h("small", `step ${steps[0]}`)];
    return [formatSpread(last), h("small.warn", `mixes steps ${steps[0]} to ${steps.at(-1)}`)];
  }
  const formatShared = ({ points }) => formatSpread(points.find(({ step }) => step === sharedStep));
  return table([
    [tag, ".name", ({ name, colour }) => [key(colour), h("b", name)]],
    ...(sharedStep === undefined ? [] : [[`At step ${sharedStep}`, ".number", formatShared]]),
    ["Each run's best", ".number", ({ best }) => formatSpread(best)],
    ["Each run's last", ".number", formatLast],
  ], series, ({ runs }) => runs[0].name);
}
