// Submitting, cancelling and reprioritizing jobs.
import { call, change } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { whyReadOnly } from "../core/moment.js";
import { readOnce } from "../core/resource.js";
import { jobLink } from "./basics.js";
import { notify, openDialog } from "./dialog.js";
import { action, field, input } from "./forms.js";

export const UNFINISHED = ["pending", "queued", "running"];
const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));

function labelsIn(text) {
  const pairs = text
    .split(",")
    .filter((each) => each.trim())
    .map((each) => each.match(/^([^=]+)=(.*)$/));
  if (pairs.includes(null)) throw new Error("labels: expected KEY=VALUE, with commas between them");
  return Object.fromEntries(pairs.map(([, key, value]) => [key.trim(), value.trim()]));
}

export function submitButton() {
  const queue = readOnce("me").data?.queues[0] ?? "default";
  return action("button.primary", "Submit a job", whyReadOnly(), () => openSubmit(queue));
}

function openSubmit(queue) {
  const form = h(
    "div.form-grid",
    h(
      "div.wide",
      field("Command", input("command", { required: true, class: "code", placeholder: "e.g. python train.py" })),
    ),
    field("Name", input("name")),
    field("Queue", input("queue", { value: queue })),
    field("Priority class", input("priority_class", { placeholder: "default" })),
    field("CPUs", input("cpu", { value: 1 })),
    field("Memory", input("memory", { placeholder: "e.g. 4Gi" })),
    field("GPUs", input("gpu", { placeholder: "0" })),
    field("Replicas", input("replicas", { placeholder: "1" })),
    field("Time limit", input("time_limit", { placeholder: "e.g. 6h" })),
    field("Image", input("image")),
    h("div.wide", field("Labels", input("labels", { placeholder: "e.g. project=vision, run=7" }))),
  );
  // If an answer is lost, pressing the button again must not make a second job.
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  let key = newKey();
  openDialog("Submit a job", form, "Submit", async ({ cpu, memory, gpu, labels, ...rest }) => {
    const body = { ...given(rest), resources: given({ cpu, memory, gpu }), labels: labelsIn(labels) };
    const [outcome] = (await call("jobs", { body, headers: { "Idempotency-Key": key } })).outcomes;
    key = newKey();
    if (["rejected", "invalid"].includes(outcome.status)) throw new Error(outcome.reason);
    notify("Submitted ", jobLink(outcome.job_id, outcome.name));
  });
}

/** Buttons that act on these jobs, and then call `done`. */
export function jobActions(ids, done = () => {}) {
  const jobs = count(ids.length, "job");
  const act = async (path, body, verb) => {
    const status = await change(path, { job_ids: ids, ...body });
    notify(status === "stored" ? "Stored, for the scheduler's next cycle." : `${verb} ${jobs}.`);
    done();
  };
  const cancel = () =>
    openDialog(`Cancel ${jobs}?`, h("p", "Running pods are stopped. This cannot be undone."), `Cancel ${jobs}`, () =>
      act("jobs/cancel", {}, "Cancelled"),
    );
  const reprioritize = () =>
    openDialog(
      `Set the priority of ${jobs}`,
      field(
        "Priority (higher goes first in its namespace and class)",
        input("priority", { type: "number", required: true }),
      ),
      "Set priority",
      ({ priority }) => act("jobs/reprioritize", { priority: Number(priority) }, "Reprioritized"),
    );
  return [
    action("button", "Set priority…", whyReadOnly(), reprioritize),
    action("button.danger", "Cancel…", whyReadOnly(), cancel),
  ];
}
