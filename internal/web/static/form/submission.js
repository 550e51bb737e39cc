// Sends the form, and shows its progress.

import { path, request, upload, watch } from "../api.js";
import { fill, h } from "../dom.js";
import { getOutcomeAddress, isUnfinished } from "../job-table.js";
import { failure } from "../widgets.js";

/** Returns the address of the view that shows the outcome, or a falsy value if the job was cancelled. */
export async function submitRequest({ body, search }, status, signal) {
  const uploader = new AbortController();
  let cancel = () => uploader.abort();
  const [label, progress] = [h("span.grow", "Sending…"), h("progress", { value: 0, "aria-label": "Progress" })];
  const cancelButton = h("button.quiet.danger", { type: "button", onclick: () => cancel() }, "Cancel");
  fill(status, h("div.card", h("div.bar", label, cancelButton), progress));

  const uploadSignal = AbortSignal.any([signal, uploader.signal]);
  const { id } = await upload(path("jobs") + search, body, uploadSignal, (fraction) => (progress.value = fraction));

  const jobUrl = path("jobs", id);
  cancel = () => request(jobUrl, { method: "DELETE" }).catch((error) => status.append(failure(error)));
  for await (const job of watch(jobUrl, signal, 200)) {
    if (job.state === "failed") throw Object.assign(new Error(job.error.detail), job.error);
    if (!isUnfinished(job)) return getOutcomeAddress(job);
    fill(label, job.state === "queued" ? "Waiting in the queue…" : "Scoring…");
    progress.value = job.progress;
  }
}
