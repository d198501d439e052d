// The token, which this browser keeps so that a shared address opens in a new tab.
import { redraw } from "./redraw.js";

const KEY = "fairlog.token";
export const session = { token: localStorage.getItem(KEY), notice: "" };

export function signIn(token) {
  // A header can hold nothing else, and fetch would report that as a lost connection.
  if (!/^[!-~]+$/.test(token)) return signOut("That is not a token. A token begins with fl_ and has no spaces.");
  localStorage.setItem(KEY, token);
  Object.assign(session, { token, notice: "" });
  redraw();
}

export function signOut(notice = "") {
  localStorage.removeItem(KEY);
  Object.assign(session, { token: null, notice });
  redraw();
}

addEventListener("storage", () => {
  session.token = localStorage.getItem(KEY);
  redraw();
});
