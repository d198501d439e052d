// The time slider, which puts every page at one cycle.
import { address, go, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { number, time } from "../core/format.js";
import { isPast, lastCycle, readHistory, shownCycle, slideTo, step, travelTo } from "../core/moment.js";
import { read } from "../core/resource.js";
import { stream } from "../core/stream.js";
import { icon } from "../parts/basics.js";
import { notifyOfError } from "../parts/dialog.js";
import { input, submitted } from "../parts/forms.js";
import { togglePanel } from "./cycle-panel.js";

const MARKS = 200;
const REMARK_GROWTH = 1.01; // the marks are read again when history has grown by this factor
const PREEMPTIONS = `SELECT min(cycle), count(*) FROM preemptions GROUP BY cycle * ${MARKS} // (SELECT max(cycle) FROM cycles)`;

export function slider() {
  const { data, isStale } = readHistory();
  const [last, cycle] = [lastCycle(), shownCycle()];
  const when = data?.moment ? `${time(data.moment.time)} UTC` : "";
  const stepper = (label, cycles, d) =>
    h("button.square", { "aria-label": label, title: label, onclick: () => step(cycles) }, icon(d));
  const range = h("input", {
    type: "range",
    min: 1,
    max: Math.max(1, last),
    value: last && Math.min(cycle, last),
    disabled: !last,
    "aria-label": "Cycle",
    "aria-valuetext": `Cycle ${cycle} of ${last}`,
    oninput: ({ target }) => slideTo(target.value === target.max ? null : target.value),
  });
  return h(
    "section.slider",
    { "aria-label": "Time" },
    h(
      "div.moment",
      h("b", last ? `Cycle ${number(cycle)}` : data ? "No cycles yet" : "Cycle …"),
      h("span.muted", { "aria-busy": String(isStale) }, when),
    ),
    stepper("One cycle back", -1, "M14 6l-6 6 6 6"),
    h(
      "div.track",
      { style: { "--done": `${last > 1 ? (100 * (cycle - 1)) / (last - 1) : 100}%` } },
      marks(last),
      range,
    ),
    stepper("One cycle on", 1, "M10 6l6 6-6 6"),
    h(
      "form",
      { onsubmit: submitted(jump) },
      input("moment", { placeholder: "Cycle or 2h ago", "aria-label": "Go to a cycle or a time" }),
    ),
    isPast()
      ? h("button.return", { key: "return", onclick: () => go(here({ cycle: null })) }, "Return to now")
      : status(data),
    h("button", { onclick: togglePanel, "aria-expanded": String(Boolean(address.query.panel)) }, "Decisions"),
  );
}

function status(history) {
  const state = stream.isCutOff ? "Cut off" : history?.simulated ? "Simulated" : "Live";
  return h("span.status", { "data-status": state }, state);
}

function jump({ moment }, form) {
  const text = moment
    .trim()
    .replace(/^(\d+),(?=[\d,]+$)/, (digits) => digits)
    .replaceAll(",", "");
  if (/^\d+$/.test(text)) go(here({ cycle: text }));
  else if (text) travelTo(text).catch(notifyOfError);
  form.reset();
}

/** Where the preemptions are, since those are the cycles that people look for. */
function marks(last) {
  const version = Math.floor(Math.log(last || 1) / Math.log(REMARK_GROWTH));
  const rows = read("marks", "sql", { cycle: null }, { body: { query: PREEMPTIONS }, version }).data?.rows ?? [];
  const most = Math.max(...rows.map(([, times]) => times));
  const mark = ([cycle, times]) => `M${(cycle - 1) / Math.max(1, last - 1)} 1v-${0.2 + 0.8 * Math.sqrt(times / most)}`;
  const drawing = h(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    h("path", { d: rows.map(mark).join("") }),
  );
  const onclick = ({ offsetX, currentTarget }) => {
    const distance = ([cycle]) => Math.abs(cycle - 1 - (offsetX / currentTarget.clientWidth) * (last - 1));
    go(here({ cycle: rows.toSorted((one, other) => distance(one) - distance(other))[0][0], panel: "cycle" }));
  };
  return rows.length > 0 && h("div.marks", { title: "Preemptions. Click to go to the nearest.", onclick }, drawing);
}
