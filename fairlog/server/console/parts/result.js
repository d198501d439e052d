// The result of a query or an audit, with its downloads.
import { address, here } from "../core/address.js";
import { download } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number, time } from "../core/format.js";
import { card, empty, jobLink, muted } from "./basics.js";
import { notifyOfError } from "./dialog.js";
import { column, table } from "./table.js";

export const RESULT_ROWS = 1_000;
const FIRST_ROWS = 100;
const FORMATS = { csv: "CSV", json: "JSON", parquet: "Parquet" };
const DECIMALS = new Intl.NumberFormat("en", {
  maximumFractionDigits: 3,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});

function cell(value, { name, type }) {
  if (value === null) return muted("null");
  if (name.endsWith("job_id")) return jobLink(String(value));
  if (name === "cycle") return h("a", { href: here({ cycle: value, panel: "cycle" }) }, String(value));
  if (type.startsWith("timestamp")) return h("span.nowrap", { title: value }, time(value));
  if (typeof value === "number") return h("span", { title: value }, DECIMALS.format(value));
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** `source` is the request that gave the result: `{path, query, body, name}`. */
export function resultCard({ columns, rows, total, cycle }, { path, query, body, name }) {
  const save = (format) => () =>
    download(path, { query: { ...query, cycle: address.query.cycle, format }, body }, `${name}.${format}`).catch(
      notifyOfError,
    );
  const shown = address.query.all ? rows : rows.slice(0, FIRST_ROWS);
  const kind = ({ type }) => (/^(u?int|double|float|decimal)/.test(type) ? "number" : "value");
  const drawn = columns.map((each, index) => column(each.name, (row) => cell(row[index], each), kind(each)));
  const more = shown.length < rows.length && h("a", { href: here({ all: 1 }) }, `Show ${number(rows.length)}`);
  return card(
    "Result",
    [
      total ? table(drawn, shown) : empty("No rows", "Nothing in the log matches, up to this cycle."),
      shown.length < total &&
        h("footer.row", muted(`The first ${number(shown.length)}. A download has them all.`), more),
    ],
    muted(`${count(total, "row")} at cycle ${number(cycle)}`),
    Object.entries(FORMATS).map(([format, text]) =>
      h("button.small", { onclick: save(format), title: `Download as ${text}` }, text),
    ),
  );
}
