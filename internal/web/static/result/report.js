// One result: its verdict, then the evidence, then every number. It makes no request, so it also works offline.

import { h } from "../dom.js";
import { duration, moment } from "../format.js";
import { buildAssessment } from "../shared/verdict.js";
import { buildSection } from "../shared/section.js";
import { describeClasses } from "./classes.js";
import { describeClosestRecords } from "./closest-records.js";
import { describeClusters } from "./clusters.js";
import { describeColumnPairs } from "./column-pairs.js";
import { describeColumns } from "./columns.js";
import { buildMetricCurves } from "./curves.js";
import { describeDynamics } from "./dynamics.js";
import { describeCopies, describeOutliers, describeUncoveredRows } from "./examples.js";
import { buildInputs } from "./inputs.js";
import { describeParameters } from "./mcmc.js";
import { buildMetrics } from "./metrics.js";
import { buildPlots } from "./plots.js";
import { describeRules } from "./rules.js";

/**
 * Each takes a result with its preview, and returns the options of buildSection, or a falsy value if the result lacks
 * the data. The option `codes` lists the diagnosis codes that the section is evidence for.
 */
const SECTION_DESCRIBERS = [
  describeColumns, describeColumnPairs, describeRules, describeClosestRecords, describeCopies, describeOutliers,
  describeUncoveredRows, describeClasses, describeClusters, describeDynamics, describeParameters,
];

/** Sections that explain a finding come first, and are open. */
function buildEvidence(result) {
  const foundCodes = new Set(result.diagnosis?.map(({ code }) => code));
  const explainsFinding = ({ codes = [] }) => codes.some((code) => foundCodes.has(code));
  return SECTION_DESCRIBERS.map((describe) => describe(result)).filter(Boolean)
    .sort((a, b) => explainsFinding(b) - explainsFinding(a))
    .map((section) => buildSection(explainsFinding(section) ? { ...section, isOpen: true } : section));
}

export function buildReport(result, actions = []) {
  const timing = `scored ${moment(result.time)} in ${duration(result.elapsed_ms)}`;
  return [
    h("div.bar", h("h1", "Result ", h("span.muted", result.id.slice(0, 8))), h("span.muted", timing), actions),
    buildAssessment(result, { hasVerdict: "generated" in result.inputs }),
    buildInputs(result),
    buildEvidence(result),
    h("div.grid.roomy", buildMetricCurves(result.metrics), buildPlots([result])),
    buildMetrics(result),
    result.citation && h("p.citation", h("small", result.citation)),
  ];
}
