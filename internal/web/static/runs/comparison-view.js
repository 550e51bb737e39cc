// One field across runs, alone or grouped by a tag.

import { get, path, watch } from "../api.js";
import { byReportOrder, fieldsIn } from "../catalog.js";
import { address, fill, h, patch, query } from "../dom.js";
import { count, number } from "../format.js";
import { key, seriesColour } from "../plot.js";
import { formatList } from "../shared/text.js";
import { tradeoffCard } from "../tradeoff.js";
import { checkbox, note, runLink, select, table, tags } from "../widgets.js";
import { buildGroupNotice, buildGroupTable, buildGroupTests, findSharedStep, listGroupSeries } from "./groups.js";
import { buildOverlayChart } from "./overlay-chart.js";

// The last steps of a run name its fields, some of which may not be scored at every step.
const RECENT_STEP_COUNT = 20;

/** Resolves to undefined if the server has no such run or field. */
function getIfPresent(url, signal) {
  return get(url, signal).catch((error) => {
    if (![404, 422].includes(error.status)) throw error;
  });
}

/** Resolves the address against what exists, with a notice for each part that does not. */
async function resolveSettings(parameters, signal) {
  const names = [...new Set(parameters.getAll("run"))];
  const getRun = (name) => getIfPresent(path("runs", name) + query({ last: RECENT_STEP_COUNT }), signal);
  const replies = await Promise.all(names.map(getRun));
  const runs = replies.filter(Boolean);
  if (!runs.length) throw new Error("There is no run to compare. Select some in the list of runs.");
  const run = runs.map(({ name }) => name);
  const missingNames = names.filter((_, index) => !replies[index]);

  const fields = fieldsIn(runs.flatMap(({ points }) => points)).sort(byReportOrder);
  const requestedKey = parameters.get("field");
  if (requestedKey && !fields.some((field) => field.key === requestedKey)) {
    // It may be a field of one class, or of earlier steps.
    const comparison = await getIfPresent(path("compare") + query({ run, field: requestedKey }), signal);
    if (comparison?.runs.some(({ points }) => points.length)) {
      fields.push({ key: requestedKey, name: requestedKey, ideal: comparison.ideal });
    }
  }
  const field = fields.find((each) => each.key === requestedKey) ?? fields.find(({ ideal }) => ideal === "lower") ??
    fields[0];

  const tagNames = [...new Set(runs.flatMap((each) => Object.keys(each.tags)))].sort();
  const requestedTag = parameters.get("group_by") ?? "";
  const tag = tagNames.includes(requestedTag) ? requestedTag : "";
  const notices = [
    missingNames.length > 0 && {
      code: "missing_run", message: `These runs do not exist, and are left out: ${formatList(missingNames)}.`,
    },
    requestedKey && requestedKey !== field.key && {
      code: "missing_field", message: `No run has the field ${requestedKey}. ${field.key} is shown instead.`,
    },
    requestedTag !== tag && { code: "missing_tag", message: `No run has the tag ${requestedTag}, so none is grouped.` },
  ];
  return { run, fields, field, tagNames, tag, notices: notices.filter(Boolean) };
}

export async function showRunComparison({ page, parameters, signal, reload }) {
  const { run, fields, field, tagNames, tag, notices } = await resolveSettings(parameters, signal);
  const settings = { run, field: field.key, group_by: tag };
  const isLogScale = parameters.has("log");
  const navigate = (changes) => (location.hash = address("compare", {
    ...settings, log: parameters.get("log"), ...changes,
  }));
  const bindSelect = (name) => ({ name, onchange: (event) => navigate({ [name]: event.target.value }) });
  const groupOptions = [["", "each run alone"], ...tagNames.map((name) => [name, `by ${name}`])];

  const [warnings, tables] = [h("div.stack.notes"), h("div.stack")];
  const [chart, tradeoff] = [buildOverlayChart(field, tag, isLogScale), tradeoffCard()];
  tradeoff.card.hidden = true;
  fill(page, h(
    "div.bar",
    h("h1", `Comparing ${count(run.length, "run")}`),
    select("Field", fields.map((each) => [each.key, each.key]), field.key, bindSelect("field")),
    select("Group", groupOptions, tag, bindSelect("group_by")),
    checkbox("Log scale", { name: "log", checked: isLogScale, onchange: () => navigate({ log: isLogScale ? "" : 1 }) }),
  ), warnings, h("div.grid.roomy", chart.card, tradeoff.card), tables);

  function render(comparison) {
    const series = tag ? listGroupSeries(comparison) : comparison.runs.map(toRunSeries);
    const getColour = (name) => series.find(({ runs }) => runs.some((each) => each.name === name)).colour;
    const sharedStep = findSharedStep(comparison.runs);
    const allNotices = [...notices, ...comparison.warnings, tag && buildGroupNotice(series)];
    patch(warnings, allNotices.filter(Boolean).map((notice) => note(notice)));
    const groupSummary = tag && [buildGroupTable(series, tag, sharedStep), buildGroupTests(comparison)];
    patch(tables, groupSummary, buildRunTable(comparison.runs, getColour));
    chart.update(series, sharedStep);
    // The first chart is still worth following if the second one fails.
    if (fields.some(({ group }) => group === "precision_recall")) {
      getTradeoffPaths(run, getColour, signal).then(tradeoff.update, () => {});
    }
  }

  try {
    for await (const comparison of watch(path("compare") + query(settings), signal, 2000)) render(comparison);
  } catch (error) {
    if (error.status !== 404) throw error;
    reload(); // A run was deleted meanwhile.
  }
}

const toRunSeries = (run, index) => ({ name: run.name, colour: seriesColour(index), runs: [run], points: run.points });

async function getTradeoffPaths(run, getColour, signal) {
  const getField = (name) => get(path("compare") + query({ run, field: `precision_recall.${name}` }), signal);
  const [precision, recall] = await Promise.all([getField("precision"), getField("recall")]);
  return precision.runs.map(({ name, points }, index) => {
    const recallByStep = new Map(recall.runs[index].points.map(({ step, value }) => [step, value]));
    const pairs = points.filter(({ step }) => recallByStep.has(step))
      .map(({ step, value }) => ({ step, precision: value, recall: recallByStep.get(step) }));
    return { colour: getColour(name), points: pairs };
  });
}

function buildRunTable(runs, getColour) {
  const buildPointCell = ({ name }, point) => point && [
    number(point.value),
    h("div", h("a", { href: address("run", { name, step: point.step }) }, h("small", `step ${point.step}`))),
  ];
  const buildSkippedNote = ({ skipped_steps: steps }) => steps.length > 0 &&
    h("div", h("small.warn", `Best skips the steps that copy the training set: ${formatList(steps)}`));
  const buildCopyBadge = ({ skipped_steps: steps, last }) => steps.includes(last?.step) &&
    h("span.badge.fail", "copies the training set");
  return table([
    ["Run", ".name", (run) => [key(getColour(run.name)), runLink(run.name), tags(run.tags), buildSkippedNote(run)]],
    ["Best", ".number", (run) => buildPointCell(run, run.best)],
    ["Last", ".number", (run) => [buildPointCell(run, run.last), buildCopyBadge(run)]],
  ], runs, (run) => run.name);
}
