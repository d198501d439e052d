// The chart that goes with each audit.
import { h } from "../core/dom.js";
import { DAY_MS, number, span, time } from "../core/format.js";
import { card, colourOf, muted } from "../parts/basics.js";
import { legend } from "../parts/chart.js";
import { shareCharts } from "../parts/shares.js";

const MOST_BARS = 12;
const named = (row) => row.name || row.job_id;
const once = () => 1;
const largestOf = (all) => all.length > MOST_BARS && muted(`The ${MOST_BARS} largest of ${number(all.length)}`);
const hours = (value) => span(value * 3_600_000);

/** Bars of `value`, summed over the rows that have the same `label`. */
const bars =
  (title, label, value, format = number) =>
  (rows) => {
    const total = ([text, alike]) => ({
      text,
      queue: alike[0].queue,
      sum: alike.reduce((sum, row) => sum + value(row), 0),
    });
    const all = [...Map.groupBy(rows, label)]
      .map(total)
      .filter((bar) => bar.sum > 0)
      .sort((first, second) => second.sum - first.sum);
    const bar = ({ text, queue, sum }) => [
      h("span.name", { title: text }, text),
      h(
        "div",
        h("i", {
          style: { width: `${(100 * sum) / all[0].sum}%`, "--colour": queue ? colourOf(queue) : "var(--accent)" },
        }),
      ),
      h("b", format(sum)),
    ];
    return all.length > 0 && card(title, h("div.bars", all.slice(0, MOST_BARS).map(bar)), largestOf(all));
  };

function dailyShares(rows) {
  const [first, last] = [Date.parse(rows[0].day), Date.parse(rows.at(-1).day)];
  const days = Array.from({ length: (last - first) / DAY_MS + 1 }, (_, day) =>
    time(new Date(first + day * DAY_MS)).slice(0, 10),
  );
  const use = (own) => own.reduce((sum, row) => sum + row.mean_share * row.hours, 0);
  const queues = [...Map.groupBy(rows, (row) => `${row.pool} ${row.queue}`).values()].sort(
    (one, other) => use(other) - use(one),
  );
  const series = queues.slice(0, MOST_BARS).map((own) => {
    const along = (key) => days.map((day) => own.find((row) => row.day === day)?.[key] ?? 0);
    return { pool: own[0].pool, queue: own[0].queue, share: along("mean_share"), fair_share: along("mean_fair_share") };
  });
  return card("Mean share by day", shareCharts(days, series), largestOf(queues), legend("Share", "Fair share"));
}

/** A cluster with no GPUs is charted by its CPUs. */
const either = (first, second) => (rows) => first(rows) || second(rows);

const CHARTS = {
  "gpu-hours": either(
    bars(
      "GPU-hours by queue",
      (row) => row.queue,
      (row) => row.gpu_hours,
    ),
    bars(
      "CPU-hours by queue",
      (row) => row.queue,
      (row) => row.cpu_hours,
    ),
  ),
  bill: bars(
    "Cost by project",
    (row) => row.project,
    (row) => row.cost,
  ),
  "use-and-share": dailyShares,
  "wait-times": bars(
    "Wait at the 90th percentile",
    (row) =>
      `${row.queue}, GPUs up to ${row.gpus_up_to}${row.time_limit === "none" ? "" : `, limit ${row.time_limit}`}`,
    (row) => row.p90_wait_s / 3_600,
    hours,
  ),
  "why-waiting": bars(
    "Time waited by reason",
    (row) => [row.rule, row.resource].filter(Boolean).join(": "),
    (row) => row.hours,
    hours,
  ),
  "started-before": bars("Jobs by what set them apart", (row) => row.difference, once),
  "preempted-by": bars("Preemptions by the claimant's queue", (row) => row.claimant_queue, once),
  "preemption-cost": either(
    bars(
      "GPU-hours lost",
      (row) => `${row.victim_queue} to ${row.claimant_queue}`,
      (row) => row.gpu_hours_lost,
    ),
    bars(
      "Pods lost",
      (row) => `${row.victim_queue} to ${row.claimant_queue}`,
      (row) => row.pods,
    ),
  ),
  "preempted-often": bars(
    "Times preempted",
    (row) => `${row.name ?? ""} ${row.job_id}`,
    (row) => row.times,
  ),
  "oldest-jobs": bars(
    "Age",
    (row) => `${named(row)}, ${row.state} (${row.job_id.slice(0, 6)})`,
    (row) => row.hours,
    hours,
  ),
  "under-guarantee": bars(
    "Time under the guarantee",
    (row) => `${row.queue} in ${row.pool}`,
    (row) => row.hours,
    hours,
  ),
  "idle-gpus": bars(
    "Idle GPU-hours by rule",
    (row) => row.rule,
    (row) => row.idle_gpu_hours,
  ),
  "quota-holders": either(
    bars(
      "GPUs held",
      (row) => `${row.queue}, ${row.status}`,
      (row) => row.gpu,
    ),
    bars(
      "CPUs held",
      (row) => `${row.queue}, ${row.status}`,
      (row) => row.cpu,
    ),
  ),
  "node-jobs": either(
    bars(
      "Failed pods by node",
      (row) => row.node,
      (row) => row.failed_pods,
    ),
    bars(
      "Pods by node",
      (row) => row.node,
      (row) => row.pods,
    ),
  ),
  "who-changed": bars("Changes by sender", (row) => row.sender, once),
};

export function auditChart(name, { columns, rows, total }) {
  const records = rows.map((row) => Object.fromEntries(columns.map((each, index) => [each.name, row[index]])));
  const drawn = rows.length > 0 && CHARTS[name]?.(records);
  return (
    drawn && [
      drawn,
      total > rows.length &&
        muted(`The chart covers the first ${number(rows.length)} rows. Narrow the audit to see the rest.`),
    ]
  );
}
