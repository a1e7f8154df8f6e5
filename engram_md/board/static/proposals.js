// The changes that wait for a person.

import { loader } from "./api.js";
import { h } from "./dom.js";
import { badge, card, commands, diff, empty, heading, pager, resemblance, rich } from "./parts.js";

export function proposals() {
  let page = 1;
  const results = h("div.column");
  const refresh = () => load({ page });
  const load = loader("proposals", results, (answer) => {
    if (!answer.total) return card("", empty("Nothing to review", "A change that needs approval waits here."));
    const turn = (to) => {
      page = to;
      refresh();
    };
    return [answer.proposals.map((one) => proposal(one, answer.program)), pager(answer, turn)];
  });
  return { title: "Proposals", content: [heading("Proposals", "Changes that wait for approval. Decide in a terminal."), results], refresh };
}

function proposal({ argument, subject, created, scope, outdated, related, diff: change }, program) {
  const command = (label) => ({ label, command: `${program} review --${label.toLowerCase()} ${argument}` });
  const marks = [scope === "global" && badge(scope), outdated && badge("outdated", "Its files have changed since")];
  return h(
    "section.card",
    h("div.line", h("h2", rich(subject)), marks, h("span.aside", created.slice(0, 10))),
    related.length > 0 && h("div", related.map(resemblance)),
    diff(change),
    commands((outdated ? ["Reject"] : ["Accept", "Reject"]).map(command)),
  );
}
