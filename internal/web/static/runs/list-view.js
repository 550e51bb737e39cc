// The list of runs. The filter and the selection are in the address, so they survive Back and reload.

import { path, watch } from "../api.js";
import { byReportOrder, fieldsIn } from "../catalog.js";
import { address, fill, h, patch, query } from "../dom.js";
import { moment, number } from "../format.js";
import { formatInteger, formatName } from "../shared/text.js";
import { buildVerdictBadge } from "../shared/verdict.js";
import { empty, runLink, table, tags } from "../widgets.js";

const MAX_FIELD_COUNT = 4;
const POLL_MILLISECONDS = 2000;

export async function showRunList({ page, parameters, signal, fail }) {
  const selected = new Set(parameters.getAll("run"));
  let cursor = parameters.get("cursor");
  let reply;
  let runWatcher;

  const [selection, list, unscored] = [h("div.tags"), h("div.stack"), h("div.stack")];
  const filter = h("input", {
    type: "search", value: parameters.get("filter"), placeholder: "Name, or tag=value", "aria-label": "Filter",
    oninput() {
      cursor = null;
      saveState();
      watchRuns();
    },
  });
  const compareButton = h("button.primary", {
    title: "Select runs to overlay their curves",
    onclick: () => (location.hash = address("compare", { run: [...selected] })),
  });
  fill(page, h("div.bar", h("h1", "Runs"), filter, compareButton), selection, list, unscored);

  const getAddress = (pageCursor) => address("runs", { filter: filter.value, run: [...selected], cursor: pageCursor });
  const saveState = () => history.replaceState(null, "", getAddress(cursor));

  function setSelected(name, isSelected) {
    selected[isSelected ? "add" : "delete"](name);
    saveState();
    render();
  }

  function render() {
    compareButton.disabled = selected.size === 0;
    fill(compareButton, "Compare", selected.size > 0 && ` ${selected.size}`);
    if (!reply) return;
    // A selected run that is filtered out or deleted has no checkbox.
    const unlisted = [...selected].filter((name) => !reply.runs.some((run) => run.name === name));
    patch(selection, unlisted.map((name) => h(
      "span.tag", { "data-key": name }, "also selected ", h("b", name),
      h("button.link", { "aria-label": `Deselect ${name}`, onclick: () => setSelected(name, false) }, "remove"),
    )));
    const emptyState = filter.value.trim() || cursor ? h("p.muted", "No run matches.") : buildEmptyState();
    patch(list, reply.runs.length ? buildRunTable(reply.runs, setSelected) : emptyState, h(
      "div.bar",
      cursor && h("a.button", { href: getAddress(null) }, "Newest"),
      reply.next_cursor && h("a.button", { href: getAddress(reply.next_cursor) }, "Older"),
    ));
    for (const box of list.querySelectorAll("[type=checkbox]")) box.checked = selected.has(box.value);
  }

  async function watchRuns() {
    runWatcher?.abort();
    runWatcher = new AbortController();
    const watchSignal = AbortSignal.any([signal, runWatcher.signal]);
    const url = path("runs") + query({ ...parseFilter(filter.value), cursor, limit: 200 });
    let previousRuns = [];
    try {
      for await (const latest of watch(url, watchSignal, POLL_MILLISECONDS)) {
        previousRuns = preserveOrder(latest.runs, previousRuns, list.matches(":hover"));
        reply = { ...latest, runs: previousRuns };
        render();
      }
    } catch (error) {
      if (!watchSignal.aborted) fail(error);
    }
  }

  render();
  watchRuns();
  for await (const { jobs } of watch(path("jobs") + query({ unscored: true }), signal, POLL_MILLISECONDS)) {
    patch(unscored, jobs.length > 0 && [h("h2", "Runs without a scored step"), buildUnscoredTable(jobs)]);
  }
}

/** Splits text at the spaces outside double quotes. A term with = is a tag condition; any other is part of a name. */
function parseFilter(text) {
  const terms = (text.match(/(?:[^\s"]+|"[^"]*")+/g) ?? []).map((term) => term.replaceAll('"', ""));
  return Object.groupBy(terms, (term) => (term.includes("=") ? "tag" : "name"));
}

/** Keeps the rows that are already shown in their order. New rows go first, unless that would move a hovered row. */
function preserveOrder(runs, previousRuns, isHovered) {
  const indexByName = new Map(previousRuns.map(({ name }, index) => [name, index]));
  const getIndex = ({ name }) => indexByName.get(name) ?? (isHovered ? previousRuns.length : -1);
  return runs.toSorted((a, b) => getIndex(a) - getIndex(b));
}

/** Returns the leading fields that the most runs have. The standard report's order settles ties. */
function selectCommonFields(points) {
  const countUses = (field) => points.filter((point) => field.value(point) !== undefined).length;
  return fieldsIn(points)
    .filter((field) => field.lead || field.key === "precision_recall.recall")
    .sort((a, b) => countUses(b) - countUses(a) || byReportOrder(a, b))
    .slice(0, MAX_FIELD_COUNT);
}

function buildRunTable(runs, setSelected) {
  const buildCheckbox = ({ name }) => h("input", {
    type: "checkbox", value: name, "aria-label": `Compare ${name}`,
    onchange: (event) => setSelected(name, event.target.checked),
  });
  const buildFieldColumn = (field, index) => [
    [formatName(field.name), h("div", h("small", field.group))],
    index > 0 ? ".number.wide" : ".number",
    (run) => number(field.value(run.latest)),
  ];
  return table([
    ["", ".tight", buildCheckbox],
    ["Run", ".name", (run) => [runLink(run.name), tags(run.tags)]],
    ["Step", ".number", (run) => [formatInteger(run.last_step), h("div", buildVerdictBadge(run.latest))]],
    ...selectCommonFields(runs.map((run) => run.latest)).map(buildFieldColumn),
    ["Updated", ".number.wide", (run) => moment(run.updated)],
  ], runs, (run) => run.name);
}

/** Shows the newest job of each run. */
function buildUnscoredTable(jobs) {
  const newestJobs = [...Map.groupBy(jobs, (job) => job.run).values()].map(([job]) => job);
  return table([
    ["Run", ".name", (job) => [runLink(job.run), job.error && h("div.error", job.error.detail)]],
    ["Last job", ".tight", ({ state }) => h(`span.badge.${state}`, state)],
  ], newestJobs, (job) => job.run);
}

function buildEmptyState() {
  const baseUrl = new URL(".", location.href).href.slice(0, -1);
  return empty(
    "No runs yet",
    h("p", "Give a score a run and a step, and its curves appear here as you train. From Python:"),
    h("pre", [
      "import genscore",
      "",
      `run = genscore.Client("${baseUrl}").run("vae", real=real_features, baseline=True)`,
      'run.log(epoch, generated_features, logged={"loss": loss})',
    ].join("\n")),
    h("p", "Or with curl:"),
    h("pre", [
      `curl -T train.npy ${baseUrl}/v1/datasets/train`,
      `curl ${baseUrl}/v1/jobs -F real=train -F generated=@epoch7.npy \\`,
      "  -F run=vae -F step=7 -F baseline=true",
    ].join("\n")),
    h("p", "For a single score, ", h("a", { href: "#score" }, "drop two files"), "."),
  );
}
