// The questions that got no answer.

import { loader } from "./api.js";
import { h } from "./dom.js";
import { address, ago, counted, number } from "./format.js";
import { commands, empty, heading, link } from "./parts.js";

export function unanswered() {
  const results = h("div.column.narrow");
  const load = loader("unanswered", results, draw);
  const about = "What was asked in this clone, and still has no answer. Write these down first.";
  return { title: "Unanswered", content: [heading("Unanswered", about), results], refresh: () => load() };
}

function draw({ questions, answered, untried, now }) {
  const list = (some) => h("ol", some.map((one) => question(one, now)));
  const none = empty("No question is waiting for an answer", "A recall that finds nothing is listed here.");
  const rarer = untried > 0 && h("p.summary.foot", `Not shown: ${counted(untried, "rarer question")}.`);
  const summary = h("summary", `Answered now: ${counted(answered.length, "question")}`);
  return [
    h("section.card.flush", questions.length ? list(questions) : none, rarer),
    answered.length > 0 && h("details.card.flush.answered", summary, list(answered)),
  ];
}

function question({ question: text, other_wordings: others, times, last, answer, command }, now) {
  const again = h("a.title", { href: address("playground", { q: text }), dir: "auto" }, `“${text}”`);
  return h(
    "li.need",
    h("div.line", h("span.badge.blue", `${number(times)}×`), again, h("span.aside", ago(last, now))),
    others.length > 0 && h("p.summary", "Also asked as ", others.map((other) => `“${other}”`).join(", ")),
    answer ? h("p.summary", "Now answered by ", link(answer)) : commands([{ label: "Write it down", command }]),
  );
}
