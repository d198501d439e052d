// Use by pool, and each queue's share against its fair share.
import { address, to } from "../core/address.js";
import { h } from "../core/dom.js";
import { amounts, number, percent, quantity, resourceName } from "../core/format.js";
import { travelTo } from "../core/moment.js";
import { read } from "../core/resource.js";
import { badge, card, colourOf, empty, heading, loaded, muted, queueLink } from "../parts/basics.js";
import { chart, legend } from "../parts/chart.js";
import { notifyOfError } from "../parts/dialog.js";
import { tabs } from "../parts/forms.js";
import { shareCharts } from "../parts/shares.js";
import { column, table } from "../parts/table.js";

const PERIODS = [
  ["1h", "Hour"],
  ["24h", "Day"],
  ["7d", "Week"],
  ["", "All"],
];
const TILES = { running: "Running", queued: "Queued", pending: "Pending", succeeded: "Succeeded", failed: "Failed" };
const CHARTED_QUEUES = 12;
const LISTED_QUEUES = 200;
const onpick = (time) => travelTo(time).catch(notifyOfError);

export function overviewPage() {
  const { period } = address.query;
  const overview = read("overview", "overview", { since: period && `${period} ago`, points: 160, top: CHARTED_QUEUES });
  return [
    heading("Overview", "Click a chart to go back to that moment.", tabs("Period", "period", PERIODS)),
    loaded(overview, (data) => [tiles(data.jobs), pools(data), shares(data)]),
    card("Queues", loaded(read("queues", "queues"), queues)),
  ];
}

function tiles(jobs) {
  const tile = ([state, title]) =>
    h("a.tile", { href: to(["jobs"], { state }), "data-state": state }, h("span", title), h("b", number(jobs[state])));
  return h("div.tiles", Object.entries(TILES).map(tile));
}

function pools({ pools, pool_series, times }) {
  if (!pools.length)
    return card("Pools", empty("No nodes have joined", h("code", "fairlog up"), " makes this machine a node."));
  const pool = (now) => {
    const series = pool_series.find((each) => each.pool === now.pool);
    const offered = ["gpu", "cpu", "memory"].filter((name) => now[name] || series[name].some(Boolean));
    const use = (name) => {
      const [used, format] = [now[`used_${name}`], (value) => quantity(name, value)];
      return h(
        "figure",
        h(
          "figcaption",
          h("span", resourceName(name)),
          h("span", h("b", percent(used / (now[name] || 1))), muted(` ${format(used)} of ${format(now[name])}`)),
        ),
        chart({
          title: `${resourceName(name)} of pool ${now.pool}`,
          times,
          area: { name: "In use", values: series[`used_${name}`] },
          line: { name: "Capacity", values: series[name] },
          colour: "var(--accent)",
          format,
          onpick,
        }),
      );
    };
    return card(`Pool ${now.pool}`, h("div.multiples.fill", offered.map(use)), legend("In use", "Capacity"));
  };
  return pools.map(pool);
}

function shares({ queue_series, times }) {
  const content = queue_series.length
    ? shareCharts(times, queue_series, onpick)
    : empty("No queue has had a job yet", "Submit one from the Jobs page, or with ", h("code", "fairlog submit"), ".");
  const note = queue_series.length === CHARTED_QUEUES && muted(`The ${CHARTED_QUEUES} largest`);
  return card("Share against fair share", content, note, legend("Share", "Fair share"));
}

function queues({ queues }) {
  const gauge = ({ pool, queue, share, fair_share }) =>
    h(
      "div.row",
      h("div.gauge", {
        style: { "--share": percent(share), "--fair": percent(fair_share), "--colour": colourOf(queue) },
      }),
      h("span", percent(share), muted(` fair ${percent(fair_share)}`, pool !== "default" && ` in ${pool}`)),
    );
  const columns = [
    column("Queue", (row) =>
      h(
        "span.nested",
        { style: { "--depth": row.path.length - 1 } },
        queueLink(row.queue),
        " ",
        row.state !== "open" && badge(row.state),
      ),
    ),
    column("Share", (row) => row.shares.map(gauge)),
    column("Weight", (row) => number(row.weight), "number"),
    column("Running", (row) => number(row.running), "number"),
    column("Waiting", (row) => number(row.queued + row.pending), "number"),
    column("Guarantee", (row) => amounts(row.guarantee) || muted("none")),
    column("Limit", (row) => amounts(row.limits) || muted("none")),
  ];
  if (!queues.length) return empty("No queues yet", h("code", "fairlog apply"), " creates them.");
  return [
    table(columns, queues.slice(0, LISTED_QUEUES), (row) => row.queue),
    queues.length > LISTED_QUEUES &&
      h(
        "footer.row",
        h("a", { href: to(["sql"], { query: "FROM queues" }) }, `All ${number(queues.length)} queues, in SQL`),
      ),
  ];
}
