// A falling curve over time, with a marker. Labels are HTML, so they keep their size at any width.

import { h, svg } from "./dom.js";

/** `shares` are heights from 0 to 1 at even steps; `at` and `floor` are from 0 to 1 too. */
export function chart({ shares, at, floor, note, top, ticks, label }) {
  const last = shares.length - 1;
  const points = shares.map((share, n) => `${(100 * n) / last},${100 - 100 * share}`);
  const step = Math.round(at * last);
  const before = points.slice(0, step + 1).join(" ");
  const drawing = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    svg("polygon.area", { points: `0,100 ${before} ${(100 * step) / last},100` }),
    floor > 0 && svg("path.floor", { d: `M0 ${100 - 100 * floor}H100` }),
    svg("polyline.ahead", { points: points.slice(step).join(" ") }),
    svg("polyline.behind", { points: before }),
  );
  const marker = h(at > 0.7 ? "span.marker.late" : "span.marker", { "--x": step / last, "--y": shares[step] }, h("b", note));
  return h(
    "figure.chart",
    { role: "img", "aria-label": label },
    h("div.scale", h("span", top), h("span", "0")),
    h("div.plot", drawing, marker),
    h("div.ticks", ticks.map((tick) => h("span", tick))),
  );
}
