import { h } from "../dom.js";
import { number } from "../format.js";
import { buildPagedList } from "./paged-list.js";
import { formatName } from "./text.js";

const collator = new Intl.Collator("en", { numeric: true });

/** Formats a JSON value of any depth on one line. Integers, such as row indices, keep every digit. */
export function formatValue(value) {
  if (Array.isArray(value)) return value.map((item) => formatNested(item)).join(", ");
  if (typeof value !== "object" || value === null) return Number.isSafeInteger(value) ? String(value) : number(value);
  return Object.entries(value).map(([name, member]) => `${name} ${formatNested(member)}`).join(", ");
}

const formatNested = (value) => (value instanceof Object ? `[${formatValue(value)}]` : formatValue(value));

function compareValues(a, b, isText) {
  if (isText) return collator.compare(formatValue(a), formatValue(b));
  return Number(a ?? Infinity) - Number(b ?? Infinity) || 0;
}

/**
 * Returns a sortable, paged table. The rows start in the given order.
 * A column is { title, subtitle?, description?, isText?, getValue(row), render(row)? }.
 */
export function buildDataTable(columns, rows, { pageSize = 15 } = {}) {
  const sortedRows = [...rows];
  let sortColumn;
  let sortSign = 1;

  function sortBy(column) {
    sortSign = column === sortColumn ? -sortSign : 1;
    sortColumn = column;
    sortedRows.sort((a, b) => sortSign * compareValues(column.getValue(a), column.getValue(b), column.isText));
    list.showPage(0);
    list.element.querySelector("[aria-sort] button").focus();
  }

  const getClass = (column) => (column.isText ? "name" : "number");
  const buildHeading = (column) => h(
    `th.${getClass(column)}`,
    { title: column.description, "aria-sort": column === sortColumn && (sortSign > 0 ? "ascending" : "descending") },
    h("button.sort", { type: "button", onclick: () => sortBy(column) }, formatName(column.title)),
    column.subtitle && h("div", h("small", column.subtitle)),
  );
  function buildCell(column, row) {
    const value = column.getValue(row);
    const text = column.isText && typeof value === "string" ? value : formatValue(value);
    return h(`td.${getClass(column)}`, column.render?.(row) ?? text);
  }

  const textColumns = columns.filter(({ isText }) => isText);
  const list = buildPagedList({
    items: sortedRows,
    pageSize,
    getSearchText: textColumns.length > 0 && ((row) => textColumns.map((column) => column.getValue(row)).join(" ")),
    renderPage: (pageRows) => h("div.table.data", h(
      "table",
      h("thead", h("tr", columns.map(buildHeading))),
      h("tbody", pageRows.map((row) => h("tr", columns.map((column) => buildCell(column, row))))),
    )),
  });
  return list.element;
}
