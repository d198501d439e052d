// What a page reads from the server. A page asks while it is drawn, and is drawn again when the answer comes.
import { address } from "./address.js";
import { call, CutOff } from "./api.js";
import { redraw } from "./redraw.js";
import { session } from "./session.js";
import { stream } from "./stream.js";

const LEAST_REST_MS = 500; // a live view also rests for as long as it took, so a slow one cannot hog the server
const RETRY_MS = 1_500;
const slots = new Map();
const used = new Set();

/**
 * Gives `{data, error, isStale, retry}`. `load(signal, previous)` is called at once when `question` changes, and after a
 * rest when only `version` does. One request is under way at a time, so dragging the slider skips what it passes.
 */
export function resource(name, question, version, load) {
  if (slots.get(name)?.token !== session.token) {
    slots.get(name)?.stop.abort();
    slots.set(name, { token: session.token, stop: new AbortController() });
  }
  used.add(name);
  const slot = slots.get(name);
  const key = JSON.stringify(question);
  if (!slot.isBusy && (slot.key !== key || (slot.version !== version && !slot.resting))) fill(slot, key, version, load);
  const isStale = slot.key !== key;
  const retry = () => {
    slot.key = undefined;
    redraw();
  };
  return { data: slot.data, error: isStale ? undefined : slot.error, isStale, retry };
}

async function fill(slot, key, version, load) {
  const [began, previous] = [performance.now(), slot.key === key ? slot.data : undefined];
  slot.isBusy = true;
  clearTimeout(slot.resting);
  let rest = RETRY_MS;
  try {
    Object.assign(slot, { data: await load(slot.stop.signal, previous), error: undefined, version });
    rest = Math.max(LEAST_REST_MS, performance.now() - began);
  } catch (error) {
    const isCutOff = error instanceof CutOff;
    Object.assign(slot, { data: isCutOff ? previous : undefined, error, version: isCutOff ? NaN : version });
  }
  const wake = () => {
    slot.resting = null;
    redraw();
  };
  Object.assign(slot, { key, isBusy: false, resting: setTimeout(wake, rest) });
  redraw();
}

/** A route's answer at the slider's cycle. At the present it follows the log, unless `version` says when to ask again. */
export function read(name, path, query = {}, { body, version } = {}) {
  const asked = { cycle: address.query.cycle, ...query };
  const current = version ?? (asked.cycle ? 0 : stream.version);
  return resource(name, [path, asked, body], current, (signal) => call(path, { query: asked, body, signal }));
}

/** An answer that no cycle changes. */
export const readOnce = (path) => read(path, path, { cycle: null }, { version: 0 });

export function dropUnused() {
  for (const [name, slot] of slots) {
    if (used.has(name)) continue;
    slot.stop.abort();
    slots.delete(name);
  }
  used.clear();
}
