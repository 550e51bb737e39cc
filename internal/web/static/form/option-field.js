import { h } from "../dom.js";
import { formatName } from "../shared/text.js";

/**
 * Returns a control for an option, as GET /v1/estimators describes one. It edits the text in values[option.name].
 * An empty control leaves the default.
 */
export function buildOptionField(option, values, onChange) {
  const { name, type, choices, description } = option;
  const defaultText = option.default === undefined ? "" : String(option.default);
  const attributes = {
    name,
    onchange({ target }) {
      if (target.value === "") delete values[name];
      else values[name] = target.value;
      onChange();
    },
  };
  const closedChoices = type === "boolean" ? ["true", "false"] : type === "string" && choices;
  const buildChoice = (choice) => h("option", { selected: choice === values[name] }, choice);
  const control = closedChoices
    ? h("select", attributes, h("option", { value: "" }, `default${defaultText && ` (${defaultText})`}`),
      closedChoices.map(buildChoice))
    : h("input", { ...attributes, type: "text", value: values[name], placeholder: option.example ?? defaultText });
  const title = [description, !closedChoices && choices && `A number, or ${choices.join(", ")}.`].filter(Boolean);
  return h("label.option", { title: title.join(" ") }, h("small", formatName(name)), control);
}

/** Converts an option's text to its JSON value. Text that does not parse is sent as it is, for the server to reject. */
export function parseOptionValue(option, text) {
  if (option?.type === "string") return text;
  try {
    JSON.parse(text);
    return JSON.rawJSON?.(text.trim()) ?? JSON.parse(text);
  } catch {
    return text;
  }
}
