import { request } from "./api.js";
import { h } from "./dom.js";

/** Saves a reply as a file. A plain link could not send the token. */
export async function download(url, name) {
  const href = URL.createObjectURL(await (await request(url)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
