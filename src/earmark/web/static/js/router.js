// The address after "#" names the page.
//
// A page is a module of pages/ whose default export takes { id, query, signal } and resolves to one
// or more elements from `mount`. `signal` ends when the page is left.

import { get, session, unreachable, withQuery } from "./api.js";
import { isDown, onServerBack } from "./connection.js";
import { html, mount } from "./view/html.js";
import { empty, pageHead } from "./view/parts.js";
import { toast } from "./view/toast.js";
import { mayLeave, unsaved, unsavedKind } from "./view/unsaved.js";

/** @import { Visit } from "./types.js" */
/** @typedef {Record<string, string>} Query */
/** @typedef {[pattern: RegExp, module: string, section: string]} Route */

/** The section is the entry of the navigation that the page belongs to. @type {Route[]} */
const TENANT_PAGES = [
  [/^\/upload$/, "upload", "upload"],
  [/^\/calls$/, "calls", "calls"],
  [/^\/erasures$/, "erasures", "calls"],
  [/^\/erasures\/([\w-]+)$/, "erasure", "calls"],
  [/^\/jobs\/([\w-]+)$/, "job", "calls"],
  [/^\/jobs\/([\w-]+)\/transcript$/, "transcript", "calls"],
  [/^\/batches$/, "batches", "batches"],
  [/^\/batches\/([\w-]+)$/, "batch", "batches"],
  [/^\/search$/, "search", "search"],
  [/^\/ask$/, "ask", "search"],
  [/^\/reports$/, "reports", "reports"],
  [/^\/rules$/, "rules", "rules"],
  [/^\/rules\/([\w.-]+)$/, "rule", "rules"],
  [/^\/new-rule$/, "rule", "rules"],
  [/^\/usage$/, "usage", "usage"],
  [/^\/settings(?:\/([\w-]+))?$/, "settings", "settings"],
];
/** @type {Route[]} */
const OPERATOR_PAGES = [
  [/^\/operator$/, "operator", "operator"],
  [/^\/operator\/([\w.-]+)\/usage$/, "usage", "operator"],
];

// The state of a history entry that has been shown. One that a link has just added has none.
const SHOWN = "shown";

// Back would scroll the open page to the other's place, even if the user then chooses to stay.
history.scrollRestoration = "manual";

/** @type {Map<string, { default: (visit: Visit) => Promise<Element | Element[]> }>} */
const modules = new Map();
let visit = new AbortController();
let shownHash = "";
let moves = 0;
/** @type {{ accepts: (query: Query) => boolean, take: (query: Query) => void } | null} */
let inPlace = null;

/** @type {(path: string, query?: object) => string} */
export const href = (path, query) => `#${withQuery(path, query)}`;

/** Change the address without showing the page anew. @type {(path: string, query?: object) => void} */
export function remember(path, query) {
  const address = href(path, query);
  // A delayed change, such as a typed filter, must not undo a move to another page.
  if (parsed(address).path === parsed(location.hash).path) settle(address);
}

/** Show the page anew, without asking. */
export const reload = () => dispatchEvent(new Event("hashchange"));

/** Put another page in this one's place, without asking. @param {string} address */
export function moveOn(address) {
  leave();
  location.replace(address);
}

/**
 * Let the open page `take` those changes of its query that it `accepts`, and so stay as it is.
 * @type {(accepts: (query: Query) => boolean, take: (query: Query) => void) => void}
 */
export function onQuery(accepts, take) {
  inPlace = { accepts, take };
}

export function leave() {
  inPlace = null;
  visit.abort();
  for (const open of document.querySelectorAll("dialog")) open.close();
}

function settle(hash = location.hash) {
  history.replaceState(SHOWN, "", hash);
  shownHash = location.hash;
}

/** @param {string} hash */
function parsed(hash) {
  const [path, search] = hash.slice(1).split(/\?(.*)/s);
  return { path, search, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** Resolves to whether the new address is to be shown as a new page. @param {Event} event */
export async function isLeaving(event) {
  const move = ++moves;
  if (!(event instanceof HashChangeEvent)) {
    if (unsaved().length)
      toast(`The ${unsavedKind()} that you were typing can no longer be saved.`, "bad");
    return true;
  }
  if (location.hash === shownHash && unsaved().length) return false;
  const { path, query } = parsed(location.hash);
  if (path === parsed(shownHash).path && inPlace?.accepts(query)) {
    settle();
    inPlace.take(query);
    return false;
  }
  const isAgreed = await mayLeave();
  if (move !== moves) return false;
  if (isAgreed) return true;
  // The browser has changed the address already, and cannot be told not to.
  if (history.state === SHOWN) history.pushState(SHOWN, "", shownHash);
  else history.back();
  return false;
}

/** @param {HTMLElement} main @param {(section: string) => void} onSection */
export async function show(main, onSection) {
  // Such a control is on the next page too, where Enter should press it again.
  const held = document.activeElement?.getAttribute("data-keeps-focus") ?? "";
  leave();
  visit = new AbortController();
  const { signal } = visit;
  const { path, search, query } = parsed(location.hash);
  const [pages, home] = session.tenant ? [TENANT_PAGES, "/calls"] : [OPERATOR_PAGES, "/operator"];
  const route = pages.find(([each]) => each.test(path));
  // The list of calls was once at /jobs.
  if (!route)
    return location.replace(href(home) + (path === "/jobs" && search ? `?${search}` : ""));
  const [pattern, name, section] = route;
  settle();
  onSection(section);
  const loading = html`<p class="muted" role="status">Loading…</p>`;
  const slow = setTimeout(
    () => signal.aborted || main.replaceChildren(mount(loading, signal)),
    300,
  );
  const given = { id: /** @type {string} */ (path.match(pattern)?.[1]), query, signal };
  const content = await load(name)
    .then((page) => page?.default(given))
    .catch((error) => (signal.aborted ? [] : failure(error, signal)));
  clearTimeout(slow);
  if (signal.aborted) return;
  main.replaceChildren(...[content ?? []].flat());
  scrollTo(0, 0);
  const heading = main.querySelector("h1");
  document.title = `${heading?.textContent} · earmark`;
  /** @type {HTMLElement | null} */
  const first = main.querySelector(`[autofocus], [data-keeps-focus="${held}"]`) ?? heading;
  first?.focus({ preventScroll: true });
}

/** A browser never fetches a module again once that has failed, so the server is asked first. @param {string} name */
async function load(name) {
  if (!modules.has(name)) {
    if (isDown()) throw unreachable();
    await get("/healthz");
    const page = await import(`./pages/${name}.js`).catch((error) => {
      throw Object.assign(error instanceof TypeError ? unreachable() : error, {
        needsReload: true,
      });
    });
    modules.set(name, page);
  }
  return modules.get(name);
}

/** @param {Error & { needsReload?: boolean, status?: number }} error @param {AbortSignal} signal */
function failure(error, signal) {
  const retry = error.needsReload ? () => location.reload() : reload;
  onServerBack(retry, signal);
  if (error.status === undefined && error.name !== "AbortError") reportError(error);
  const refusal = { 403: "Not allowed", 404: "Not found" }[error.status ?? 0];
  const action = refusal
    ? html`<a class="button" href="#/">Go to the start</a>`
    : html`<button onClick=${retry}>Try again</button>`;
  const content = html`
    ${pageHead(refusal ?? "Something went wrong")}
    <div class="card">${empty("alert", "This page cannot be shown", error.message, action)}</div>`;
  return mount(content, signal);
}
