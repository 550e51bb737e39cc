import { fieldsIn } from "../catalog.js";
import { address, h } from "../dom.js";
import { count, moment } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";
import { buildSection } from "../shared/section.js";
import { buildVerdictBadge } from "../shared/verdict.js";

/** Lists the points that were replaced when a step was scored again on other samples. */
export function buildSupersededSection(points) {
  const buildLink = ({ step, result_ids: ids }) => h("a", { href: address("result", { id: ids.at(-1) }) }, step);
  const buildColumns = () => [
    { title: "step", getValue: ({ step }) => step, render: buildLink },
    { title: "verdict", isText: true, getValue: ({ verdict }) => verdict, render: buildVerdictBadge },
    ...fieldsIn(points).filter(({ lead }) => lead)
      .map((field) => ({ title: field.name, subtitle: field.group, getValue: field.value })),
    { title: "scored", getValue: ({ time }) => Date.parse(time), render: ({ time }) => moment(time) },
  ];
  return points.length > 0 && buildSection({
    name: "superseded",
    title: count(points.length, "superseded step"),
    summary: "Replaced when a step was scored again on other samples. They are in no curve and no best.",
    isOpen: false,
    buildContent: () => buildDataTable(buildColumns(), points),
  });
}
