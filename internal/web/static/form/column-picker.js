// The columns of real, with a choice of each one's type. It edits the option column_types.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { buildPagedList } from "../shared/paged-list.js";
import { getDraft, saveDraft } from "./draft.js";

const TYPE_LABELS = { numeric: "numeric", datetime: "datetime", categorical: "categorical", id: "id (left out)" };

/** The option can also be typed, so its text may not be a JSON object. */
function getTypeOverrides() {
  try {
    return new Map(Object.entries(JSON.parse(getDraft().options.column_types)));
  } catch {
    return new Map();
  }
}

function buildTypeSelect({ name, type: inferredType }, onChange) {
  function setType({ target }) {
    const overrides = getTypeOverrides().set(name, target.value);
    if (target.value === inferredType) overrides.delete(name);
    const text = overrides.size > 0 ? JSON.stringify(Object.fromEntries(overrides)) : "";
    getDraft().options.column_types = text;
    saveDraft();
    onChange(text);
  }
  const selectedType = getTypeOverrides().get(name) ?? inferredType;
  const buildOption = ([value, label]) => h("option", { value, selected: value === selectedType }, label);
  const typeSelect = h("select", { onchange: setType }, Object.entries(TYPE_LABELS).map(buildOption));
  return h("label.option", { "data-column": name }, h("small", name), typeSelect);
}

/** onChange receives the new text of column_types. */
export function buildColumnPicker(onChange) {
  const element = h("div.card.stack.column-picker", { hidden: true });

  /** Takes the { name, type } of each column, or undefined while they are unknown. */
  function setColumns(columns) {
    element.hidden = !columns;
    if (!columns) return;
    fill(
      element,
      h("h3", "Columns ", h("small", `The types of the ${count(columns.length, "column")} of real apply to all sets.`)),
      buildPagedList({
        items: columns, pageSize: 24, getSearchText: ({ name }) => name,
        renderPage: (pageColumns) => h("div.options", pageColumns.map((column) => buildTypeSelect(column, onChange))),
      }).element,
    );
  }

  return { element, setColumns };
}
