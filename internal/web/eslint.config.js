import js from "@eslint/js";
import globals from "globals";

// The first release's modules are not linted.
const UNLINTED_MODULES = [
  "api", "catalog", "curve", "dom", "download", "format", "histogram", "job-table", "lines", "main", "plot", "scatter",
  "tradeoff", "view-jobs", "view-results", "view-token", "widgets",
];

export default [
  { ignores: ["static/third_party/", ...UNLINTED_MODULES.map((name) => `static/${name}.js`)] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { "eqeqeq": "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
];
