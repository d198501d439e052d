// Follows the server's stream of cycles. EventSource cannot send a token, so this reads it with fetch.
import { request } from "./api.js";
import { redraw } from "./redraw.js";
import { session } from "./session.js";

const RETRY_MS = 1_500;
const SILENCE_MS = 45_000; // the server speaks at least every 15 s

/** `version` grows whenever the server speaks, so that in a quiet cluster ages still grow and a dead scheduler is noticed. */
export const stream = { version: 0, cycle: 0, isCutOff: false };
let current = null;

/** A hidden tab lets go, since a browser has only six connections to a server for all its tabs. */
export function followCycles() {
  const token = document.hidden ? null : session.token;
  if (current?.token === token) return;
  current?.stop.abort();
  current = { token, stop: new AbortController() };
  if (token) follow(current.stop.signal);
}

async function follow(signal) {
  while (!signal.aborted) {
    await listen(signal).catch(() => {});
    if (signal.aborted) return;
    stream.isCutOff = true;
    redraw();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function listen(signal) {
  const response = await request("events", { query: { cycles_only: true }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ;) {
    const watchdog = setTimeout(() => reader.cancel(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const messages = (unread + value).split("\n\n");
    unread = messages.pop();
    const latest = messages.findLast((message) => message.startsWith("event: cycle"));
    if (latest) Object.assign(stream, { cycle: JSON.parse(latest.split("data: ")[1]).cycle, isCutOff: false });
    stream.version += 1;
    redraw();
  }
}
