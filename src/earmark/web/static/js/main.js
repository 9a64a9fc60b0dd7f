// Signs in, and puts the navigation around the pages.

import { canWrite, get, post, request, session } from "./api.js";
import { watchServer } from "./connection.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { isLeaving, leave, show } from "./router.js";
import { brand, signInPage } from "./signin.js";
import { acting, toast } from "./ui.js";
import { keepFocusIn } from "./view/focus.js";
import { handOver, mayLeave, unsaved, unsavedKind } from "./view/unsaved.js";

// After "#", so that the link's secret reaches no log of a server or a proxy.
const LINK = /^#link=([\w-]+)$/;

const app = document.getElementById("app");
const root = document.documentElement;

function sections() {
  if (!session.tenant) return [["operator", "Operations", "pulse"]];
  return [
    ...(canWrite() ? [["upload", "Upload", "upload"]] : []),
    ["calls", "Calls", "wave"],
    ["batches", "Batches", "batch"],
    ["search", "Search", "search"],
    ["reports", "Reports", "trend"],
    ["rules", "Rules", "rules"],
    ["usage", "Usage", "chart"],
    ["settings", "Settings", "settings"],
  ];
}

/** @param {object} started The session. */
function enter(started) {
  Object.assign(session, started);
  const main = h("main", { class: "stack", tabindex: -1 });
  const links = sections().map(([name, text, picture]) =>
    h("a", { href: `#/${name}` }, icon(picture), text),
  );
  /** @type {(title: string, picture: string, onclick: () => unknown) => HTMLElement} */
  const tool = (title, picture, onclick) =>
    h("button", { class: "quiet", title, "aria-label": title, onclick }, icon(picture));
  fill(
    app,
    h(
      "div",
      { class: "shell" },
      h(
        "header",
        { class: "side" },
        h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
        brand(),
        h("nav", { "aria-label": "Main" }, links),
        h(
          "div",
          { class: "who" },
          h("span", null, session.tenant ?? "Operator"),
          tool("Switch between light and dark", "theme", switchTheme),
          tool("Sign out", "leave", acting(signOut)),
        ),
      ),
      main,
    ),
  );
  /** @param {string} section */
  function mark(section) {
    for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  keepFocusIn(main);
  window.onhashchange = async (event) => (await isLeaving(event)) && show(main, mark);
  show(main, mark);
}

/** @param {string} [reason] */
function askForKey(reason) {
  leave();
  window.onhashchange = null;
  document.title = "Sign in · earmark";
  fill(app, signInPage(enter, reason)).querySelector("input").focus();
}

// A new load, so that nothing of one tenant is in memory when the next signs in.
function startAfresh(reason = "") {
  sessionStorage.reason = reason;
  location.reload();
}

async function signOut() {
  if (!(await mayLeave())) return;
  await request("DELETE", "/v1/session");
  leave();
  history.replaceState(null, "", location.pathname);
  startAfresh();
}

async function onSessionEnd() {
  const [typed, kind] = [unsaved(), unsavedKind()];
  if (typed.length) {
    leave();
    window.onhashchange = null;
    await handOver("Your session has ended", typed, kind);
  }
  startAfresh("Your session has ended. Sign in again.");
}

function switchTheme() {
  const dark =
    (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) ===
    "dark";
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

/** Whoever opens a used link again may well be signed in by it. @param {string} link */
const redeem = (link) =>
  post("/v1/session", { link }).catch(async (/** @type {Error} */ error) => {
    const current = await get("/v1/session").catch(() => Promise.reject(error));
    toast("That link no longer works, but you are still signed in.", "warn");
    return current;
  });

async function start() {
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
  const reason = sessionStorage.reason;
  delete sessionStorage.reason;
  const link = location.hash.match(LINK)?.[1];
  if (link) history.replaceState(null, "", "#/upload");
  try {
    enter(await (link ? redeem(link) : get("/v1/session")));
  } catch (error) {
    const { status, message } = /** @type {import("./api.js").Problem} */ (error);
    askForKey(link || status !== 401 ? message : reason);
  }
}

// A link that is pasted into an open tab changes only the "#", which loads nothing.
addEventListener("hashchange", (event) => {
  if (!LINK.test(location.hash)) return;
  event.stopImmediatePropagation();
  startAfresh();
});
addEventListener("session-ended", onSessionEnd, { once: true });
watchServer();
start();
