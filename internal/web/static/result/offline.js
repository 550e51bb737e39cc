// The entry point of the self-contained HTML file, which embeds its data.

import { catalog } from "../catalog.js";
import { fill } from "../dom.js";
import { buildReport } from "./report.js";

const { result, preview, estimators } = JSON.parse(document.querySelector("#data").textContent);
catalog.estimators = estimators;
fill(document.querySelector("main"), buildReport({ ...result, preview }));
