// Asking the server.

import { fill, h } from "./dom.js";
import { address, withQuery } from "./format.js";

const LONGEST_REST = 6000;
const STOPPED = "The board is not answering. Start it again with engram-md board.";

const query = new URLSearchParams(location.search);
export const STORE = query.get("store");
let board;

// The cookie ends with the board. This storage outlasts it, and no other port can read it.
if (query.has("token")) {
  localStorage.token = encodeURIComponent(query.get("token"));
  history.replaceState(history.state, "", withQuery("./", { store: STORE }) + location.hash);
}

/** The server did not accept the token, or there is none. */
export class Refusal extends Error {}

/** The server did not answer at all. */
export class Stopped extends Error {}

export async function get(route, values) {
  const headers = { Authorization: `Bearer ${localStorage.token ?? ""}` };
  const response = await fetch(withQuery(`api/${route}`, { ...values, store: STORE }), { headers }).catch(() => {
    throw new Stopped(STOPPED);
  });
  const answering = response.headers.get("Engram-Board");
  board ??= answering;
  if (answering && answering !== board) {  // Another project's board has taken the port.
    sessionStorage.clear();
    history.replaceState(null, "", "./");
    location.reload();
    return new Promise(() => {});
  }
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (response.status === 401) throw new Refusal(answer.error);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const failure = (error) => h("p.notice.bad", { role: "alert" }, error.message);

/**
 * Gives a function that loads a route and draws the answer in `target`. One request runs at a
 * time and only the newest waits, so that dragging a slider cannot queue up work.
 */
export function loader(route, target, draw, drawFailure = failure) {
  let waiting = null;
  let isBusy = false;
  let drawn = null;
  return async (values = {}) => {
    waiting = { ...values };
    if (isBusy) return;
    isBusy = true;
    target.setAttribute("aria-busy", "true");
    while (waiting) {
      const asked = waiting;
      waiting = null;
      try {
        const answer = await get(route, asked);
        // An unchanged answer keeps its elements, and so which diffs are open.
        const key = JSON.stringify([asked, answer]);
        if (key !== drawn) fill(target, draw(answer));
        drawn = key;
      } catch (error) {
        drawn = null;
        fill(target, drawFailure(error));
      }
    }
    isBusy = false;
    target.removeAttribute("aria-busy");
  };
}

/** Keeps a view's controls in the address, so that reloading and going back restore them. */
export function remember(view, values) {
  // The address changes a moment before the view does, and a late refresh must not take it back.
  if (!location.hash.startsWith(address(view, {}))) return;
  history.replaceState(history.state, "", address(view, values));
}

/** Runs `work` again and again while the page can be seen, until `signal` aborts. */
export async function repeat(milliseconds, work, signal) {
  while (!signal?.aborted) {
    const began = performance.now();
    if (!document.hidden) await work();
    // In a large repository a look takes long, and must not keep a core busy.
    const rest = Math.min(Math.max(milliseconds, 4 * (performance.now() - began)), LONGEST_REST);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}
