// Figures over time, as steps. The drawing stretches to its box, and the labels are ordinary text around it.
import { h } from "../core/dom.js";
import { DAY_MS, time } from "../core/format.js";
import { changing } from "../core/redraw.js";

let pointed = {}; // the one chart that is being read, and where

function steps(values, top) {
  const y = (value) => (100 - (100 * value) / top).toFixed(2);
  return values.map((value, index) => `${index ? "V" : "M0 "}${y(value)}H${index + 1}`).join("");
}

function tick(times, fraction) {
  const length = Date.parse(times.at(-1)) - Date.parse(times[0]);
  const text = time(times[Math.round(fraction * (times.length - 1))]);
  if (!times[0].includes("T")) return text.slice(0, 10);
  return length > DAY_MS / 2 ? text.slice(5, 16) : text.slice(11, length > 600_000 ? 16 : 19);
}

/** `area` and `line` are each `{name, values}`. `onpick(time)` is called on a click, or on Enter after the arrow keys. */
export function chart({
  title,
  times,
  area,
  line,
  colour,
  format,
  onpick,
  top = Math.max(...area.values, ...line.values) || 1,
}) {
  const last = times.length - 1;
  const index = pointed.title === title ? Math.min(pointed.index, last) : null;
  const under = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    return Math.floor(((event.clientX - box.left) / box.width) * times.length);
  };
  const within = (wanted) => Math.max(0, Math.min(last, wanted));
  const forget = changing(() => (pointed = {}));
  const onkeydown = changing((event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) pointed = { title, index: within((index ?? last) + move) };
    if (event.key === "Enter" && index !== null) onpick?.(times[index]);
  });
  const reading = (series, at) => `${series.name} ${format(series.values[at])}`;
  const plot = h(
    "div.plot",
    {
      tabindex: 0,
      role: "img",
      class: onpick && "pickable",
      "aria-label": `${title}: ${reading(area, index ?? last)}, ${reading(line, index ?? last)}`,
      onpointermove: changing((event) => (pointed = { title, index: within(under(event)) })),
      onclick: onpick && ((event) => onpick(times[within(under(event))])),
      onpointerleave: forget,
      onblur: forget,
      onkeydown,
    },
    h(
      "svg",
      { viewBox: `0 0 ${times.length} 100`, preserveAspectRatio: "none" },
      h("path.grid", { d: [0, 50, 100].map((y) => `M0 ${y}H${times.length}`).join("") }),
      h("path.area", { d: `${steps(area.values, top)}V100H0Z` }),
      h("path.edge", { d: steps(area.values, top) }),
      h("path.line", { d: steps(line.values, top) }),
    ),
    index !== null &&
      h(
        "div.cursor",
        { class: index > last / 2 ? "flipped" : null, style: { left: `${(100 * (index + 0.5)) / times.length}%` } },
        h("div.tip", h("b", time(times[index])), h("span", reading(area, index)), h("span", reading(line, index))),
      ),
  );
  return h(
    "div.chart",
    { style: { "--colour": colour } },
    h(
      "div.y-axis",
      [top, top / 2, 0].map((value) => h("span", format(value))),
    ),
    plot,
    h(
      "div.x-axis",
      [0, 0.5, 1].map((fraction) => h("span", tick(times, fraction))),
    ),
  );
}

export const legend = (area, line) => h("span.legend", h("i.key-area"), area, h("i.key-line"), line);
