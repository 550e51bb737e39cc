import { fill, h } from "../dom.js";
import { formatInteger } from "./text.js";

/**
 * Renders one page of items at a time, so that the DOM stays small for any item count.
 * With getSearchText, a list of several pages also gets a filter.
 */
export function buildPagedList({ items, pageSize, renderPage, getSearchText }) {
  let offset = 0;
  const content = h("div");
  const position = h("small.grow");
  const filter = h("input", {
    type: "search", placeholder: "Filter", "aria-label": "Filter", hidden: !getSearchText, oninput: () => showPage(0),
  });
  const previous = h("button", { type: "button", onclick: () => showPage(offset - pageSize) }, "Previous");
  const next = h("button", { type: "button", onclick: () => showPage(offset + pageSize) }, "Next");

  function showPage(newOffset) {
    offset = newOffset;
    const term = filter.value.trim().toLowerCase();
    const matches = term ? items.filter((item) => getSearchText(item).toLowerCase().includes(term)) : items;
    const end = Math.min(offset + pageSize, matches.length);
    fill(content, renderPage(matches.slice(offset, end)));
    const range = `${formatInteger(offset + 1)}–${formatInteger(end)} of ${formatInteger(matches.length)}`;
    fill(position, matches.length ? range : "No match");
    previous.disabled = offset === 0;
    next.disabled = end === matches.length;
  }

  showPage(0);
  const controls = items.length > pageSize && h("div.bar", position, filter, previous, next);
  return { element: h("div.stack.paged", content, controls), showPage };
}
