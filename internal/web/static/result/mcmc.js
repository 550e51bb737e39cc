import { h } from "../dom.js";
import { count, number } from "../format.js";
import { buildDataTable } from "../shared/data-table.js";

// The thresholds of the warnings not_converged and low_ess.
const MAX_RHAT = 1.01;
const MIN_ESS_PER_CHAIN = 100;

export function describeParameters({ metrics: { mcmc } }) {
  if (!mcmc) return false;
  const minEss = MIN_ESS_PER_CHAIN * (mcmc.chain_count ?? 1);
  const isOutOfRangeByField = {
    rhat: (value) => value !== null && Number(value) > MAX_RHAT,
    ess_bulk: (value) => value !== null && value < minEss,
    ess_tail: (value) => value !== null && value < minEss,
    mcse: () => false,
  };
  const checks = Object.entries(isOutOfRangeByField);
  const isFlagged = (index) => checks.some(([field, isOutOfRange]) => isOutOfRange(mcmc[field][index]));
  const indices = [...mcmc.rhat.keys()]
    .sort((a, b) => isFlagged(b) - isFlagged(a) || mcmc.rhat[b] - mcmc.rhat[a] || mcmc.ess_bulk[a] - mcmc.ess_bulk[b]);
  return {
    name: "parameters", title: "MCMC diagnostics by parameter",
    summary: `${indices.filter(isFlagged).length} of ${count(indices.length, "parameter")} with rhat over ` +
      `${MAX_RHAT} or an effective sample size under ${minEss}`,
    buildContent: () => buildDataTable([
      { title: "parameter", isText: true, getValue: (index) => mcmc.parameters?.[index] ?? index },
      ...checks.map(([field, isOutOfRange]) => ({
        title: field,
        getValue: (index) => mcmc[field][index],
        render: (index) => h(isOutOfRange(mcmc[field][index]) ? "b.error" : "span", number(mcmc[field][index])),
      })),
    ], indices),
  };
}
