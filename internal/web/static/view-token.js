import { setToken, token } from "./api.js";
import { fill, h } from "./dom.js";
import { checkbox } from "./widgets.js";

export function askForToken(page, then) {
  const wasRefused = Boolean(token());
  setToken(null);
  const input = h("input", { type: "password", name: "token", required: true, pattern: ".*\\S.*", autocomplete: "current-password", "aria-label": "Token" });
  function submit(event) {
    event.preventDefault();
    setToken(input.value.trim(), event.target.elements.remember.checked);
    then();
  }
  fill(page, h(
    "form.card.stack.alone", { onsubmit: submit },
    h("h1", "This server needs a token"),
    h("p.muted", "It is the value of ", h("code", "--token"), " or ", h("code", "GENSCORE_TOKEN"), " that the server was started with."),
    wasRefused && h("p.note.bad", { role: "alert" }, "The server refused that token."),
    input,
    checkbox("Remember it in this browser", { name: "remember" }),
    h("button.primary", "Sign in"),
  ));
  input.focus();
}
