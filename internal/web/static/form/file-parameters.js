// The parameters that settle how a file is read.

import { h } from "../dom.js";
import { buildOptionField } from "./option-field.js";

const FILE_PARAMETERS = [
  { name: "array", description: "The array to take from a file of several, such as an .npz, or a workbook's sheet." },
  { name: "columns", example: "a,b or -id or 0:4", description: "The columns to take. A minus leaves one out." },
  { name: "header", type: "boolean", description: "Whether a text table begins with a header." },
  { name: "index", type: "boolean", description: "Whether the first column holds row labels." },
  { name: "separator", type: "string", choices: ["comma", "semicolon", "tab", "space", "bar"] },
  { name: "decimal", type: "string", choices: ["point", "comma"] },
  { name: "skip_lines", description: "The number of lines above a text table." },
  { name: "skip_empty_rows", type: "boolean", description: "Whether rows without any value are padding." },
  { name: "encoding", example: "windows-1252", description: "The character set of text that is not UTF-8." },
  { name: "feature_space", description: "The extractor that produced these features." },
];

export const buildParameterFields = (parameters, onChange) =>
  h("div.options", FILE_PARAMETERS.map((parameter) => buildOptionField(parameter, parameters, onChange)));

/** Returns the [name, value] pairs that an error message offers as remedies, such as index=true. */
export function listRemedies(message) {
  const names = FILE_PARAMETERS.map(({ name }) => name).join("|");
  const arrayList = message.match(/(?:several arrays:|array to one of) ((?:"[^"]*",? ?)+)/)?.[1];
  if (arrayList) return [...arrayList.matchAll(/"([^"]*)"/g)].map(([, name]) => ["array", name]);
  return [...message.matchAll(new RegExp(`\\b(${names})=([\\w:-]+)`, "g"))].map(([, name, value]) => [name, value]);
}
