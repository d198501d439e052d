// Jobs: filtered, sorted or grouped, with actions on many at once.
import { address, go, here, to } from "../core/address.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { amounts, capitalised, count, number, span, time, words } from "../core/format.js";
import { now } from "../core/moment.js";
import { changing, redraw } from "../core/redraw.js";
import { read } from "../core/resource.js";
import { badge, empty, heading, jobLink, loaded, muted, queueLink } from "../parts/basics.js";
import { notify, notifyOfError } from "../parts/dialog.js";
import { filterBox, select, tabs } from "../parts/forms.js";
import { jobActions, submitButton, UNFINISHED } from "../parts/job-actions.js";
import { column, table } from "../parts/table.js";

const STATES = ["running", "queued", "pending", "succeeded", "failed", "cancelled", "rejected"];
const BOXES = { queue: "Queue", namespace: "Namespace", user: "User", job_set: "Job set", label: "Label=value" };
const GROUPS = ["queue", "namespace", "user", "job_set", "state", "priority_class"];
const PAGE = 50;
const MOST_SELECTED = 10_000;
const selection = { ids: new Set(), filters: "" };

export function jobsPage() {
  const { state, group = "" } = address.query;
  const filters = Object.fromEntries(["search", ...Object.keys(BOXES)].map((key) => [key, address.query[key]]));
  const all = { ...filters, state };
  // An action must never reach a job that the filters no longer show.
  if (selection.filters !== JSON.stringify(all))
    Object.assign(selection, { ids: new Set(), filters: JSON.stringify(all) });
  const grouping = select([["", "No groups"], ...GROUPS.map((by) => [by, `By ${words(by)}`])], group, {
    "aria-label": "Group",
    onchange: (event) => go(here({ group: event.target.value, cursor: null })),
  });
  return [
    heading("Jobs", null, submitButton()),
    h(
      "div.filters",
      { role: "search" },
      filterBox("search", "Search by name or id", { type: "search" }),
      Object.entries(BOXES).map(([key, label]) => filterBox(key, label)),
      grouping,
    ),
    h("section.card", h("header", stateTabs(filters)), group ? groups(all, group) : list(all)),
    selection.ids.size > 0 && !group && bulkBar(all),
  ];
}

function stateTabs(filters) {
  const { total, groups = [] } = read("counts", "jobs/groups", { ...filters, by: "state" }).data ?? {};
  const counted = (jobs) => total !== undefined && h("span.count", number(jobs ?? 0));
  const tab = (state) => [state, capitalised(state), counted(groups.find((each) => each.value === state)?.jobs)];
  return tabs("State", "state", [["", "All", counted(total)], ...STATES.map(tab)], undefined, { cursor: null });
}

function nothing(filters) {
  if (Object.values(filters).some(Boolean))
    return empty("No job matches", h("a", { href: to(["jobs"]) }, "Clear the filters"));
  return empty("No jobs yet", "Submit one with the button above, or with ", h("code", "fairlog submit job.yaml"), ".");
}

