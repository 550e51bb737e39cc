// One run: its curves, one step in full, and its open jobs.

import { get, path, watch } from "../api.js";
import { fieldsIn } from "../catalog.js";
import { curveCard } from "../curve.js";
import { address, fill, h, patch, query } from "../dom.js";
import { download } from "../download.js";
import { count, moment } from "../format.js";
import { jobTable } from "../job-table.js";
import { seriesColour, sweepPlots } from "../plot.js";
import { buildDeleteButton } from "../shared/delete-button.js";
import { formatList, MARGIN_LEGEND } from "../shared/text.js";
import { tradeoffCard } from "../tradeoff.js";
import { checkbox, empty, note, tags } from "../widgets.js";
import { buildStepPanel } from "./step-panel.js";
import { buildSupersededSection } from "./superseded.js";

const MAX_JOB_COUNT = 3;
const CHART_LEGEND = `${MARGIN_LEGEND} So are the bands. Grey dashes are the baseline: what real data scores. ` +
  "Where that took fewer rows, coloured dashes are the model on as many.";

export async function showRun({ page, parameters, signal, fail }) {
  const name = parameters.get("name") ?? "";
  // step is the text of the address, which may name no point.
  const settings = { name, step: parameters.get("step"), all: parameters.get("all"), log: parameters.get("log") };
  let run = { points: [] };
  let jobs = [];
  let curves = new Map();

  const [about, notices, grid] = [h("div.bar"), h("div.stack.notes"), h("div.grid.curves")];
  const [jobList, superseded] = [h("div.stack"), h("div.stack")];
  const selectStep = (step) => updateSettings({ step: step?.toString() });
  const findSelectedPoint = () => run.points.find(({ step }) => String(step) === settings.step);
  const tradeoff = tradeoffCard();
  const stepPanel = buildStepPanel(name, tradeoff.card, selectStep, signal);
  const revealStepPanel = () => stepPanel.element.scrollIntoView();
  const buildToggle = (label, setting) => checkbox(label, {
    name: setting, checked: Boolean(settings[setting]),
    onchange: (event) => updateSettings({ [setting]: event.target.checked ? "1" : null }),
  });
  const toolbar = h("div.bar", h("small.grow", CHART_LEGEND), buildToggle("Log scale", "log"));
  toolbar.append(buildToggle("All fields", "all"));
  const body = h("div.stack", { hidden: true }, toolbar, grid, stepPanel.element, superseded);
  const emptyState = empty("Nothing here yet", h("p", "No run of this name has a scored step."));
  emptyState.hidden = true;
  fill(page, h("div.bar", h("h1", name), buildActions(name, fail)), about, notices, body, emptyState, jobList);

  function updateSettings(changes) {
    history.replaceState(null, "", address("run", Object.assign(settings, changes)));
    render();
  }

  function renderCurves() {
    const fields = fieldsIn(run.points).filter((field) => field.main || settings.all);
    const getCurve = (field) =>
      curves.get(field.key) ?? curveCard(field, () => findSelectedPoint()?.step, selectStep, revealStepPanel);
    curves = new Map(fields.map((field) => [field.key, getCurve(field)]));
    const cards = [...curves.values()].map(({ card }) => card);
    if (cards.length !== grid.children.length || cards.some((card, i) => card !== grid.children[i])) fill(grid, cards);
    const skippedSteps = new Set(run.skipped_steps);
    for (const field of fields) {
      const isComparable = !run.warnings[field.group];
      curves.get(field.key).update(field, run.points, { isLogScale: settings.log, skippedSteps, isComparable });
    }
  }

  function render() {
    body.hidden = run.points.length === 0;
    emptyState.hidden = !body.hidden;
    const point = findSelectedPoint() ?? run.points.at(-1);
    patch(notices, point && buildNotices(run, settings.step, point));
    if (!point) return;
    renderCurves();
    const points = run.points.filter(({ metrics }) => metrics.precision_recall)
      .map(({ step, metrics }) => ({ step, ...metrics.precision_recall }));
    const highlights = { baseline: point.baseline?.precision_recall, chosen: point.step };
    tradeoff.update([{ colour: seriesColour(0), points }], highlights);
    stepPanel.update(run.points, point, !settings.step);
    sweepPlots();
  }

  function renderJobs() {
    const isRetried = (job) => run.points.some(({ step, time }) =>
      step === job.step && new Date(time) > new Date(job.finished));
    const openJobs = jobs.filter((job) => job.state !== "failed" || !isRetried(job));
    openJobs.sort((a, b) => (b.state === "running") - (a.state === "running"));
    patch(jobList, openJobs.length > 0 && [
      h("h2", "Unfinished and failed jobs"),
      jobTable(openJobs.slice(0, MAX_JOB_COUNT), fail),
      openJobs.length > MAX_JOB_COUNT && h("a", { href: "#jobs" }, "More jobs"),
    ]);
  }

  async function watchPoints() {
    for await (const reply of watchRun(name, signal)) {
      const knownSteps = new Set(run.points.map(({ step }) => step));
      const mayHaveSuperseded = !reply.partial || reply.points.some(({ step }) => knownSteps.has(step));
      const points = [...(reply.partial ? run.points : []), ...reply.points];
      const pointsByStep = new Map(points.map((point) => [point.step, point]));
      run = { ...reply, points: [...pointsByStep.values()].sort((a, b) => a.step - b.step) };
      const summary = run.version && `${count(run.steps, "step")}, updated ${moment(run.updated)}`;
      patch(about, summary && [tags(run.tags), h("span.muted", summary)]);
      render();
      renderJobs();
      if (run.version && mayHaveSuperseded) fill(superseded, buildSupersededSection(await getSuperseded(name, signal)));
    }
  }

  async function watchJobs() {
    for await ({ jobs } of watch(path("jobs") + query({ run: name, state: "queued,running,failed" }), signal)) {
      renderJobs();
    }
  }

  await Promise.all([watchPoints(), watchJobs()]);
}

