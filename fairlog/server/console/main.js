// The console is one function from the address and the server's answers to a page, called again when either changes.
import { followAddress } from "./core/address.js";
import { patch } from "./core/dom.js";
import { onRedraw, redraw } from "./core/redraw.js";
import { dropUnused } from "./core/resource.js";
import { session } from "./core/session.js";
import { followCycles } from "./core/stream.js";
import { frame } from "./shell/frame.js";
import { listenForKeys } from "./shell/keys.js";
import { signInPage } from "./shell/sign-in.js";

onRedraw(() => {
  followCycles();
  const before = document.querySelector("main");
  patch(document.getElementById("app"), [session.token ? frame() : signInPage()]);
  dropUnused();
  // Following a link removes it, and the keyboard would be left nowhere.
  if (before && !before.isConnected && document.activeElement === document.body) document.querySelector("main").focus();
  document.title = `${document.querySelector("h1").textContent} · fairlog`;
});
followAddress();
listenForKeys();
document.addEventListener("visibilitychange", redraw);
