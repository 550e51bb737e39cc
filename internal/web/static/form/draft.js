// The state of the score form. It survives navigation and, except for the files' content, a reload.

const STORAGE_KEY = "genscore-form";

const createDraft = () => ({
  // By input name: { fileNames, dataset, parameters }.
  inputs: {},
  // The selected metrics. The empty list means the standard report.
  metrics: [],
  // By metric, the text of each option that is set.
  metricOptions: {},
  options: { baseline: true },
});

let draft;
const filesByInput = new Map();

export function getDraft() {
  draft ??= { ...createDraft(), ...JSON.parse(sessionStorage.getItem(STORAGE_KEY)) };
  return draft;
}

export const saveDraft = () => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(draft));

export function clearDraft() {
  sessionStorage.removeItem(STORAGE_KEY);
  filesByInput.clear();
  draft = undefined;
}

export const getInputDraft = (name) => (getDraft().inputs[name] ??= { fileNames: [], dataset: "", parameters: {} });

export const getFiles = (name) => filesByInput.get(name) ?? [];

export function setSource(name, { files = [], dataset = "" }) {
  filesByInput.set(name, files);
  Object.assign(getInputDraft(name), { fileNames: files.map((file) => file.name), dataset });
  saveDraft();
}

/** Returns the names of the files that were selected before a reload. */
export const listLostFiles = (name) => (getFiles(name).length ? [] : getInputDraft(name).fileNames);

export const hasSource = (name) => getInputDraft(name).fileNames.length > 0 || getInputDraft(name).dataset !== "";
