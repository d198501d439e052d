// The ready-made questions, each as a chart and a table.
import { address, go, to } from "../core/address.js";
import { h } from "../core/dom.js";
import { capitalised, words } from "../core/format.js";
import { changing } from "../core/redraw.js";
import { read, readOnce } from "../core/resource.js";
import { empty, heading, loaded } from "../parts/basics.js";
import { field, input, submitted } from "../parts/forms.js";
import { RESULT_ROWS, resultCard } from "../parts/result.js";
import { auditChart } from "./audit-charts.js";

const EXAMPLES = { since: "7d ago", until: "2026-04-01", at: "2h ago", rows: "100", rates: "A100=2.5,T4=0.4" };
let runs = 0;

export function auditsPage(name) {
  const catalogue = readOnce("audits");
  const audit = catalogue.data?.audits.find((each) => each.name === name);
  if (audit) return auditPage(audit, catalogue.data.parameters);
  const link = (each) =>
    h("a.card.audit", { href: to(["audits", each.name]) }, h("b", each.question), h("code", each.name));
  return [
    heading("Audits", "Questions that the log can answer, as of any cycle."),
    loaded(catalogue, ({ audits }) => [
      name && empty(`There is no audit named ${name}`),
      h("div.audits", audits.map(link)),
    ]),
  ];
}

function auditPage({ name, question, note, parameters }, meanings) {
  const query = Object.fromEntries(parameters.map((key) => [key, address.query[key]]));
  const path = `audits/${name}`;
  const result = read(path, path, { ...query, limit: RESULT_ROWS }, { version: runs });
  const box = (key) =>
    field(
      capitalised(words(key)),
      input(key, { value: query[key], placeholder: key in EXAMPLES && `e.g. ${EXAMPLES[key]}`, title: meanings[key] }),
    );
  const onsubmit = changing(
    submitted((values) => {
      runs += 1;
      go(to(["audits", name], values));
    }),
  );
  return [
    heading(
      question,
      note,
      result.data && h("a.button", { href: to(["sql"], { query: result.data.sql }) }, "Open as SQL"),
    ),
    h("form.filters", { onsubmit }, parameters.map(box), h("button.primary", "Run")),
    loaded(result, (table) => [auditChart(name, table), resultCard(table, { path, query, name })]),
  ];
}
