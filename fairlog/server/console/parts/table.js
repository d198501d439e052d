// Tables.
import { h } from "../core/dom.js";

/** A column is `{title, cell(row), class, sorted}`. */
export function table(columns, rows, keyOf = () => undefined) {
  const head = (column) => h("th", { scope: "col", class: column.class, "aria-sort": column.sorted }, column.title);
  const line = (row) =>
    h(
      "tr",
      { key: keyOf(row) },
      columns.map((each) => h("td", { class: each.class }, [each.cell(row)])),
    );
  return h("div.scroll", h("table", h("thead", h("tr", columns.map(head))), h("tbody", rows.map(line))));
}

export const column = (title, cell, kind) => ({ title, cell, class: kind });
