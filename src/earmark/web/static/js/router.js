// The address after "#" names the page.
//
// A page is a module of pages/ whose default export takes { id, query, signal } and resolves to its
// content. `signal` ends when the page is left.

import { session, withQuery } from "./api.js";
import { fill, h } from "./dom.js";
import { empty, pageHead } from "./ui.js";

// A pattern, the page's module, and the entry of the navigation that it belongs to.
const TENANT_PAGES = [
  [/^\/upload$/, "upload", "upload"],
  [/^\/jobs$/, "jobs", "jobs"],
  [/^\/jobs\/([\w-]+)$/, "job", "jobs"],
  [/^\/jobs\/([\w-]+)\/transcript$/, "transcript", "jobs"],
  [/^\/batches$/, "batches", "batches"],
  [/^\/batches\/([\w-]+)$/, "batch", "batches"],
  [/^\/search$/, "search", "search"],
  [/^\/ask$/, "ask", "search"],
  [/^\/usage$/, "usage", "usage"],
  [/^\/settings(?:\/([\w-]+))?$/, "settings", "settings"],
];
const OPERATOR_PAGES = [[/^\/operator$/, "operator", "operator"]];

let visit = new AbortController();

export const href = (path, query) => `#${withQuery(path, query)}`;

/** Change the address without showing the page anew. */
export const remember = (path, query) => history.replaceState(null, "", href(path, query));

export const reload = () => dispatchEvent(new Event("hashchange"));

export function leave() {
  visit.abort();
  document.querySelectorAll("dialog").forEach((open) => open.close());
}

export async function show(main, onSection) {
  leave();
  const { signal } = (visit = new AbortController());
  const [path, search] = location.hash.slice(1).split(/\?(.*)/s);
  const [pages, home] = session.tenant ? [TENANT_PAGES, "/jobs"] : [OPERATOR_PAGES, "/operator"];
  const [pattern, name, section] = pages.find(([each]) => each.test(path)) ?? [];
  if (!pattern) return location.replace(href(home));
  onSection(section);
  const slow = setTimeout(() => signal.aborted || fill(main, h("p", { class: "muted", role: "status" }, "Loading…")), 300);
  const given = { id: path.match(pattern)[1], query: Object.fromEntries(new URLSearchParams(search)), signal };
  const content = await import(`./pages/${name}.js`).then((page) => page.default(given)).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(main, content);
  scrollTo(0, 0);
  document.title = `${main.querySelector("h1").textContent} · earmark`;
  (main.querySelector("[autofocus]") ?? main.querySelector("h1")).focus({ preventScroll: true });
}

function failure(error) {
  if (error.status === undefined && error.name !== "AbortError") reportError(error);
  const [title, action] = error.status === 404
    ? ["Not found", h("a", { class: "button", href: "#/" }, "Go to the start")]
    : ["Something went wrong", h("button", { onclick: reload }, "Try again")];
  return [pageHead(title), h("div", { class: "card" }, empty("alert", "This page cannot be shown", error.message, action))];
}
