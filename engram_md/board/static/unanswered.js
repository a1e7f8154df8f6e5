// The questions that got no answer.

import { loader } from "./api.js";
import { h } from "./dom.js";
import { address, ago, counted, number } from "./format.js";
import { commands, empty, heading } from "./parts.js";

export function unanswered() {
  const results = h("section.card.flush.narrow");
  const load = loader("unanswered", results, draw);
  const about = "What was asked in this clone, and still has no answer. Write these down first.";
  return { title: "Unanswered", content: [heading("Unanswered", about), results], refresh: () => load() };
}

function draw({ questions, answered, untried, now }) {
  const notes = [
    answered > 0 && `Left out, as the store has an answer now: ${counted(answered, "question")}.`,
    untried > 0 && `Not shown: ${counted(untried, "rarer question")}.`,
  ].filter(Boolean).join(" ");
  if (!questions.length) return empty("No question is waiting for an answer", notes || "A recall that finds nothing is listed here.");
  return [h("ol", questions.map((one) => question(one, now))), notes && h("p.summary.foot", notes)];
}

function question({ question: text, other_wordings: others, times, last, command }, now) {
  const again = h("a.title", { href: address("playground", { q: text }), dir: "auto" }, `“${text}”`);
  return h(
    "li.need",
    h("div.line", h("span.badge.blue", `${number(times)}×`), again, h("span.aside", ago(last, now))),
    others.length > 0 && h("p.summary", "Also asked as ", others.map((other) => `“${other}”`).join(", ")),
    commands([{ label: "Write it down", command }]),
  );
}
