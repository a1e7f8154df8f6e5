// Going back returns to the same place, though a view is empty until its answer arrives.

const SETTLED_MILLISECONDS = 150;
let pending, isRestoring;

function note() {
  clearTimeout(pending);
  if (!isRestoring) history.replaceState({ scrollY }, "");
}

export function keepPlace() {
  history.scrollRestoration = "manual";
  // Not at each event, since browsers limit how often the history may be written.
  addEventListener("scroll", () => {
    clearTimeout(pending);
    pending = setTimeout(note, SETTLED_MILLISECONDS);
  });
  addEventListener("click", note, { capture: true });
}

/** Follows `content` as it grows, until the place is reached or the reader moves. */
export function restorePlace(content, signal) {
  clearTimeout(pending);
  const wanted = history.state?.scrollY ?? 0;
  const growth = new ResizeObserver(() => {
    scrollTo(0, wanted);
    if (scrollY >= wanted - 1) stop();
  });
  function stop() {
    growth.disconnect();
    isRestoring = false;
  }
  scrollTo(0, 0);
  if (!wanted) return;
  isRestoring = true;
  growth.observe(content);
  signal.addEventListener("abort", stop);
  for (const name of ["wheel", "pointerdown", "keydown"]) addEventListener(name, stop, { signal });
}
