import { path, watch } from "./api.js";
import { fill, h, patch, query } from "./dom.js";
import { moment } from "./format.js";
import { buildDeleteButton } from "./shared/delete-button.js";
import { formatInteger, formatList } from "./shared/text.js";
import { empty, pager, table } from "./widgets.js";

export async function showDatasets({ page, parameters, signal, fail, reload }) {
  const cursor = parameters.get("cursor");
  const list = h("div.stack");
  fill(page, h("h1", "Datasets"), list);
  for await (const reply of watch(path("datasets") + query({ cursor, limit: 100 }), signal, 2000)) {
    const content = reply.datasets.length ? buildDatasetTable(reply.datasets, reload, fail) : buildEmptyState();
    patch(list, content, pager("datasets", cursor, reply.next_cursor));
  }
}

function buildDatasetTable(datasets, onDeleted, onError) {
  const buildButton = ({ name }) => buildDeleteButton({
    url: path("datasets", name), question: `Delete the dataset ${name}? Its results stay.`,
    onDeleted, onError, isQuiet: true,
  });
  return table([
    ["Dataset", ".name", ({ name, columns = [] }) => [h("b", name), h("div", h("small", formatList(columns)))]],
    ["Size", ".number", ({ rows, dims }) => `${formatInteger(rows)} × ${formatInteger(dims)}`],
    ["Stored", ".number.wide", ({ time }) => moment(time)],
    ["", ".tight", buildButton],
  ], datasets, ({ name }) => name);
}

function buildEmptyState() {
  return empty(
    "No datasets yet",
    h("p", "Store a reference once, and use its name in place of a file:"),
    h("pre", `curl -T train.npy ${new URL(path("datasets", "train"), location.href)}`),
  );
}
