// All tabs share one cookie, so a sign-in or a sign-out in one of them affects the others.
//
// The server refuses a request with an earlier sign-in's token. Audio and downloads cannot send the
// token, so a tab is also told at once, and asks whenever the user returns to it.

import { get, session } from "../api.js";

// Named by the path, since several installations may share one origin behind a proxy.
const channel = new BroadcastChannel(`session ${location.pathname}`);

/** Tell the other tabs which session the cookie now has, if any. @param {string | null} token */
export const announce = (token) => channel.postMessage(token);

/** A name, a role or a limit may have changed. A refusal that matters is raised as an event. */
export async function refreshSession() {
  Object.assign(session, await get("/v1/session").catch(() => null));
  dispatchEvent(new Event("session-refreshed"));
}

export function watchSession() {
  channel.onmessage = ({ data: token }) => {
    if (token === session.csrf_token) return;
    dispatchEvent(new Event(token ? "session-replaced" : "session-ended"));
  };
  addEventListener("focus", refreshSession);
}
