// The public API, called with the session's cookie.

import { checkServer, NO_SERVER } from "./connection.js";

/** @typedef {Record<string, string[]>} Limit */
/**
 * @typedef {object} User
 * @property {string} id
 * @property {string | null} email
 * @property {string | null} name
 * @property {"viewer" | "editor" | "administrator"} role
 * @property {Limit | null} limit
 * @property {"invited" | "active" | "disabled"} status
 * @property {boolean} has_password
 * @property {boolean} sso
 * @property {number} version
 * @property {string | null} last_sign_in_at
 */
/**
 * @typedef {object} Session
 * @property {string | null} tenant Null for the operator.
 * @property {"read" | "edit" | "write" | "operator"} role
 * @property {string | null} key
 * @property {User | null} user
 * @property {Limit | null} limit
 * @property {boolean} administers
 * @property {string} csrf_token
 */
/** @typedef {ReturnType<typeof JSON.parse>} Reply Its shape is stated where it is read. */

/** Who is signed in. Empty when nobody is. @type {Partial<Session>} */
export const session = {};

/** Whether the caller may upload, correct and edit calls. */
export const canWrite = () => session.role === "edit" || session.role === "write";
/** Whether the caller may erase calls, and redact many at once. */
export const canErase = () => session.role === "write";
export const canWriteRules = () => canWrite() && !session.limit;
/** Whether the caller manages users, keys and settings, and reads the access log. */
export const administers = () => session.administers === true;

export class Problem extends Error {
  /** @param {number} status @param {{ detail?: string, code?: string } | null} [body] */
  constructor(status, body) {
    super(body?.detail ?? `The server answered with status ${status}.`);
    this.status = status;
    this.code = body?.code;
  }
}

/** Empty values are left out, and a list repeats its name. @type {(path: string, query?: object) => string} */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Relative, so that the client also works under a proxy's prefix. @type {typeof withQuery} */
export const url = (path, query) => `.${withQuery(path, query)}`;

/**
 * A template tag that keeps each value within one segment of a path.
 * @type {(parts: TemplateStringsArray, ...values: unknown[]) => string}
 */
export const path = (parts, ...values) =>
  String.raw(parts, ...values.map((value) => encodeURIComponent(String(value))));

/**
 * With the token, the server refuses a request whose cookie is from a later sign-in in another tab.
 * @returns {Record<string, string>}
 */
export const sessionHeaders = () =>
  session.csrf_token ? { "X-CSRF-Token": session.csrf_token } : {};

/**
 * @param {string} method
 * @param {string} path
 * @param {{ query?: object, body?: unknown, headers?: Record<string, string>, signal?: AbortSignal }} [options]
 * @returns {Promise<Reply>}
 */
export async function request(method, path, { query, body, headers, signal } = {}) {
  const isJson = Boolean(body) && !(body instanceof FormData);
  /** @param {unknown} error */
  const lost = (error) => Promise.reject(signal?.aborted ? error : unreachable());
  const answer = await fetch(url(path, query), {
    method,
    headers: {
      ...headers,
      ...sessionHeaders(),
      ...(isJson && { "Content-Type": "application/json" }),
    },
    signal,
    body: isJson ? JSON.stringify(body) : /** @type {FormData | undefined} */ (body),
  }).catch(lost);
  if (!answer.ok) throw await problemOf(answer);
  return answer.status === 204 ? null : answer.json().catch(lost);
}

export function unreachable() {
  checkServer();
  return new Problem(0, { detail: NO_SERVER });
}

/** @param {Response} answer */
export async function problemOf(answer) {
  const body = await answer.json().catch(() => null);
  if (session.role && answer.status === 401) dispatchEvent(new Event("session-ended"));
  const isStale = ["other_session", "csrf_token_required"].includes(body?.code);
  if (session.role && isStale) dispatchEvent(new Event("session-replaced"));
  // A proxy answers for a server that is down, and not with one of our codes.
  return answer.status >= 500 && !body?.code ? unreachable() : new Problem(answer.status, body);
}

/** With it, a request whose answer was lost is not carried out twice. */
export const idempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @type {(path: string, query?: object, signal?: AbortSignal) => Promise<Reply>} */
export const get = (path, query, signal) => request("GET", path, { query, signal });
/** @type {(path: string, body?: unknown) => Promise<Reply>} */
export const post = (path, body) => request("POST", path, { body });

/**
 * Call `refresh` every few seconds while the tab is seen, until it returns false or `signal` ends.
 * @type {(refresh: () => unknown, seconds: number, signal: AbortSignal) => Promise<void>}
 */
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
