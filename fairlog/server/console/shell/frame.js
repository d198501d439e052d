// What surrounds every page: the menu, the slider, warnings and the cycle's panel.
import { address, to } from "../core/address.js";
import { h } from "../core/dom.js";
import { isPast, readHistory } from "../core/moment.js";
import { readOnce } from "../core/resource.js";
import { signOut } from "../core/session.js";
import { stream } from "../core/stream.js";
import { PAGES } from "../pages/index.js";
import { empty, heading, icon, muted } from "../parts/basics.js";
import { cyclePanel } from "./cycle-panel.js";
import { showShortcuts } from "./keys.js";
import { slider } from "./slider.js";
import { switchTheme } from "./theme.js";

export function frame() {
  const [path = "", ...rest] = address.path;
  const page = PAGES.find((each) => each.path === path);
  const content = page?.draw(...rest) ?? [
    heading("No such page"),
    empty("Nothing is at this address", "Choose a page from the menu."),
  ];
  return h(
    "div.frame",
    { class: isPast() ? "past" : null },
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the page"),
    menu(page),
    h("div.top", { key: "top" }, slider(), warning()),
    h("main", { key: address.path.join("/"), tabindex: -1 }, content),
    address.query.panel && cyclePanel(),
  );
}

function menu(current) {
  const me = readOnce("me").data;
  const link = (page) =>
    h("a", { href: to([page.path]), "aria-current": page === current && "page" }, icon(page.icon), page.title);
  return h(
    "div.menu",
    h("a.brand", { href: to([]) }, h("img", { src: "icon.svg", alt: "" }), "fairlog"),
    h("nav", { "aria-label": "Pages" }, PAGES.map(link)),
    h(
      "footer",
      h("button", { onclick: switchTheme }, "Light or dark"),
      h("button", { onclick: showShortcuts }, "Shortcuts"),
      h("button", { onclick: () => signOut() }, "Sign out"),
      me && h("p.me", h("b", me.name), muted(me.role)),
    ),
  );
}

function warning() {
  const { scheduler, simulated } = readHistory().data ?? {};
  const say = (...text) => h("p.warning", { role: "alert" }, text);
  if (stream.isCutOff) return say("Cut off from the server. What you see may be out of date. Trying again…");
  if (scheduler === false && !simulated)
    return say("No scheduler is running, so requests wait unread. ", h("code", "fairlog up"), " starts one.");
  return null;
}
