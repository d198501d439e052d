// Small pieces that every page uses.
import { to } from "../core/address.js";
import { CutOff } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";

const COLOURS = 12;
const colours = new Map();

/** A queue keeps its colour on every page. Its name chooses it, unless another queue has taken that one. */
export function colourOf(queue) {
  if (!colours.has(queue)) {
    let colour = [...queue].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0) % COLOURS;
    while (colours.size < COLOURS && [...colours.values()].includes(colour)) colour = (colour + 1) % COLOURS;
    colours.set(queue, colour);
  }
  return `var(--series-${colours.get(queue)})`;
}

export const swatch = (queue) => h("i.swatch", { style: { "--colour": colourOf(queue) } });
export const badge = (state) => h("span.badge", { "data-state": state }, state);
export const muted = (...text) => h("span.muted", text);
export const jobLink = (id, name, query) => (id ? h("a", { href: to(["jobs", id], query) }, name || id) : name);
export const queueLink = (queue) => h("a.quiet", { href: to(["jobs"], { queue }) }, swatch(queue), queue);
export const nodeLink = (node) => h("a", { href: to(["nodes"], { node }) }, node);
export const cycleLink = (href, cycle) => h("a", { href, title: "Go back to this cycle" }, `cycle ${number(cycle)}`);
export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));
export const icon = (d) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d }));

export const heading = (title, note, ...actions) =>
  h("header.heading", h("div", h("h1", title), note && h("p.muted", note)), h("div.row", actions));

export const card = (title, content, ...aside) =>
  h("section.card", { key: title, "aria-label": title }, h("header", h("h2", title), h("div.row", aside)), content);

/** Pairs of a name and a value, less those that have none. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const chips = (labels) => {
  const all = Object.entries(labels ?? {}).map(([key, value]) => h("span.chip", `${key}=${value}`));
  return all.length ? all : null;
};

/** Draws a resource, or says that it is on its way or why it is not. */
export function loaded({ data, error, isStale, retry }, draw) {
  if (data) return h("div.loaded", { key: "data", "aria-busy": String(isStale) }, draw(data));
  if (!error) return h("div.empty.loading", { key: "loading", role: "status" }, "Loading…");
  const advice = error instanceof CutOff ? muted("Trying again…") : h("button", { onclick: retry }, "Try again");
  return h("div.problem", { key: "error", role: "alert" }, h("p", error.message), advice);
}
