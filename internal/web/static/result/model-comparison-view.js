// A comparison of two models. It is no stored result, so it lasts as long as its job.

import { get, path } from "../api.js";
import { fill, h } from "../dom.js";
import { download } from "../download.js";
import { buildModelComparison } from "./model-comparison.js";

export async function showModelComparison({ page, parameters, signal, fail }) {
  const id = parameters.get("job");
  if (!id) throw new Error("The address names no job.");
  const { result } = await get(path("jobs", id), signal);
  if (!result?.differences) throw new Error(`The job ${id} has no comparison of two models.`);
  const save = () => download(path("jobs", id), `genscore-${id.slice(0, 8)}.json`).catch(fail);
  const heading = h("div.bar", h("h1", "Comparing two models"), h("button", { onclick: save }, "Save JSON"));
  fill(page, heading, buildModelComparison(result));
}