function buildNotices(run, requestedStep, shownPoint) {
  const skippedSteps = run.skipped_steps;
  // The metrics of one request have the same cause, so one warning of each code is enough.
  const warningsByCode = Map.groupBy(Object.values(run.warnings).flat(), ({ code }) => code);
  return [
    requestedStep && requestedStep !== String(shownPoint.step) && note({
      code: "missing_step",
      message: `This run has no step ${requestedStep}. Its latest step, ${shownPoint.step}, is shown instead.`,
    }),
    [...warningsByCode].map(([code, warnings]) => (code === "different_options" ? warnings : warnings.slice(0, 1)))
      .flat().map((warning) => note(warning)),
    skippedSteps.length > 0 && note({
      code: "skipped_steps",
      message: `These steps copy the training set, so none of them counts as the best: ${formatList(skippedSteps)}.`,
    }),
  ];
}

async function getSuperseded(name, signal) {
  try {
    return (await get(path("runs", name) + query({ superseded: true }), signal)).points;
  } catch (error) {
    if (error.status !== 404) throw error;
    return [];
  }
}

/** Yields the run, then its changed points. A run that does not exist, as before its first job ends, has none. */
async function* watchRun(name, signal) {
  for (;;) {
    let since;
    try {
      for await (const run of watch(() => path("runs", name) + query({ since, checks: true }), signal)) {
        since = run.version;
        yield run;
      }
    } catch (error) {
      if (error.status !== 404) throw error;
      yield { points: [] };
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

function buildActions(name, onError) {
  const exportCsv = () => download(path("runs", name) + query({ format: "csv" }), `${name}.csv`).catch(onError);
  return h("div.bar", h("button", { onclick: exportCsv }, "Export CSV"), buildDeleteButton({
    url: path("runs", name), question: `Delete the run ${name}? Its unfinished jobs are cancelled.`,
    onDeleted: () => (location.hash = address("runs")), onError,
  }));
}
