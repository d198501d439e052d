// Calls to the HTTP API. Its address is relative, so the console also works under a proxy's prefix.
import { queryString } from "./address.js";
import { session, signOut } from "./session.js";

export class CutOff extends Error {
  message = "The server cannot be reached.";
}

export async function request(path, { query = {}, body, signal, headers } = {}) {
  const { token } = session;
  const response = await fetch(`api/v1/${path}${queryString(query)}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => Promise.reject(new CutOff()));
  if (response.ok) return response;
  if (response.status === 401 && token === session.token) signOut("That token is not known here, or has been revoked.");
  // Only a proxy with nothing behind it fails in anything but JSON.
  const { error } = await response.json().catch(() => Promise.reject(new CutOff()));
  throw new Error(error);
}

export const call = async (path, options) => (await request(path, options)).json();

/** For a write that answers with one status. */
export async function change(path, body = {}) {
  const { status, reason } = await call(path, { body });
  if (["rejected", "invalid"].includes(status)) throw new Error(reason);
  return status;
}

export async function download(path, options, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(path, options)).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
