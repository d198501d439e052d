// Keyboard shortcuts.
import { go, here, to } from "../core/address.js";
import { h } from "../core/dom.js";
import { step } from "../core/moment.js";
import { session } from "../core/session.js";
import { PAGES } from "../pages/index.js";
import { facts } from "../parts/basics.js";
import { openDialog } from "../parts/dialog.js";
import { togglePanel } from "./cycle-panel.js";
import { switchTheme } from "./theme.js";

const SHORTCUTS = new Map([
  ...PAGES.map(({ title, path }, index) => [String(index + 1), [title, () => go(to([path]))]]),
  ["/", ["Search, or edit the query", () => document.querySelector("main [type=search], main textarea")?.focus()]],
  ["[", ["One cycle back", () => step(-1)]],
  ["]", ["One cycle on", () => step(1)]],
  ["n", ["Return to the present", () => go(here({ cycle: null }))]],
  ["d", ["Decisions and what-if", togglePanel]],
  ["t", ["Light or dark", switchTheme]],
  ["?", ["This list", showShortcuts]],
]);

export function showShortcuts() {
  openDialog("Keyboard shortcuts", facts([...SHORTCUTS].map(([key, [meaning]]) => [h("kbd", key), meaning])));
}

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("dialog, textarea, select, input:not([type=range], [type=checkbox])");
    const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (isTyping || isChord || !session.token || !SHORTCUTS.has(event.key)) return;
    event.preventDefault();
    SHORTCUTS.get(event.key)[1]();
  });
}
