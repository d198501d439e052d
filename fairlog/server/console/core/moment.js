// The moment that every page shows, and what may be done in it.
import { address, glide, go, here } from "./address.js";
import { call } from "./api.js";
import { read, readOnce } from "./resource.js";
import { stream } from "./stream.js";

export const isPast = () => Boolean(address.query.cycle);
export const readHistory = () => read("history", "history", {}, { version: stream.version });

/** 0 in an empty log. The stream knows it first. */
export const lastCycle = () => Math.max(stream.cycle, readHistory().data?.last?.cycle ?? 0);
export const shownCycle = () => Number(address.query.cycle) || lastCycle();

/** In milliseconds. Simulated time stops with its last cycle. */
export function now() {
  const { moment, simulated } = readHistory().data ?? {};
  return moment && (isPast() || simulated) ? Date.parse(moment.time) : Date.now();
}

export const slideTo = (cycle) => (isPast() ? glide : go)(here({ cycle }));

export function step(cycles) {
  if (lastCycle()) slideTo(Math.min(lastCycle(), Math.max(1, shownCycle() + cycles)));
}

export async function travelTo(time) {
  const { moment } = await call("history", { query: { at: time } });
  go(here({ cycle: moment?.cycle }));
}

/** Why nothing can be changed from here, or null if it can. */
export function whyReadOnly(roles = ["submit", "admin"]) {
  const role = readOnce("me").data?.role;
  if (isPast()) return "The past cannot be changed. Return to the present first.";
  if (readHistory().data?.simulated) return "A simulated log cannot be changed.";
  return roles.includes(role) ? null : `This needs a token with the role ${roles.join(" or ")}.`;
}
