// One input of the form: files or a stored dataset, the parameters for reading them, and how they were read.

import { path, upload } from "../api.js";
import { fill, h, query } from "../dom.js";
import { number } from "../format.js";
import { buildReadingTags } from "../shared/sources.js";
import { formatInteger, formatList, formatName } from "../shared/text.js";
import { failure } from "../widgets.js";
import { getDraft, getFiles, getInputDraft, listLostFiles, saveDraft, setSource } from "./draft.js";
import { buildParameterFields, listRemedies } from "./file-parameters.js";

// A preview uploads the files a second time, so larger ones get it only on request.
const MAX_AUTOMATIC_PREVIEW_BYTES = 50e6;

function buildSampleRows({ columns, first_rows: rows }) {
  const names = columns?.slice(0, rows[0]?.length).map(({ name }) => h("th", name));
  return h("div.table.data.cells", h(
    "table",
    names && h("thead", h("tr", names)),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))),
  ));
}

/** input is as in GET /v1/estimators. onInspected receives the reply of POST /v1/inspect, or undefined. */
export function buildInputZone({ input, datasets, signal, onChange, onInspected }) {
  const { name } = input;
  const draft = getInputDraft(name);
  let inspector;

  const addFiles = (files) => selectSource({ files: [...getFiles(name), ...files] });
  const picker = h("input", { type: "file", name, multiple: true, onchange: () => addFiles(picker.files) });
  const buildDatasetOption = (dataset) =>
    h("option", { value: dataset.name }, `${dataset.name} (${dataset.rows} × ${dataset.dims})`);
  const datasetSelect = h(
    "select",
    { "aria-label": `A stored dataset as ${name}`, onchange: () => selectSource({ dataset: datasetSelect.value }) },
    h("option", { value: "" }, "or a stored dataset…"), datasets.map(buildDatasetOption),
  );
  datasetSelect.hidden = datasets.length === 0;
  const [prompt, fileList, preview, parameterFields] = [h("span"), h("div.files"), h("div.stack.preview"), h("div")];
  const parameterPanel = h("details", h("summary", "How to read it"), parameterFields);
  function handleDrag(event) {
    event.preventDefault();
    element.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && event.dataTransfer.files.length) addFiles(event.dataTransfer.files);
  }
  const element = h(
    "div.card.drop", { "data-input": name, ondragover: handleDrag, ondragleave: handleDrag, ondrop: handleDrag },
    h("h3", formatName(name), " ", h("small", input.description)),
    h("label.target", picker, prompt), datasetSelect, fileList, preview, parameterPanel,
  );

  function selectSource(source) {
    setSource(name, source);
    // The parameters of the previous file must not apply to the next one unnoticed.
    if (!source.files?.length) draft.parameters = {};
    refresh();
    onChange();
  }

  function buildFileRow(file, _, files) {
    const removeFile = () => selectSource({ files: files.filter((other) => other !== file) });
    return h("div.bar", h("b.grow", file.name), h("small", `${number(file.size / 1e6, 3)} MB`),
      h("button.quiet", { type: "button", onclick: removeFile }, "Remove"));
  }

  function buildLostFileNote(names) {
    const forget = h("button.link", { type: "button", onclick: () => selectSource({}) }, "Leave it out");
    return h("p.note", `Browsers keep no file across a reload. Choose ${formatList(names)} again. `, forget);
  }

  function refresh() {
    saveDraft();
    const files = getFiles(name);
    picker.value = "";
    datasetSelect.value = draft.dataset;
    element.classList.toggle("filled", files.length > 0 || draft.dataset !== "");
    fill(prompt, files.length ? h("small", "Drop more files to join their rows") : [
      h("b", draft.dataset || "Drop a file"), h("div.muted", draft.dataset ? "stored dataset" : "or click to choose"),
    ]);
    fill(fileList, files.map(buildFileRow), listLostFiles(name).length > 0 && buildLostFileNote(listLostFiles(name)));
    parameterPanel.hidden = files.length === 0;
    parameterPanel.open ||= Object.keys(draft.parameters).length > 0;
    fill(parameterFields, buildParameterFields(draft.parameters, refreshPreview));
    refreshPreview();
  }

  function refreshPreview() {
    saveDraft();
    inspector?.abort();
    onInspected(undefined);
    const files = getFiles(name);
    const byteCount = files.reduce((sum, { size }) => sum + size, 0);
    fill(preview, files.length > 0 && h("button", { type: "button", onclick: inspectFiles }, "Preview how it is read"));
    if (files.length > 0 && byteCount <= MAX_AUTOMATIC_PREVIEW_BYTES) inspectFiles();
  }

  async function inspectFiles() {
    inspector = new AbortController();
    const body = new FormData();
    for (const file of getFiles(name)) body.append(name, file);
    if (getDraft().options.date_order) body.set("date_order", getDraft().options.date_order);
    const progress = h("progress", { value: 0, "aria-label": "Reading" });
    fill(preview, progress);
    try {
      const reply = await upload(path("inspect") + query(draft.parameters), body,
        AbortSignal.any([signal, inspector.signal]), (fraction) => (progress.value = fraction));
      const size = h("b", `${formatInteger(reply.rows)} × ${formatInteger(reply.dims)}`);
      fill(preview, h("div.bar", size, buildReadingTags(reply.read)), buildSampleRows(reply));
      onInspected(reply);
    } catch (error) {
      if (error.name !== "AbortError") showError(error);
    }
  }

  function showError(error) {
    function applyRemedy(parameter, value) {
      draft.parameters[parameter] = value;
      refresh();
    }
    const remedies = listRemedies(error.message).map(([parameter, value]) =>
      h("button", { type: "button", onclick: () => applyRemedy(parameter, value) }, `${parameter}=${value}`));
    const retry = !error.status && h("button", { type: "button", onclick: inspectFiles }, "Try again");
    fill(preview, failure(error), h("div.bar", remedies, retry));
    parameterPanel.open = true;
  }

  refresh();
  return { element, showError };
}
