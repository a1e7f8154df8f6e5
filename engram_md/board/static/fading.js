// What will have faded by a chosen day.

import { loader, remember } from "./api.js";
import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { DAY, counted, day, number } from "./format.js";
import { bar, card, empty, field, heading, memoryRow, pager, tile } from "./parts.js";

export function fading({ days = 90, page = "" }) {
  const [results, plot, side, date] = [h("section.card.flush"), h("div"), h("div.column"), h("output")];
  const load = loader("fading", results, draw);
  const slider = h("input", { type: "range", "aria-label": "days ahead", max: 730, value: days, oninput: () => turn("") });
  const refresh = () => load({ days: slider.value, page });

  function turn(to) {
    page = to;
    remember("fading", { days: slider.value, page });
    refresh();
  }

  function draw(answer) {
    const ahead = Math.round((answer.then - answer.now) / DAY);
    date.textContent = `${day(answer.then)}, ${ahead ? `in ${counted(ahead, "day")}` : "today"}`;
    slider.setAttribute("aria-valuetext", date.textContent);
    fill(plot, survival(answer, ahead));
    fill(side, figures(answer), types(answer));
    if (!answer.total) return empty("Nothing has faded by then", "Move the date further on.");
    return [
      h("div.toolbar", h("h2", `Gone from recall by ${day(answer.then)}`), h("span.summary", "retention then")),
      h("ul", answer.rows.map((row) => memoryRow(row, row.at > answer.now ? `${row.fate} ${day(row.at)}` : "due now"))),
      pager(answer, turn),
    ];
  }

  const content = [
    heading("Fading", "What decay would retire by a date, if nothing were used or edited until then."),
    h("div.split", h("div.column", card("Memories in recall", plot, h("div.when", field(["date", date], slider))), results), side),
  ];
  return { content, refresh };
}

function survival({ remaining, active, now, then }, ahead) {
  const last = remaining.length - 1;
  return chart({
    shares: remaining.map((count) => count / (active || 1)),
    at: ahead / last,
    note: `${number(remaining[ahead])} left`,
    top: number(active),
    ticks: [0, last / 2, last].map((days) => day(now + days * DAY)),
    label: `${number(remaining[ahead])} of ${counted(active, "memory")} are left on ${day(then)}.`,
  });
}

function figures({ active, total, fates, stale }) {
  const tiles = [tile(active - total, "still in recall"), tile(fates.decays ?? 0, "decayed"), tile(fates.expires ?? 0, "expired"), tile(stale, "newly stale")];
  return h("div.tiles", tiles);
}

function types({ types: counts }) {
  const items = counts.slice(0, 20).map(({ type, total, remaining }) =>
    h("li", h("span.title", type), bar(remaining / total), h("span.figure", `${number(remaining)}/${number(total)}`)),
  );
  return items.length > 0 && card("Left, by type", h("ul.tally", items));
}
