import { request } from "../api.js";
import { h } from "../dom.js";

/** Returns a button that deletes the resource at url, after the user confirms question. */
export function buildDeleteButton({ url, question, onDeleted, onError, isQuiet = false }) {
  async function deleteResource() {
    if (!confirm(question)) return;
    try {
      await request(url, { method: "DELETE" });
    } catch (error) {
      if (error.status !== 404) return onError(error);
    }
    onDeleted();
  }
  return h(isQuiet ? "button.quiet.danger" : "button.danger", { type: "button", onclick: deleteResource }, "Delete");
}
