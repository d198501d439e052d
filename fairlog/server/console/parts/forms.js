// Form controls.
import { address, go, here } from "../core/address.js";
import { h } from "../core/dom.js";

export const field = (label, control) => h("label.field", h("span", label), control);
export const input = (name, more) => h("input", { name, autocomplete: "off", spellcheck: "false", ...more });

export const submitted = (handle) => (event) => {
  event.preventDefault();
  handle(Object.fromEntries(new FormData(event.currentTarget)), event.currentTarget);
};

/** `choices` are pairs of a value and its words. */
export const select = (choices, chosen, attributes) =>
  h(
    "select",
    attributes,
    choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** Links that set one value of the address. */
export function tabs(label, key, choices, chosen = address.query[key] ?? "", also = {}) {
  const tab = ([value, ...text]) =>
    h("a", { key: value, href: here({ ...also, [key]: value }), "aria-current": value === chosen && "true" }, text);
  return h("nav.tabs", { "aria-label": label }, choices.map(tab));
}

/** A box whose text goes into the address when it is entered or left. */
export function filterBox(key, label, more = {}) {
  const onchange = (event) => go(here({ [key]: event.target.value.trim(), cursor: null }));
  return input(key, { key, value: address.query[key], placeholder: label, "aria-label": label, onchange, ...more });
}

/** A text area that Ctrl+Enter submits. */
export function editor(name, text, more) {
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form.requestSubmit();
  };
  return h("textarea", { name, spellcheck: "false", onkeydown, ...more }, text);
}

/** Stays in the order of tabbing when it cannot be used, and says why. */
export const action = (selector, text, whyNot, onclick) =>
  h(
    selector,
    { type: "button", title: whyNot, "aria-disabled": whyNot && "true", onclick: whyNot ? null : onclick },
    text,
  );
