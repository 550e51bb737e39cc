// The verdict and the diagnosis of a result or of a run's point.

import { h } from "../dom.js";
import { count, words } from "../format.js";
import { note } from "../widgets.js";
import { formatList } from "./text.js";

/** A finding is a failure even without a verdict, as from a run's copy check. An empty diagnosis alone is no pass. */
const getVerdict = ({ verdict, diagnosis }) => (diagnosis?.length ? "fail" : verdict);

export function buildVerdictBadge(assessment) {
  const verdict = getVerdict(assessment);
  const codes = assessment.diagnosis?.map(({ code }) => words(code)).join(", ");
  return verdict && h(`span.badge.${verdict}`, { title: codes }, verdict);
}

function buildBanner(assessment) {
  const [tone, title, text] = {
    pass: ["good", "Pass", "Every check ran on all the rows sent, and found nothing."],
    fail: ["bad", "Fail", `The checks found ${count(assessment.diagnosis?.length ?? 0, "fault")}.`],
    inconclusive: ["warning", "Inconclusive", "The checks could not rule out a fault. The warnings say why."],
  }[getVerdict(assessment)] ?? ["neutral", "No verdict", "Score these samples with a baseline to get one."];
  return h(`p.note.verdict.${tone}`, h("b", title), " ", text);
}

function buildFinding(finding) {
  const element = note(finding, "bad");
  for (const kind of ["columns", "classes"]) {
    if (finding[kind]?.length) element.append(h("small.subjects", `${words(kind)}: ${formatList(finding[kind])}`));
  }
  return element;
}

/** hasVerdict is false for metrics that no baseline applies to. */
export function buildAssessment(assessment, { hasVerdict = true } = {}) {
  return h(
    "div.stack.notes",
    (hasVerdict || getVerdict(assessment)) && buildBanner(assessment),
    assessment.diagnosis?.map(buildFinding),
    assessment.warnings.map((warning) => note(warning)),
  );
}
