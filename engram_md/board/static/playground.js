// A recall to try, with what the budget and the ranking did to each candidate.

import { loader, remember } from "./api.js";
import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { badges, bar, card, empty, field, heading, legend, link, pager, partsOf, score, topScore } from "./parts.js";

const TYPING_MILLISECONDS = 200;
const BUDGETS = [20, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300, 400, 500, 600, 800, 1000, 1200, 1500, 2000, 3000, 4000, 8000];
const GROUPS = {
  packed: ["Answers", "Given with their content"],
  leads: ["Leads", "Named in a line each"],
  left_out: ["Answers without room", "Counted as omitted"],
  unnamed: ["Leads without room"],
  retired: ["Retired"],
  irrelevant: ["Passed over"],
};

export function playground(values, signal, rename) {
  const { q = "", budget: given } = values.q ? values : { ...JSON.parse(sessionStorage.playground ?? "{}"), ...values };
  let [budget, pages] = [Number(given) > 0 ? Math.ceil(given) : 800, {}];
  const stops = [...new Set([...BUDGETS, budget])].sort((a, b) => a - b);
  const [results, blank, amount] = [h("div"), invitation(), h("output")];
  const load = loader("recall", results, (answer) => draw(answer, turn));
  const title = (question) => (question ? `Playground: ${question}` : "Playground");

  function refresh() {
    if (signal.aborted) return;
    const [asked, isBlank] = [{ q: search.value, budget }, !search.value.trim()];
    amount.textContent = counted(budget, "token");
    slider.setAttribute("aria-valuetext", amount.textContent);
    remember("playground", asked);
    rename(title(search.value));
    [results.hidden, blank.hidden] = [isBlank, !isBlank];
    if (!isBlank) load({ ...asked, ...pages });
  }

  function turn(group, page) {
    pages[`${group}_page`] = page;
    refresh();
  }

  function change() {
    pages = {};
    sessionStorage.playground = JSON.stringify({ q: search.value, budget });
  }

  let typing;
  const search = h("input", {
    type: "search",
    value: q,
    placeholder: "Ask as an agent would",
    oninput() {
      change();
      clearTimeout(typing);
      typing = setTimeout(refresh, TYPING_MILLISECONDS);
    },
  });
  const slider = h("input", {
    type: "range",
    "aria-label": "budget",
    max: stops.length - 1,
    value: stops.indexOf(budget),
    oninput() {
      budget = stops[slider.value];
      change();
      refresh();
    },
  });

  const content = [
    heading("Playground", "Try a recall. Nothing here counts as use."),
    h("div.controls", field("question", search), field(["budget", amount], slider)),
    blank,
    results,
  ];
  change();
  blank.hidden = Boolean(q.trim());
  return { title: title(q), content, refresh, focus: search };
}

function invitation() {
  return card("", empty("Ask a question", "See what an agent would be given, what would be left out, and why."));
}

function draw(answer, turn) {
  const top = topScore(Object.keys(GROUPS).flatMap((name) => answer[name]));
  const groups = Object.entries(GROUPS)
    .filter(([name]) => answer[name].length)
    .map(([name, [title, about]]) => {
      const place = answer.places[name];
      const toolbar = h("div.toolbar", h("h2", title, h("span.count", number(place?.total ?? answer[name].length))), about && h("span.summary", about));
      const rows = h("ol", answer[name].map((one) => candidate(one, top)));
      return h(`section.card.flush.${name}`, toolbar, rows, place && pager(place, (page) => turn(name, page)));
    });
  const spent = h("span.gauge", bar(answer.tokens / answer.budget), h("span.figure", `${number(answer.tokens)} of ${number(answer.budget)}`));
  const given = h("section.card.flush.given.first", h("div.toolbar", h("h2", "What the agent gets"), spent), h("pre", answer.text));
  return [
    answer.keywords_only && h("p.notice", "Searching by keywords only: no embedding model is in use. ", h("code", "engram-md status"), " says why."),
    h("div.split.even", h("div.column", groups), h("div.column.side", given, groups.length > 0 && legend())),
  ];
}

function candidate(memory, top) {
  return h(
    "li.candidate",
    h("div.line", link(memory), badges(memory)),
    score(memory, top),
    h("p.summary", memory.why),
    h("p.parts", partsOf(memory.parts)),
  );
}
