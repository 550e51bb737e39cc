import { get, path } from "../api.js";
import { catalog } from "../catalog.js";
import { fill, h, query } from "../dom.js";
import { checkbox, failure } from "../widgets.js";
import { buildColumnPicker } from "./column-picker.js";
import { clearDraft, getDraft, hasSource, saveDraft } from "./draft.js";
import { buildInputZone } from "./input-zone.js";
import { buildMetricPicker, listSelectedMetrics } from "./metric-picker.js";
import { buildRequest, listUnusedSwitches } from "./request.js";
import { submitRequest } from "./submission.js";

const SAMPLE_INPUTS = [
  { name: "real", required: true, description: "the reference" },
  { name: "generated", required: true, description: "the model's samples" },
  { name: "test", required: true, description: "held-out real data, optional" },
  { name: "other_generated", description: "a second model's samples, to compare the two" },
];

const SWITCHES = [
  { name: "baseline", label: "Baseline and verdict", title: "Scores held-out real rows too, and diagnoses the gaps." },
  { name: "evidence", label: "Keep evidence", title: "Stores the cells of suspected copies and outliers." },
  { name: "paired", label: "Paired rows", title: "Row i of both models came from one latent or prompt." },
];

const HINT = "One sample per row: a table or an array, as CSV, Parquet, .npy, .npz, safetensors or JSON. " +
  "For images, send features.";

/** Splits the selected metrics' inputs into main and optional ones. An input with a source is always a main one. */
function listInputs() {
  const ownInputs = listSelectedMetrics().flatMap((metric) => metric.inputs);
  const hasGenerated = ownInputs.some(({ name }) => name === "generated");
  const allInputs = [...SAMPLE_INPUTS, ...catalog.estimators.flatMap((metric) => metric.inputs)];
  const inputs = [
    ...(hasGenerated ? SAMPLE_INPUTS : []), ...ownInputs, ...allInputs.filter(({ name }) => hasSource(name)),
  ];
  const groupsByName = [...Map.groupBy(inputs, ({ name }) => name).values()];
  const isMain = (group) => !hasGenerated || group.some(({ name, required }) => required || hasSource(name));
  return {
    main: groupsByName.filter(isMain).map(([input]) => input),
    optional: groupsByName.filter((group) => !isMain(group)).map(([input]) => input),
  };
}

function buildSwitch({ name, label, title }) {
  const { options } = getDraft();
  function setOption({ target }) {
    options[name] = target.checked;
    saveDraft();
  }
  return checkbox(label, { name, title, checked: Boolean(options[name]), onchange: setOption });
}

export async function showScoreForm({ page, signal, reload }) {
  const { datasets } = await get(path("datasets") + query({ limit: 1000 }), signal);
  const zones = new Map();
  const columnPicker = buildColumnPicker((text) => (form.elements.column_types.value = text));
  const [mainGrid, optionalGrid, status] = [h("div.grid.drops"), h("div.grid.drops"), h("div.stack")];
  const optionalPanel = h("details.more-inputs", h("summary", "A second model, class labels and more"), optionalGrid);
  const switches = SWITCHES.map(buildSwitch);
  const submitButton = h("button.primary");

  function getZoneElement(input) {
    const onInspected = (reply) => input.name === "real" && columnPicker.setColumns(reply?.columns);
    if (!zones.has(input.name)) {
      zones.set(input.name, buildInputZone({ input, datasets, signal, onChange: render, onInspected }));
    }
    return zones.get(input.name).element;
  }

  function render() {
    const { main, optional } = listInputs();
    fill(mainGrid, main.map(getZoneElement));
    fill(optionalGrid, optional.map(getZoneElement));
    optionalPanel.hidden = optional.length === 0;
    fill(submitButton, hasSource("other_generated") ? "Compare the two models" : "Score");
    for (const label of switches) label.hidden = listUnusedSwitches().includes(label.control.name);
  }

  function resetForm() {
    clearDraft();
    reload();
  }

  /** Shows an error beside the button, and opens the controls that can fix it. */
  function showError(error) {
    fill(status, failure(error));
    const fieldParts = error.field?.split(".") ?? [];
    zones.get(fieldParts[0])?.showError(error);
    const control = form.querySelector(`.metric-options [name="${CSS.escape(fieldParts.at(-1))}"]`);
    if (control) control.closest("details").open = true;
    control?.focus();
  }

  async function submitForm(event) {
    event.preventDefault();
    submitButton.disabled = true;
    try {
      const resultAddress = await submitRequest(buildRequest(), status, signal);
      fill(status);
      if (resultAddress) location.hash = resultAddress;
    } catch (error) {
      if (error.name === "AbortError") fill(status);
      else showError(error);
    }
    submitButton.disabled = false;
  }

  const form = h(
    "form.stack", { onsubmit: submitForm },
    mainGrid, optionalPanel, columnPicker.element, buildMetricPicker(render),
    h("div.bar", submitButton, switches, h("button.quiet", { type: "button", onclick: resetForm }, "Clear the form")),
    status,
  );
  render();
  fill(page, h("h1", "Score"), h("p.muted", HINT), form);
}
