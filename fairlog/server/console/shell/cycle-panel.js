// Beside any page: what the slider's cycle read and decided, and what it would have decided otherwise.
import { address, go, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { number, time } from "../core/format.js";
import { readHistory, shownCycle } from "../core/moment.js";
import { read } from "../core/resource.js";
import { empty, icon, jobLink, loaded, muted } from "../parts/basics.js";
import { whatIf } from "./what-if.js";

const ROWS = 100;

export const togglePanel = () => go(here({ panel: address.query.panel ? null : "cycle", whatif: null }));

export function cyclePanel() {
  const isEmpty = readHistory().data?.last === null;
  const close = h(
    "button.square",
    { "aria-label": "Close the panel", onclick: togglePanel },
    icon("M6 6l12 12M18 6L6 18"),
  );
  return h(
    "aside.panel",
    { "aria-label": "This cycle" },
    h("header", h("h2", `Cycle ${number(shownCycle())}`), close),
    isEmpty
      ? empty("No cycles yet", "The scheduler's first cycle will be shown here.")
      : [h("div.decided", loaded(read("decisions", "decisions", { limit: ROWS }), decisions)), whatIf()],
  );
}

/** Jobs in a row of which the same is said share one line. */
function lines(rows) {
  const runs = [];
  for (const row of rows) {
    const [first] = runs.at(-1) ?? [];
    if (row.job_id && first?.job_id && first.text === row.text && first.sender === row.sender) runs.at(-1).push(row);
    else runs.push([row]);
  }
  return runs.map((run) => {
    const [{ type, job_id, text, sender }] = run;
    const jobs = job_id && [
      run.map((row, index) => [index > 0 && ", ", jobLink(row.job_id, row.job)]),
      run.length > 1 ? ": each " : " ",
    ];
    return h("li", { "data-type": type }, [jobs], text, sender && muted(` · ${sender}`));
  });
}

function decisions(scene) {
  const waiting = scene.waiting.map(({ job_id, name, waits }) => ({ job_id, job: name, text: `waits ${waits}` }));
  const list = (title, key, rows, otherwise, open) =>
    h(
      "details",
      { key, open },
      h("summary", title, h("span.count", number(scene.totals[key]))),
      rows.length ? h("ol.story", lines(rows)) : h("p.muted", otherwise),
      scene.totals[key] > ROWS &&
        h("p.muted", `The first ${ROWS}. `, h("code", `fairlog replay show --cycle ${scene.cycle}`), " can list more."),
    );
  return [
    h("p.muted", `${time(scene.time)} UTC`),
    !scene.matches_record &&
      h("p.warning", "Today's code decides this cycle differently. These are the recorded decisions."),
    list("Inputs", "inputs", scene.inputs, "It read nothing new.", scene.totals.inputs <= 10),
    list("Decisions", "steps", scene.steps, "It changed nothing.", true),
    list("Left waiting", "waiting", waiting, "No job was waiting.", false),
  ];
}
