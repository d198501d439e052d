// Any SELECT over history, beside the schema.
import { address, go, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { changing } from "../core/redraw.js";
import { read, readOnce } from "../core/resource.js";
import { card, empty, heading, loaded, muted } from "../parts/basics.js";
import { editor, submitted } from "../parts/forms.js";
import { RESULT_ROWS, resultCard } from "../parts/result.js";

const FIRST_QUERY = "SELECT queue, state, count(*) AS jobs\nFROM jobs\nGROUP BY ALL\nORDER BY jobs DESC";
let runs = 0;

export function sqlPage() {
  const { query } = address.query;
  const onsubmit = changing(
    submitted((values) => {
      runs += 1;
      go(here({ query: values.query, all: null }));
    }),
  );
  const form = h(
    "form.card.padded.stack",
    { onsubmit },
    editor("query", query ?? FIRST_QUERY, { rows: 8, required: true, "aria-label": "Query" }),
    h("div.row", h("button.primary", "Run"), muted(h("kbd", "Ctrl"), " ", h("kbd", "Enter"))),
  );
  return [
    heading("SQL", "One SELECT in DuckDB's SQL. Every view is as it was at the slider's cycle."),
    h(
      "div.columns",
      h(
        "div.stack",
        form,
        query ? result({ query }) : empty("Nothing has been run", "Run the query above, or open a view in the schema."),
      ),
      card(
        "Schema",
        loaded(readOnce("sql/schema"), ({ views }) => views.map(view)),
      ),
    ),
  ];
}

function result(body) {
  const table = read(`query ${runs}`, "sql", { limit: RESULT_ROWS }, { body, version: 0 });
  return loaded(table, (data) => resultCard(data, { path: "sql", body, name: "query" }));
}

const view = ({ name, description, columns }) =>
  h(
    "details.view",
    h("summary", h("code", name)),
    h("p.muted", description),
    h("a", { href: here({ query: `SELECT *\nFROM ${name}\nLIMIT 100` }) }, "Show 100 rows"),
    columns.map((each) =>
      h(
        "div",
        h("div.row.spread", h("code", each.name), muted(each.type.toLowerCase())),
        h("p.muted", each.description),
      ),
    ),
  );
