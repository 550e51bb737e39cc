import { path, watch } from "./api.js";
import { address, fill, h, patch, query } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { buildDeleteButton } from "./shared/delete-button.js";
import { listSources } from "./shared/sources.js";
import { buildVerdictBadge } from "./shared/verdict.js";
import { empty, pager, table } from "./widgets.js";

export async function showResults({ page, parameters, signal, fail, reload }) {
  const cursor = parameters.get("cursor");
  const list = h("div.stack");
  fill(page, h("h1", "Results"), list);
  for await (const { results, next_cursor } of watch(path("results") + query({ cursor, limit: 50 }), signal, 2000)) {
    patch(list, results.length ? resultTable(results, reload, fail) : noResults(), pager("results", cursor, next_cursor));
  }
}

/** A result's inputs, real first, with their names and sizes. */
function inputTags({ inputs }) {
  const names = Object.keys(inputs).sort((a, b) => (b === "real") - (a === "real"));
  return h("div.tags", names.map((input) => {
    const { id, rows, dims } = inputs[input];
    return h("span.tag", { title: id }, input, " ", h("b", listSources(inputs[input]).join(", ")), ` ${rows.toLocaleString("en")} × ${dims}`);
  }));
}

function buildResultLink({ id, run, step, metric_names: metricNames }) {
  const title = (run ? `${run}, step ${step}: ` : "") + metricNames.join(", ");
  return h("a", { href: address("result", { id, run, step }) }, title);
}

function resultTable(results, onDeleted, onError) {
  const badge = (tone, notes, noun) => notes?.length > 0 && h("div", h(`span.badge.${tone}`, count(notes.length, noun)));
  return table([
    ["Result", ".name", (result) => [buildResultLink(result), inputTags(result)]],
    ["Verdict", ".tight", (result) => [buildVerdictBadge(result), badge("warning", result.warnings, "warning")]],
    ["Took", ".number.wide", (result) => duration(result.elapsed_ms)],
    ["Scored", ".number.wide", (result) => moment(result.time)],
    ["", ".tight", ({ id, run }) => !run && buildDeleteButton({ url: path("results", id), question: `Delete the result ${id.slice(0, 8)}?`, onDeleted, onError, isQuiet: true })],
  ], results, (result) => result.id);
}

function noResults() {
  return empty(
    "No results yet",
    h("p", "Every score is kept here. ", h("a", { href: "#score" }, "Score two files"), ", or try this:"),
    h("pre", `curl ${new URL(path("score", "precision_recall"), location.href)} \\\n  -d '{"real":[0,1,3,7],"generated":[0.4,0.6],"k":1}'`),
  );
}
