import { h } from "../dom.js";
import { buildReadingTags, listSources } from "../shared/sources.js";
import { formatInteger, formatList } from "../shared/text.js";

function buildColumnTypes(columnTypes) {
  const entriesByType = Map.groupBy(Object.entries(columnTypes), ([, type]) => type);
  return h("div.tags.column-types", [...entriesByType].map(([type, entries]) => {
    const names = formatList(entries.map(([name]) => name), 20);
    if (type === "id") return h("span.tag.warn", "id, left out of every score: ", h("b", names));
    return h("span.tag", type, " ", h("b", names));
  }));
}

/** Shows each input's source, its size and how it was read. */
export function buildInputs({ inputs, column_types: columnTypes, feature_space: featureSpace }) {
  const entries = Object.entries(inputs).sort(([a], [b]) => (b === "real") - (a === "real"));
  return h("div.card.inputs", entries.map(([name, input]) => h(
    "div.bar", { "data-input": name },
    h("span.muted.input-name", name),
    listSources(input).length > 0 && h("b", { title: input.id }, formatList(listSources(input), 4)),
    h("span", `${formatInteger(input.rows)} × ${formatInteger(input.dims)}`),
    buildReadingTags(input.read),
  )), columnTypes && buildColumnTypes(columnTypes),
  featureSpace && h("div.bar.feature-space", h("span.muted.input-name", "features"), h("span", featureSpace)));
}
