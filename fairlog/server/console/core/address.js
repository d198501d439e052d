// The view lives in the address, as `#/jobs?queue=lab&cycle=12`, so that it can be shared.
import { redraw } from "./redraw.js";
import { signIn } from "./session.js";

const KEPT_BETWEEN_PAGES = ["cycle", "panel", "whatif"];
const SETTLE_MS = 150;
export const address = { path: [], query: {} };
let settling;

export function queryString(values) {
  const given = Object.entries(values).flatMap(([key, value]) => [value].flat().map((each) => [key, each]));
  const text = String(new URLSearchParams(given.filter(([, value]) => value != null && value !== "")));
  return text && `?${text}`;
}

/** The address of another page at the same moment. */
export function to(path, query = {}) {
  const kept = Object.fromEntries(KEPT_BETWEEN_PAGES.map((key) => [key, address.query[key]]));
  return `#/${path.map(encodeURIComponent).join("/")}${queryString({ ...kept, ...query })}`;
}

/** The address of this page with some values changed. */
export const here = (changes) => to(address.path, { ...address.query, ...changes });

export function go(hash) {
  history.pushState(null, "", hash);
  read();
}

/** For a run of small moves, which make one entry in the browser's history. Browsers limit how often that may change. */
export function glide(hash) {
  show(hash);
  settling = setTimeout(() => history.replaceState(null, "", hash), SETTLE_MS);
}

export function followAddress() {
  addEventListener("hashchange", read);
  read();
}

function read() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) {
    signIn(token);
    history.replaceState(null, "", "#/");
  }
  show(location.hash);
}

function show(hash) {
  clearTimeout(settling);
  const [, path, query] = hash.match(/^#?([^?]*)(.*)$/);
  address.path = path.split("/").filter(Boolean).map(decoded);
  address.query = Object.fromEntries(new URLSearchParams(query));
  redraw();
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
