import { count, percent } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";

export function describeRules({ metrics: { validity } }) {
  const brokenRules = validity?.rules.filter((rule) => rule.violation_rate > 0);
  return brokenRules?.length > 0 && {
    name: "rules", title: "Broken rules", codes: ["rule_violation"],
    summary: `${brokenRules.length} of the ${count(validity.rules.length, "rule")} that every real row satisfies; ` +
      `${percent(validity.invalid_rate)} of the generated rows break one`,
    buildContent: () => buildDataTable([
      { title: "rule", isText: true, getValue: ({ description }) => description },
      { title: "broken by", getValue: (rule) => rule.violation_rate, render: (rule) => percent(rule.violation_rate) },
    ], brokenRules, { pageSize: 10 }),
  };
}
