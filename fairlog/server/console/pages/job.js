// One job: why it is as it is, its timeline, its output and its pods.
import { address, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { amounts, count, number, span, time, words } from "../core/format.js";
import { now } from "../core/moment.js";
import { read } from "../core/resource.js";
import {
  badge,
  card,
  chips,
  cycleLink,
  facts,
  heading,
  jobLink,
  loaded,
  muted,
  nodeLink,
  queueLink,
} from "../parts/basics.js";
import { filterBox } from "../parts/forms.js";
import { jobActions, UNFINISHED } from "../parts/job-actions.js";
import { column, table } from "../parts/table.js";
import { outputCard } from "./job-output.js";

const LATEST = 200; // rows of each list
const LATEST_PREEMPTIONS = 3;
const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const atCycle = (cycle) => cycleLink(here({ cycle, panel: "cycle" }), cycle);

export function jobPage(word) {
  const path = `jobs/${encodeURIComponent(word)}`;
  const found = read(path, path);
  const told = read(`${path} explanation`, `${path}/explanation`, { versus: address.query.versus });
  const job = found.data?.job;
  const versus = filterBox("versus", "Compare with another job");
  return [
    heading(
      job?.name || word,
      job && [badge(job.state), " ", h("code", job.job_id)],
      job && UNFINISHED.includes(job.state) && jobActions([job.job_id]),
    ),
    loaded(found, ({ job, timeline, pods, preempted_by, preempted }) => [
      preempted_by.length > 0 && preemptedBy(preempted_by),
      h("section.card.padded.stack", { "aria-label": "Time in each state" }, bar(job, timeline)),
      h(
        "div.columns",
        h(
          "div.stack",
          inOrderOfInterest(job, card("Explanation", loaded(told, explanation), versus), outputCard(job, pods)),
          pods.length > 0 && podsCard(pods),
        ),
        h(
          "div.stack",
          card("Details", h("div.padded", details(job))),
          told.data && card("Timeline", h("div.padded", story(told.data.story))),
          preempted.length > 0 && victims(preempted),
        ),
      ),
    ]),
  ];
}

const inOrderOfInterest = (job, why, output) =>
  ["running", "succeeded", "failed"].includes(job.state) ? [output, why] : [why, output];

function preemptedBy(preemptions) {
  const line = (each) =>
    h(
      "p",
      each.whole ? "Preempted by " : `Lost ${count(each.pods, "pod")} to `,
      jobLink(each.claimant_job_id, each.claimant_name),
      ` of queue ${each.claimant_queue}, by the ${words(each.rule)} rule, at ${time(each.time)} in `,
      atCycle(each.cycle),
      ".",
    );
  const earlier = preemptions.length - LATEST_PREEMPTIONS;
  return h(
    "section.callout",
    { key: "preempted", "aria-label": "Preemptions" },
    preemptions.slice(-LATEST_PREEMPTIONS).reverse().map(line),
    earlier > 0 && muted(`And ${count(earlier, "time")} before that.`),
  );
}

function explanation({ summary, sections }) {
  const sentence = (text) => (/^(- | )/.test(text) ? h("p.item", text.replace(/^- /, "")) : h("p", text));
  // The story has a card of its own.
  const shown = Object.entries(sections).filter(([title, lines]) => lines.length && !title.startsWith("Its story"));
  return h(
    "div.padded.prose",
    h("p.lead", summary),
    shown.map(([title, lines]) => [h("h3", title), lines.map(sentence)]),
  );
}

function bar(job, timeline) {
  const [start, end] = [
    Date.parse(timeline[0]?.since ?? job.submitted_at),
    job.finished_at ? Date.parse(job.finished_at) : now(),
  ];
  const stretches = [];
  for (const { state, since, until, cycle } of timeline.filter((each) => UNFINISHED.includes(each.state))) {
    if (stretches.at(-1)?.state !== state) stretches.push({ state, cycle, ms: 0 });
    stretches.at(-1).ms += Math.max(0, (until ? Date.parse(until) : end) - Date.parse(since));
  }
  const part = ({ state, cycle, ms }) =>
    h("a", {
      href: here({ cycle }),
      tabindex: -1,
      "data-state": state,
      title: `${state} for ${span(ms)}`,
      style: { "flex-grow": ms + 1 },
    });
  const totals = [...Map.groupBy(stretches, (each) => each.state)].map(([state, all]) =>
    h("span", badge(state), ` ${span(all.reduce((sum, each) => sum + each.ms, 0))}`),
  );
  return [
    h("div.lifetime", { "aria-hidden": "true" }, stretches.map(part)),
    h("div.row.spread", muted(time(start)), h("div.row", totals), muted(time(end))),
  ];
}

function story(entries) {
  const line = ({ type, text, time: at, cycle }) =>
    h("li", { "data-type": type }, h("span.when", `${time(at)} · `, atCycle(cycle)), text);
  return [
    entries.length > LATEST && muted(`The last ${LATEST} of ${number(entries.length)} events.`),
    h("ol.story", entries.slice(-LATEST).map(line)),
  ];
}

function details(job) {
  return facts([
    ["Queue", queueLink(job.queue)],
    ["Namespace", job.namespace],
    ["User", job.user && [job.user, job.user_is_claim && muted(" (as claimed)")]],
    ["Asks for", amounts(job.resources)],
    ["Pods", job.min_pods === job.max_pods ? job.min_pods : `${job.min_pods} to ${job.max_pods}`],
    ["Class", job.priority_class],
    ["Priority", job.priority],
    ["Time limit", job.time_limit_s ? span(job.time_limit_s * 1000) : null],
    ["Job set", job.job_set],
    ["Command", job.command?.length ? h("code", job.command.map(quoted).join(" ")) : null],
    ["Image", job.image],
    ["Labels", chips(job.labels)],
    ["Depends on", job.depends_on?.length ? job.depends_on.slice(0, LATEST).map((id) => h("p", jobLink(id))) : null],
    ["Submitted", time(job.submitted_at)],
    ["First started", time(job.started_at)],
    ["Finished", time(job.finished_at)],
    ["Attempts", job.attempts],
    ["Exit code", job.exit_code],
  ]);
}

function podsCard(pods) {
  const columns = [
    column("Attempt", (pod) => pod.attempt),
    column("Pod", (pod) => `${pod.task ?? ""} ${pod.pod_index}`),
    column("Node", (pod) => nodeLink(pod.node)),
    column("Leased", (pod) => time(pod.leased_at), "nowrap"),
    column(
      "Held for",
      (pod) => span((pod.ended_at ? Date.parse(pod.ended_at) : now()) - Date.parse(pod.leased_at)),
      "number",
    ),
    column("End", (pod) => [badge(pod.end_reason ?? "running"), " ", muted(pod.message)]),
  ];
  return card(
    "Pods",
    table(columns, pods.slice(-LATEST), (pod) => pod.lease),
    pods.length > LATEST && muted(`The last ${LATEST} of ${number(pods.length)}`),
  );
}

function victims(preemptions) {
  const line = (each) =>
    h(
      "li",
      { "data-type": "job_preempted" },
      jobLink(each.victim_job_id, each.victim_name),
      ` of ${each.victim_queue}, in `,
      atCycle(each.cycle),
    );
  return card("It preempted", h("div.padded", h("ol.story", preemptions.slice(-LATEST).map(line))));
}
