// The public API, called with the session's cookie.

/** Who is signed in: `tenant`, `role` and `csrf_token`. Empty when nobody is. */
export const session = {};

export const canWrite = () => session.role === "write";

export class Problem extends Error {
  constructor(status, body) {
    super(body?.detail ?? `The server answered with status ${status}.`);
    Object.assign(this, { status, code: body?.code });
  }
}

/** Empty values are left out. */
export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Relative, so that the client also works under a proxy's prefix. */
export const url = (path, query) => `.${withQuery(path, query)}`;

/** A template tag that keeps each value within one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function request(method, path, { query, body, headers, signal } = {}) {
  headers = { ...headers };
  if (session.csrf_token) headers["X-CSRF-Token"] = session.csrf_token;
  if (body) headers["Content-Type"] = "application/json";
  const options = { method, headers, signal, body: body && JSON.stringify(body) };
  const answer = await fetch(url(path, query), options).catch((error) => {
    if (signal?.aborted) throw error;
    throw new Problem(0, { detail: "The server cannot be reached. Check your connection." });
  });
  if (answer.ok) return answer.status === 204 ? null : answer.json();
  if (answer.status === 401 && session.role) dispatchEvent(new Event("session-ended"));
  throw new Problem(answer.status, await answer.json().catch(() => null));
}

export const get = (path, query, signal) => request("GET", path, { query, signal });
export const post = (path, body) => request("POST", path, { body });

/** Call `refresh` every few seconds while the tab is seen, until it returns false or `signal` ends. */
export async function keepFresh(refresh, seconds, signal) {
  for (let wait = seconds; ; ) {
    await new Promise((resolve) => setTimeout(resolve, wait * 1000));
    if (signal.aborted) return;
    if (document.hidden) continue;
    try {
      if ((await refresh()) === false) return;
      wait = seconds;
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Problem)) throw error;
      wait = Math.min(2 * wait, 30);
    }
  }
}
