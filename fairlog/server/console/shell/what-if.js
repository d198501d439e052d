// The slider's cycle again, with other settings or nodes.
import { address, go, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { shownCycle } from "../core/moment.js";
import { read } from "../core/resource.js";
import { facts, jobLink, loaded, muted } from "../parts/basics.js";
import { editor, submitted } from "../parts/forms.js";

const ROWS = 100;

function examples() {
  const scene = read("decisions", "decisions", { limit: ROWS }).data;
  const [queue, node] = [scene?.waiting[0]?.queue ?? scene?.queues[0]?.queue ?? "default", scene?.nodes[0]];
  const quoted = JSON.stringify;
  return {
    "Add nodes": `nodes:\n  - name: extra\n    count: 2\n    pool: ${quoted(node?.pool ?? "default")}\n    resources: ${quoted(node?.resources ?? { cpu: 8 })}`,
    Reweigh: `queues:\n  - {name: ${quoted(queue)}, weight: 2}`,
    "Preempt less": "config:\n  protected_fraction_of_fair_share: 1.5",
    Spread: "config:\n  placement: spread",
  };
}

export function whatIf() {
  const { whatif: change } = address.query;
  const fill = (text) => (event) => (event.currentTarget.form.elements.change.value = text);
  // The cycle is pinned, or at the present the answer would be about another cycle every second.
  const onsubmit = submitted(({ change }) => go(here({ whatif: change.trim(), cycle: shownCycle() })));
  return h(
    "section.what-if.stack",
    { "aria-label": "What if" },
    h("h2", "What if…"),
    h(
      "form.stack",
      { onsubmit },
      h(
        "div.row",
        Object.entries(examples()).map(([name, text]) =>
          h("button.small", { type: "button", onclick: fill(text) }, name),
        ),
      ),
      editor("change", change, {
        rows: 3,
        required: true,
        "aria-label": "The change, in YAML",
        placeholder: "config, queues or nodes, in YAML",
      }),
      h("div.row", h("button.primary", "Decide it again"), muted("Nothing is stored.")),
    ),
    change && loaded(read("whatif", "whatif", {}, { body: { change } }), answer),
  );
}

function answer({ changes, differences, total, identical, matches_record }) {
  const difference = ({ job_id, name, queue, before, after }) =>
    h(
      "li",
      jobLink(job_id, name),
      muted(` ${queue}`),
      facts([
        ["Before", before],
        ["After", after],
      ]),
    );
  const same = identical
    ? "Every decision would be the same."
    : "No job's fate would differ, though some reasons would.";
  return h(
    "div.stack",
    { role: "status" },
    h("b", total ? `The fate of ${count(total, "job")} would differ.` : same),
    changes.map((each) => h("code", each)),
    !matches_record && h("p.warning", "Today's code departs from the record here, so both sides are today's code."),
    h("ul.differences", differences.slice(0, ROWS).map(difference)),
    total > ROWS && muted(`The first ${ROWS} are shown.`),
  );
}
