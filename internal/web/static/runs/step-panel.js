// One step of a run in full, with the controls that select it.

import { address, fill, h } from "../dom.js";
import { sweepPlots } from "../plot.js";
import { buildPlots } from "../result/plots.js";
import { getResultWithPreview } from "../result/result-view.js";
import { buildAssessment } from "../shared/verdict.js";
import { failure } from "../widgets.js";

/** firstCard precedes the step's plots. onSelect receives a step, or null to follow the latest. */
export function buildStepPanel(runName, firstCard, onSelect, signal) {
  let points;
  let shownPoint;
  let loader;
  const title = h("h2");
  const slider = h("input", {
    type: "range", min: 0, "aria-label": "Step", oninput: () => onSelect(points[slider.value].step),
  });
  const stepInput = h("input", {
    type: "number", min: 0, name: "step", placeholder: "Go to step", "aria-label": "Go to step",
    onchange: () => onSelect(stepInput.value === "" ? null : stepInput.valueAsNumber),
  });
  const followButton = h("button", { onclick: () => onSelect(null) }, "Follow the latest");
  const [links, assessment, cards] = [h("span.bar"), h("div.stack"), h("div.grid.roomy", firstCard)];

  async function loadPoint(point) {
    loader?.abort();
    loader = new AbortController();
    const loadSignal = AbortSignal.any([signal, loader.signal]);
    // Nothing of the previous step may stay under this step's title, even if loading is slow.
    fill(assessment, "diagnosis" in point && buildAssessment({ ...point, warnings: [] }));
    cards.classList.add("loading");
    try {
      const results = await Promise.all(point.result_ids.map((id) => getResultWithPreview(id, loadSignal)));
      fill(assessment, buildAssessment(assessPoint(point, results)));
      fill(cards, firstCard, buildPlots(results));
    } catch (error) {
      if (loadSignal.aborted) return;
      shownPoint = undefined;
      assessment.append(failure(error));
      fill(cards, firstCard);
    }
    cards.classList.remove("loading");
    sweepPlots();
  }

  function update(allPoints, point, isFollowing) {
    points = allPoints;
    fill(title, `Step ${point.step}`);
    Object.assign(slider, { max: points.length - 1, value: points.indexOf(point), disabled: points.length < 2 });
    followButton.disabled = isFollowing;
    if (shownPoint === point) return;
    shownPoint = point;
    if (document.activeElement !== stepInput) stepInput.value = "";
    const getLabel = (index) => (point.result_ids.length > 1 ? `Result ${index + 1}` : "Evidence and all numbers");
    const getAddress = (id) => address("result", { id, run: runName, step: point.step });
    fill(links, point.result_ids.map((id, index) => h("a.button", { href: getAddress(id) }, getLabel(index))));
    loadPoint(point);
  }

  const controls = h("div.bar.steps", title, slider, stepInput, followButton, links);
  return { element: h("section.stack", controls, assessment, cards), update };
}

/** The point holds the current diagnosis. One that was stored without any takes that of its newest result. */
function assessPoint(point, results) {
  const { verdict, diagnosis } = [...results, point].findLast((each) => each.diagnosis || each.verdict) ?? {};
  const warnings = results.flatMap((result) => result.warnings).map((warning) => [warning.message, warning]);
  return { verdict, diagnosis, warnings: [...new Map(warnings).values()] };
}
