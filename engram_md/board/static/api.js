// Asking the server.

import { fill, h } from "./dom.js";
import { address, withQuery } from "./format.js";

const STOPPED = "The board is not answering. Start it again with engram-md board.";

export async function get(route, values) {
  const response = await fetch(withQuery(`api/${route}`, values)).catch(() => {
    throw new Error(STOPPED);
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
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
  return async (values = {}) => {
    waiting = { ...values };
    if (isBusy) return;
    isBusy = true;
    target.setAttribute("aria-busy", "true");
    while (waiting) {
      const asked = waiting;
      waiting = null;
      fill(target, await get(route, asked).then(draw).catch(drawFailure));
    }
    isBusy = false;
    target.removeAttribute("aria-busy");
  };
}

/** Keeps a view's controls in the address, so that reloading and going back restore them. */
export function remember(view, values) {
  history.replaceState(null, "", address(view, values));
}

/** Runs `work` again and again while the page can be seen, until `signal` aborts. */
export async function repeat(milliseconds, work, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await work();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
