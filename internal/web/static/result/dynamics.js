import { catalog } from "../catalog.js";
import { buildMemberContent } from "./members.js";

export function describeDynamics({ metrics }) {
  const mismatches = metrics.time_series?.mismatches;
  const fields = catalog.estimators.find(({ name }) => name === "time_series")?.fields;
  return mismatches?.length > 0 && {
    name: "dynamics", title: "Mismatched dynamics", codes: ["dynamics_mismatch"],
    buildContent: () => buildMemberContent(mismatches, fields.find(({ name }) => name === "mismatches")),
  };
}
