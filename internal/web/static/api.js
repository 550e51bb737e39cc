// Calls to the server. Paths are relative, so that a proxy may add a prefix.

import { parseJSON } from "./shared/json.js";

const TOKEN = "genscore-token";
const RETRY_MILLISECONDS = 1000;

/** Fires "unauthorized" when the token is refused, and "online" or "offline" after each poll. */
export const server = new EventTarget();

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function setToken(value, remember) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  if (value) (remember ? localStorage : sessionStorage).setItem(TOKEN, value);
}

export const path = (...parts) => `v1/${parts.map(encodeURIComponent).join("/")}`;

// A header's value is bytes, one to a character.
const authorization = () => (token() ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token()))}` } : {});

function refusal(status, body, sentToken) {
  // A late reply to an earlier token must not reset the sign-in form.
  if (status === 401 && sentToken === token()) server.dispatchEvent(new Event("unauthorized"));
  return Object.assign(new Error(body?.detail ?? `The server answered with status ${status}.`), { status, field: body?.field });
}

/** Gives the response, or throws the server's own message. */
export async function request(url, { headers, ...options } = {}) {
  const sentToken = token();
  const response = await fetch(url, { cache: "no-store", headers: { ...authorization(), ...headers }, ...options }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The server does not answer. Check it, and try again.");
  });
  if (response.status >= 400) throw refusal(response.status, await response.json().catch(() => null), sentToken);
  return response;
}

/** Returns the JSON at a URL. It retries while the server is unreachable or unavailable, until the signal aborts. */
export async function get(url, signal) {
  for (;;) {
    try {
      const reply = parseJSON(await (await request(url, { signal })).text());
      server.dispatchEvent(new Event("online"));
      return reply;
    } catch (error) {
      if (signal.aborted || error.status <= 500) throw error;
      server.dispatchEvent(new Event("offline"));
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

/** Posts a form with XMLHttpRequest, since fetch does not say how much has been sent. */
export function upload(url, form, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const [call, sentToken] = [new XMLHttpRequest(), token()];
    call.open("POST", url);
    call.responseType = "json";
    for (const header of Object.entries(authorization())) call.setRequestHeader(...header);
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () => (call.status < 400 ? resolve(call.response) : reject(refusal(call.status, call.response, sentToken)));
    call.onerror = () => reject(new Error("The upload broke off. Check the server and the files, and try again."));
    call.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => call.abort());
    call.send(form);
  });
}

/**
 * Yields what is at a URL, and again whenever it changes, until the signal
 * aborts. The URL may be a function. It rests while the page is hidden, and
 * outlasts a server that is busy or away.
 */
export async function* watch(url, signal, milliseconds = 1000) {
  let tag;
  for (;;) {
    let news;
    try {
      const response = await request(url.call?.() ?? url, { signal, headers: tag ? { "If-None-Match": tag } : {} });
      if (response.status !== 304) [news, tag] = [parseJSON(await response.text()), response.headers.get("ETag")];
      server.dispatchEvent(new Event("online"));
    } catch (error) {
      if (signal.aborted || error.status < 500) throw error;
      server.dispatchEvent(new Event("offline"));
    }
    if (news) yield news;
    do await new Promise((resolve) => setTimeout(resolve, milliseconds));
    while (document.hidden && !signal.aborted);
  }
}
