// One node of the map: its pods, and what an admin can do to it.
import { here } from "../core/address.js";
import { change } from "../core/api.js";
import { h } from "../core/dom.js";
import { amounts, capitalised } from "../core/format.js";
import { whyReadOnly } from "../core/moment.js";
import { badge, card, chips, empty, facts, jobLink, muted, queueLink } from "../parts/basics.js";
import { openDialog } from "../parts/dialog.js";
import { action } from "../parts/forms.js";
import { column, table } from "../parts/table.js";

const EFFECTS = {
  cordon: "It will take no new pods. Those on it go on.",
  uncordon: "It will take new pods again.",
  drain: "It will take no new pods, and those on it will be stopped.",
};

export function nodeCard(name, node) {
  const close = h("a.button.small", { href: here({ node: null }) }, "Close");
  if (!node) return card(`Node ${name}`, empty("It is not in the cluster at this cycle"), close);
  const button = (verb) =>
    action("button.small", `${capitalised(verb)}…`, whyReadOnly(["admin"]), () =>
      openDialog(`${capitalised(verb)} ${name}?`, h("p", EFFECTS[verb]), capitalised(verb), () =>
        change(`nodes/${encodeURIComponent(name)}/${verb}`),
      ),
    );
  const columns = [
    column("Pod of", (pod) => [jobLink(pod.job_id, pod.name), " ", pod.stopping ? badge("stopping") : null]),
    column("Queue", (pod) => (pod.queue ? queueLink(pod.queue) : muted("foreign"))),
    column("Has", (pod) => amounts(pod.resources)),
  ];
  const pods = [...node.pods, ...node.foreign_pods];
  const about = facts([
    ["State", badge(node.state)],
    ["Pool", node.pool],
    ["Offers", amounts(node.resources)],
    ["Free", amounts(node.free) || "nothing"],
    ["Labels", chips(node.labels)],
    ["Taints", node.taints.map(([key, value, effect]) => `${key}=${value}:${effect}`).join(", ")],
  ]);
  const content = h(
    "div.columns",
    pods.length ? table(columns, pods) : empty("Nothing runs here"),
    h("div.padded", about),
  );
  const shown = card(
    `Node ${name}`,
    content,
    button(node.state === "cordoned" ? "uncordon" : "cordon"),
    button("drain"),
    close,
  );
  shown.classList.add("chosen-node");
  return Object.assign(shown, { tabIndex: -1, autofocus: true });
}
