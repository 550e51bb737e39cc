import { histogramCard } from "../histogram.js";
import { scatterCard } from "../scatter.js";

/** Returns the preview plots of one or more results, of which the last is the newest. */
export function buildPlots(results) {
  const withScatter = results.findLast(({ preview }) => preview.scatter);
  const histograms = Object.entries(Object.assign({}, ...results.map(({ preview }) => preview.histograms)));
  histograms.sort(([, a], [, b]) => b.series.length - a.series.length);
  return [
    withScatter && scatterCard(withScatter.preview.scatter, withScatter.inputs),
    ...histograms.map(([metric, histogram]) => histogramCard(metric, histogram)),
  ].filter(Boolean);
}
