// Converts the draft to the request that curl would send.

import { query } from "../dom.js";
import { formatList } from "../shared/text.js";
import { getDraft, getFiles, getInputDraft, hasSource, listLostFiles } from "./draft.js";
import { listSelectedMetrics } from "./metric-picker.js";
import { parseOptionValue } from "./option-field.js";

function encodeMetrics(metricOptions) {
  return JSON.stringify(Object.fromEntries(listSelectedMetrics().map(({ name, options }) => {
    const parseEntry = ([optionName, text]) =>
      [optionName, parseOptionValue(options.find((option) => option.name === optionName), text)];
    return [name, Object.fromEntries(Object.entries(metricOptions[name] ?? {}).map(parseEntry))];
  })));
}

/** Returns the names of the form's switches that do not apply to this kind of request. */
export function listUnusedSwitches() {
  if (hasSource("other_generated")) return ["baseline", "evidence"];
  const takesGenerated = listSelectedMetrics().some(({ inputs }) => inputs.some(({ name }) => name === "generated"));
  return takesGenerated ? ["paired"] : ["paired", "baseline", "evidence"];
}

/** Sends every input that has a source. The server rejects one that nothing uses, so none is dropped in silence. */
export function buildRequest() {
  const { inputs, metrics, metricOptions, options } = getDraft();
  const body = new FormData();
  const fileParameters = {};
  const sharedOptions = { ...options, ...(metrics.length === 0 && metricOptions["standard report"]) };
  for (const name of listUnusedSwitches()) delete sharedOptions[name];
  for (const [name, value] of Object.entries(sharedOptions)) if (value) body.set(name, value);
  if (metrics.length) body.set("metrics", encodeMetrics(metricOptions));

  for (const name of Object.keys(inputs).filter(hasSource)) {
    const { dataset, parameters } = getInputDraft(name);
    const lostFiles = listLostFiles(name);
    if (lostFiles.length) throw new Error(`${name}: choose ${formatList(lostFiles)} again, or leave it out.`);
    if (dataset) body.set(name, dataset);
    for (const file of getFiles(name)) body.append(name, file);
    for (const [parameter, value] of Object.entries(parameters)) fileParameters[`${name}.${parameter}`] = value;
  }
  return { body, search: query(fileParameters) };
}
