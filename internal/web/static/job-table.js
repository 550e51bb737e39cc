// Jobs with their progress bars.

import { path, request } from "./api.js";
import { address, h } from "./dom.js";
import { duration, moment } from "./format.js";
import { buildSourceTags } from "./shared/sources.js";
import { runLink, table } from "./widgets.js";

export const isUnfinished = ({ state }) => state === "queued" || state === "running";

/** A done job without a result is a comparison of two models, or a shard of a run's step. */
export function getOutcomeAddress({ id, state, run, result_id }) {
  if (result_id) return address("result", { id: result_id });
  return state === "done" && run === undefined && address("models", { job: id });
}

export function jobTable(jobs, onError) {
  const cancel = (job) => request(path("jobs", job.id), { method: "DELETE" }).catch(onError);
  return table([
    ["Job", ".name", (job) => [
      job.run !== undefined && h("div", runLink(job.run, job.step), ` step ${job.step}`),
      buildSourceTags(job.sources ?? {}),
      h(job.run === undefined ? "small" : "small.wide", job.metric_names.join(", ")),
      job.error && h("div.error", job.error.detail),
    ]],
    ["State", ".tight", ({ state }) => h(`span.badge.${state}`, state)],
    ["Progress", ".progress", progressOf],
    ["Submitted", ".number.wide", (job) => moment(job.created)],
    ["", ".tight", (job) => (isUnfinished(job)
      ? h("button.quiet.danger", { onclick: () => cancel(job) }, "Cancel")
      : getOutcomeAddress(job) && h("a", { href: getOutcomeAddress(job) }, "Result"))],
  ], jobs, (job) => job.id);
}

function progressOf(job) {
  if (isUnfinished(job)) return h("progress", { value: job.progress, "aria-label": "Progress" });
  return job.state === "done" && h("span.muted", duration(new Date(job.finished) - new Date(job.started)));
}
