// A pod's output, followed as it is written.
import { address, go, here } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { isPast, readHistory } from "../core/moment.js";
import { resource } from "../core/resource.js";
import { card, empty, loaded, muted } from "../parts/basics.js";
import { select } from "../parts/forms.js";

const KEPT_CHARACTERS = 200_000;
const CHUNKS_AT_ONCE = 20;
const LISTED_PODS = 500;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;
const finished = new WeakSet();

export function outputCard(job, pods) {
  if (!pods.length) return card("Output", empty("It has not started", "Its output will appear here."));
  if (readHistory().data?.simulated) return null;
  const pod =
    pods.find((each) => String(each.lease) === address.query.lease) ??
    pods.find((each) => each.attempt === pods.at(-1).attempt);
  const listed = [...new Set([pod, ...pods.slice(-LISTED_PODS)])].sort((one, other) => one.lease - other.lease);
  const choices = listed.map((each) => [
    each.lease,
    `Attempt ${each.attempt}, ${each.task || "pod"} ${each.pod_index}`,
  ]);
  const chooser = select(choices, pod.lease, {
    "aria-label": "Pod",
    onchange: (event) => go(here({ lease: event.target.value })),
  });
  // A version that never equals the last makes it ask again after each rest.
  const output = resource(`output ${pod.lease_id}`, pod.lease_id, NaN, (signal, before) =>
    readOn(job, pod, signal, before),
  );
  return card("Output", loaded(output, draw), isPast() && muted("As it is now"), pods.length > 1 && chooser);
}

async function readOn(job, pod, signal, before = { text: "", offset: 0 }) {
  if (finished.has(before)) return before;
  const output = { ...before };
  for (let chunks = 0; chunks < CHUNKS_AT_ONCE; chunks++) {
    const chunk = await call(`jobs/${job.job_id}/output`, {
      query: { lease: pod.lease, offset: output.offset },
      signal,
    });
    const text = output.text + chunk.data;
    output.isCut ||= text.length > KEPT_CHARACTERS || chunk.offset > output.offset;
    Object.assign(output, {
      text: text.slice(-KEPT_CHARACTERS),
      offset: chunk.next_offset,
      kept: chunk.kept,
      ended: chunk.ended,
    });
    if (chunk.data) continue;
    if (chunk.ended) finished.add(output);
    break;
  }
  return output;
}

function draw({ text, kept, ended, isCut }) {
  if (!text && !ended) return empty("No output yet", "It will appear here as it is written.");
  if (!text) return empty(kept ? "It wrote nothing" : "Its output was not kept");
  return [
    h(
      "div.output",
      { tabindex: 0, role: "log", "aria-label": "Output of the pod" },
      h("pre", text.replace(TERMINAL_CODES, "")),
    ),
    isCut && h("footer.row", muted("Only the end is shown. ", h("code", "fairlog logs"), " gives all that is kept.")),
  ];
}
