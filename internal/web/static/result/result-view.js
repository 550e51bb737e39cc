// A stored result in the dashboard.

import { get, path } from "../api.js";
import { address, fill, h } from "../dom.js";
import { download } from "../download.js";
import { buildDeleteButton } from "../shared/delete-button.js";
import { runLink } from "../widgets.js";
import { buildReport } from "./report.js";

export async function getResultWithPreview(id, signal) {
  const urls = [path("results", id), path("results", id, "preview")];
  const [result, preview] = await Promise.all(urls.map((url) => get(url, signal)));
  return { ...result, preview };
}

export async function showResult({ page, parameters, signal, fail }) {
  const id = parameters.get("id");
  if (!id) throw new Error("The address names no result.");
  const result = await getResultWithPreview(id, signal);
  const buildSaveButton = (label, url, extension) => h(
    "button", { onclick: () => download(url, `genscore-${id.slice(0, 8)}.${extension}`).catch(fail) }, label,
  );
  const [run, step] = [parameters.get("run"), parameters.get("step")];
  fill(page, buildReport(result, [
    run && h("span.run-step", `step ${step} of `, runLink(run, step)),
    buildSaveButton("Save HTML", path("results", id, "html"), "html"),
    buildSaveButton("Save JSON", path("results", id), "json"),
    // The result of a step is deleted with its run.
    !run && buildDeleteButton({
      url: path("results", id), question: "Delete this result, with its plots and evidence?",
      onDeleted: () => (location.hash = address("results")), onError: fail,
    }),
  ]));
}
