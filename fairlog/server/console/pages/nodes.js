// A map of what runs where.
import { address, here, to } from "../core/address.js";
import { h } from "../core/dom.js";
import { amounts, count, GPU, number, quantity, resourceName, time } from "../core/format.js";
import { read } from "../core/resource.js";
import { badge, card, colourOf, empty, heading, jobLink, loaded, muted, swatch } from "../parts/basics.js";
import { filterBox, tabs } from "../parts/forms.js";
import { column, table } from "../parts/table.js";
import { nodeCard } from "./node.js";

const MOST_READ = 20_000;
const FIRST_SHOWN = 300;
const HOLDS = { hold: "held", reservation: "reserved", foreign: "held for a foreign pod" };

export function nodesPage() {
  const map = read("nodes", "nodes", { limit: MOST_READ });
  const offered = [...new Set(map.data?.nodes.flatMap((node) => Object.keys(node.resources)))];
  const measure = [address.query.resource, GPU, "cpu", offered[0]].find((name) => offered.includes(name));
  return [
    heading(
      "Nodes",
      map.data && count(map.data.total, "node"),
      filterBox("search", "Node, label, job or queue", { type: "search" }),
      offered.length > 1 &&
        tabs(
          "Resource",
          "resource",
          offered.map((name) => [name, resourceName(name)]),
          measure,
        ),
    ),
    loaded(map, (data) =>
      data.total
        ? draw(data, measure)
        : empty("No nodes have joined", h("code", "fairlog up"), " makes this machine a node."),
    ),
  ];
}

function matches(node, search) {
  const labels = Object.entries(node.labels).map((pair) => pair.join("="));
  const texts = [
    node.node,
    node.pool,
    node.state,
    ...labels,
    ...node.pods.flatMap((pod) => [pod.name, pod.job_id, pod.queue]),
  ];
  return texts.some((text) => text?.toLowerCase().includes(search.toLowerCase()));
}

function draw({ nodes, holds, total }, measure) {
  const { search, node: chosen } = address.query;
  const limit = Number(address.query.limit) || FIRST_SHOWN;
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const found = nodes
    .filter((node) => !search || matches(node, search))
    .sort((one, other) => order(one.node, other.node));
  const holdsOn = Map.groupBy(
    holds.flatMap((hold) => hold.node_names.map((node) => ({ ...hold, node }))),
    (hold) => hold.node,
  );
  const shown = found.slice(0, limit);
  const pool = ([name, members]) =>
    card(
      `Pool ${name}`,
      [
        key(members),
        h(
          "div.map",
          members.map((node) => tile(node, measure, holdsOn.get(node.node) ?? [])),
        ),
      ],
      muted(`Each bar is a node's ${resourceName(measure ?? "room")}`),
    );
  return [
    chosen &&
      nodeCard(
        chosen,
        nodes.find((node) => node.node === chosen),
      ),
    found.length
      ? [...Map.groupBy(shown, (node) => node.pool)].map(pool)
      : empty("No node matches", h("a", { href: here({ search: null }) }, "Clear the search")),
    found.length > limit &&
      h(
        "div.row",
        muted(`${number(limit)} of ${number(found.length)} shown.`),
        h("a.button", { href: here({ limit: limit * 2 }) }, "Show more"),
      ),
    holds.length > 0 && holdsCard(holds),
    total > nodes.length && muted(`Only the first ${number(nodes.length)} nodes by name are read.`),
  ];
}

function key(nodes) {
  const queues = [...new Set(nodes.flatMap((node) => node.pods.map((pod) => pod.queue)))].sort().slice(0, 24);
  const kind = (name, text) => h("span.muted", h(`i.swatch.${name}`), text);
  return h(
    "div.map-key.row",
    queues.map((queue) => h("a.quiet", { href: here({ search: queue }) }, swatch(queue), queue)),
    [kind("stopping", "stopping"), kind("foreign", "foreign"), kind("held", "held"), kind("free", "free")],
  );
}

function tile(node, measure, holds) {
  const whole = node.resources[measure] ?? 0;
  const size = ({ resources }) => resources[measure] ?? 0;
  const width = (pod) => `${(100 * size(pod)) / (whole || 1)}%`;
  // The node's own card lists its pods, so the keyboard need not stop at each.
  const own = (pod) =>
    h("a", {
      href: to(["jobs", pod.job_id]),
      tabindex: -1,
      class: pod.stopping ? "stopping" : null,
      title: `${pod.name || pod.job_id} (${pod.queue}): ${amounts(pod.resources)}${pod.stopping ? ", stopping" : ""}`,
      style: { width: width(pod), "--colour": colourOf(pod.queue) },
    });
  const foreign = (pod) =>
    h("i.foreign", { title: `Foreign pod ${pod.name}: ${amounts(pod.resources)}`, style: { width: width(pod) } });
  const used = [...node.pods, ...node.foreign_pods].reduce((sum, pod) => sum + size(pod), 0);
  const pods = node.pods.filter(size).sort((one, other) => one.queue.localeCompare(other.queue));
  return h(
    "div.node",
    { key: node.node, "data-node": node.state, "aria-current": node.node === address.query.node && "true" },
    h(
      "div.row.spread",
      h("a.quiet", { href: here({ node: node.node }) }, node.node),
      muted(`${quantity(measure, used)}/${quantity(measure, whole)}`),
    ),
    h("div.slots", { class: holds.length ? "held" : null }, pods.map(own), node.foreign_pods.filter(size).map(foreign)),
    node.state !== "ready" && badge(node.state),
    holds.map((hold) => h("p.hold", `${HOLDS[hold.kind]}: `, jobLink(hold.job_id, hold.name))),
  );
}

function holdsCard(holds) {
  const columns = [
    column("For", (hold) => jobLink(hold.job_id, hold.name)),
    column("Room is", (hold) => HOLDS[hold.kind]),
    column("On", (hold) => hold.nodes),
    column(
      "Starts by",
      (hold) =>
        time(hold.start_by) || muted(hold.kind === "hold" ? "when its victims have stopped" : "when the room is free"),
    ),
  ];
  return card("Holds and reservations", table(columns, holds.slice(0, FIRST_SHOWN)));
}
