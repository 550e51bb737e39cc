// Shows the view that the address names. A view runs until its signal aborts.

import { server, setToken, token } from "./api.js";
import { catalog, loadCatalog } from "./catalog.js";
import { showDatasets } from "./datasets-view.js";
import { fill } from "./dom.js";
import { clearDraft } from "./form/draft.js";
import { showScoreForm } from "./form/form-view.js";
import { sweepPlots } from "./plot.js";
import { showModelComparison } from "./result/model-comparison-view.js";
import { showResult } from "./result/result-view.js";
import { showRunComparison } from "./runs/comparison-view.js";
import { showRunList } from "./runs/list-view.js";
import { showRun } from "./runs/run-view.js";
import { showJobs } from "./view-jobs.js";
import { showResults } from "./view-results.js";
import { askForToken } from "./view-token.js";
import { failure } from "./widgets.js";

// Each view, with the tab that it belongs to.
const VIEWS = new Map([
  ["runs", [showRunList, "#runs"]],
  ["run", [showRun, "#runs"]],
  ["compare", [showRunComparison, "#runs"]],
  ["results", [showResults, "#results"]],
  ["result", [showResult, "#results"]],
  ["jobs", [showJobs, "#jobs"]],
  ["datasets", [showDatasets, "#datasets"]],
  ["models", [showModelComparison, "#jobs"]],
  ["score", [showScoreForm, "#score"]],
]);

const [page, offline, signOut] = ["main", "#offline", "#sign-out"].map((selector) => document.querySelector(selector));
let current;

function leave() {
  current?.abort();
  current = new AbortController();
  fill(page);
  sweepPlots();
  offline.hidden = true;
  return current.signal;
}

async function route() {
  const signal = leave();
  const [, name, search] = location.hash.match(/^#?([^?]*)(.*)$/);
  const [show, tab] = VIEWS.get(name || "runs") ?? [() => Promise.reject(new Error(`There is no view "${name}".`)), "#"];
  const parameters = new URLSearchParams(search);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === tab ? "page" : null;
  document.title = `${parameters.get("name") ?? tab.slice(1)} · genscore`;
  signOut.hidden = !token();
  let shownFailure;
  const fail = (error) => {
    shownFailure?.remove();
    if (!signal.aborted) page.prepend((shownFailure = failure(error)));
  };
  try {
    await loadCatalog(signal);
    await show({ page, parameters, signal, fail, reload: route });
  } catch (error) {
    fail(error);
  }
}

function endSession() {
  setToken(null);
  clearDraft();
  catalog.estimators = []; // The next view must ask the server, even if it needs nothing else.
  route();
}

server.addEventListener("online", () => (offline.hidden = true));
server.addEventListener("offline", () => (offline.hidden = false));
server.addEventListener("unauthorized", () => {
  leave();
  signOut.hidden = true;
  askForToken(page, route);
});
const signOutChannel = new BroadcastChannel("genscore-sign-out");
signOutChannel.addEventListener("message", endSession);
signOut.addEventListener("click", () => {
  signOutChannel.postMessage(null);
  endSession();
});
// A page in the back/forward cache receives no sign-out message.
addEventListener("pageshow", (event) => event.persisted && route());
// A file that misses its zone would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", route);
route();