function list(filters) {
  const { sort = "-submitted_at", cursor } = address.query;
  const sortable = (key, title, cell, kind) => {
    const sorted = { [key]: "ascending", [`-${key}`]: "descending" }[sort];
    const isDown = sorted ? sorted === "ascending" : kind !== undefined;
    return {
      ...column(h("a", { href: here({ sort: isDown ? `-${key}` : key, cursor: null }) }, title), cell, kind),
      sorted,
    };
  };
  return loaded(read("jobs", "jobs", { ...filters, sort, cursor, limit: PAGE }), ({ jobs, next }) => {
    if (!jobs.length) return nothing({ ...filters, cursor });
    const columns = [
      column(tick("Select all on this page", jobs), (job) => tick(`Select ${job.name || job.job_id}`, [job]), "tick"),
      sortable("name", "Name", (job) => h("span.name", jobLink(job.job_id, job.name))),
      sortable("state", "State", (job) => badge(job.state)),
      sortable("queue", "Queue", (job) => queueLink(job.queue)),
      sortable("user", "User", (job) => job.user),
      sortable(jobs.some((job) => job.gpu) ? "gpu" : "cpu", "Asks for", (job) => amounts(job.resources), "nowrap"),
      sortable("priority", "Priority", (job) => job.priority, "number"),
      sortable(
        "submitted_at",
        "Submitted",
        (job) =>
          h("span", { title: `${time(job.submitted_at)} UTC` }, `${span(now() - Date.parse(job.submitted_at))} ago`),
        "number",
      ),
      column("Why", (job) => muted(job.why), "why"),
    ];
    const pages = [
      cursor && h("a.button", { href: here({ cursor: null }) }, "First page"),
      next && h("a.button", { href: here({ cursor: next }) }, "Next page"),
    ];
    return [table(columns, jobs, (job) => job.job_id), (cursor || next) && h("footer.row", pages)];
  });
}

function tick(label, jobs) {
  const ids = jobs
    .filter((job) => UNFINISHED.includes(job.state) || selection.ids.has(job.job_id))
    .map((job) => job.job_id);
  const onchange = changing(({ target }) => ids.forEach((id) => selection.ids[target.checked ? "add" : "delete"](id)));
  const checked = ids.length > 0 && ids.every((id) => selection.ids.has(id));
  return h("input", { type: "checkbox", "aria-label": label, disabled: !ids.length, checked, onchange });
}

function bulkBar(filters) {
  const clear = changing(() => selection.ids.clear());
  const selectMatching = async () => {
    const state = filters.state?.split(",") ?? UNFINISHED;
    const asked = selection.filters;
    const { jobs, next } = await call("jobs", {
      query: { ...filters, state, cycle: address.query.cycle, limit: MOST_SELECTED },
    });
    if (asked === selection.filters) selection.ids = new Set(jobs.map((job) => job.job_id));
    if (next) notify(`More match. The newest ${number(MOST_SELECTED)} are selected.`);
    redraw();
  };
  return h(
    "div.bulk.row",
    { key: "bulk", role: "toolbar", "aria-label": "Selected jobs" },
    h("b", `${count(selection.ids.size, "job")} selected`),
    h("button", { onclick: () => selectMatching().catch(notifyOfError) }, "Select all that match"),
    jobActions([...selection.ids], clear),
    h("button", { onclick: clear }, "Clear"),
  );
}

function groups(filters, by) {
  const opened = (row, more) => here({ [by]: row.value, group: null, ...more });
  const canOpen = (row) => row.value && by !== "priority_class";
  const linked = (row, text, more) => (canOpen(row) ? h("a", { href: opened(row, more) }, text) : text);
  return loaded(read(`groups ${by}`, "jobs/groups", { ...filters, by, limit: 200 }), ({ groups, total }) => {
    if (!groups.length) return nothing(filters);
    const part = (row, state) =>
      h("i", { "data-state": state, style: { width: `${(100 * row[state]) / groups[0].jobs}%` } });
    const columns = [
      column(capitalised(words(by)), (row) => linked(row, row.value || muted("none"))),
      column("Jobs", (row) => number(row.jobs), "number"),
      column(
        "By state",
        (row) =>
          h(
            "div.stacked",
            STATES.map((state) => part(row, state)),
          ),
        "why",
      ),
      ...STATES.map((state) =>
        column(
          capitalised(state),
          (row) => (row[state] ? linked(row, number(row[state]), { state }) : muted("0")),
          "number",
        ),
      ),
    ];
    const rest = total - groups.reduce((sum, row) => sum + row.jobs, 0);
    return [
      table(columns, groups, (row) => row.value),
      rest > 0 && h("footer.row", muted(`${count(rest, "job")} in smaller groups.`)),
    ];
  });
}
