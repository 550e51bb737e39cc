import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";
import { buildBarPair, buildSideLegend } from "./bars.js";

export function describeClusters({ metrics: { modes } }) {
  if (!modes) return false;
  const clusters = modes.real_share.map((real, index) => ({
    index, real, generated: modes.generated_share[index], isDropped: modes.dropped.includes(index),
  }));
  const maxFraction = Math.max(...modes.real_share, ...modes.generated_share);
  const getRatio = ({ real, generated }) => generated / real;
  const buildShareColumn = (side) =>
    ({ title: side, getValue: (row) => row[side], render: (row) => percent(row[side]) });
  const renderName = ({ index, isDropped }) => [index, " ", isDropped && h("span.badge.fail", "dropped")];
  const renderBars = ({ index, real, generated }) => buildBarPair([real, generated], maxFraction, `cluster ${index}`);
  return {
    name: "clusters", title: "Clusters", codes: ["mode_dropping"],
    summary: `${modes.dropped.length} of ${count(clusters.length, "cluster")} dropped, the most neglected first`,
    buildContent: () => [buildSideLegend(), buildDataTable([
      { title: "cluster", isText: true, getValue: ({ index }) => index, render: renderName },
      buildShareColumn("real"),
      buildShareColumn("generated"),
      { title: "generated against real", getValue: getRatio, render: renderBars },
    ], clusters.sort((a, b) => b.isDropped - a.isDropped || getRatio(a) - getRatio(b)), { pageSize: 10 })],
  };
}
