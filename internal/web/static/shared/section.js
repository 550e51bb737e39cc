import { h } from "../dom.js";

/** Returns a collapsible card. buildContent runs when it first opens, so a closed section costs nothing. */
export function buildSection({ name, title, summary, isOpen = true, buildContent }) {
  const body = h("div.stack.section-body");
  const section = h(
    "details.card.section",
    { "data-section": name, open: isOpen, ontoggle: renderOnce },
    h("summary", h("h2", title), " ", summary && h("span.muted", summary)),
    body,
  );
  function renderOnce() {
    if (section.open && !body.hasChildNodes()) body.append(...[buildContent()].flat().filter(Boolean));
  }
  renderOnce();
  return section;
}
