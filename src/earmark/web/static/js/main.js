// Finds out who is signed in, and shows the pages or the way to sign in.

import { h, render } from "preact";
import { canWrite, get, Problem, post, request, session } from "./api.js";
import { watchServer } from "./connection.js";
import { offerPassword } from "./people/password.js";
import { Shell } from "./people/shell.js";
import { refusalIn, resumeAfterSso, startSso } from "./people/sso.js";
import { announce, watchSession } from "./people/tabs.js";
import { isLeaving, leave, show } from "./router.js";
import { SignIn, Unavailable } from "./signin.js";
import { ask } from "./view/dialog.js";
import { keepFocusIn } from "./view/focus.js";
import { html } from "./view/html.js";
import { toast } from "./view/toast.js";
import { handOver, mayLeave, unsaved, unsavedKind } from "./view/unsaved.js";

/** @import { Session } from "./api.js" */

// After "#", so that the link's secret reaches no log of a server or a proxy.
const LINK = /^#link=([\w-]+)$/;
const SSO = /^#sso=([\w.-]+)$/;

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
let isClosing = false;

/** @param {Session} started @param {string} [remark] */
async function enter(started, remark) {
  Object.assign(session, started);
  announce(started.csrf_token);
  let section = "";
  function draw(shown = section) {
    section = shown;
    render(h(Shell, { section, signOut }), app);
  }
  draw();
  watchSession();
  addEventListener("session-refreshed", () => draw());
  if (remark) toast(remark, "warn");
  const main = /** @type {HTMLElement} */ (app.querySelector("main"));
  keepFocusIn(main);
  window.onhashchange = async (event) => (await isLeaving(event)) && show(main, draw);
  await show(main, draw);
}

// A new load, so that nothing of one person is in memory when the next signs in.
function startAfresh(reason = "") {
  sessionStorage.reason = reason;
  location.reload();
}

// The address may hold a search or a call's id, which is not for the next person.
const forgetAddress = () => history.replaceState(null, "", location.pathname);

async function signOut() {
  if (!(await mayLeave())) return;
  await request("DELETE", "/v1/session");
  isClosing = true;
  announce(null);
  leave();
  forgetAddress();
  startAfresh();
}

/** @param {string} title @param {() => void} restart */
async function close(title, restart) {
  if (isClosing) return;
  isClosing = true;
  const [typed, kind] = [unsaved(), unsavedKind()];
  leave();
  if (typed.length) {
    window.onhashchange = null;
    await handOver(title, typed, kind);
  }
  restart();
}

/** Whoever opens a used link again may well be signed in by it. @param {string} link */
async function redeem(link) {
  history.replaceState(null, "", "#/calls");
  /** @type {Session | Problem} */
  const started = await post("/v1/session", { link }).catch((error) => error);
  if (started instanceof Problem) {
    if (started.status && started.status < 429) {
      const remark = "That link no longer works, but you are still signed in.";
      return resume(started.message, (found) => enterByLink(found, remark));
    }
    // The link is not used up, so it is tried again.
    history.replaceState(null, "", `#link=${link}`);
    return render(h(Unavailable, { problem: started, retry: start, signOut }), app);
  }
  await enterByLink(started);
  if (started.user) offerPassword(started.user);
}

/** A key's link is for a new tenant, whose first step is to upload. @param {Session} started @param {string} [remark] */
function enterByLink(started, remark) {
  Object.assign(session, started);
  if (canWrite() && !started.user) history.replaceState(null, "", "#/upload");
  return enter(started, remark);
}

/** Go on with the cookie's session, if there is one. @param {string} [reason] */
async function resume(reason, onFound = (/** @type {Session} */ found) => enter(found, reason)) {
  /** @type {Session | Problem} */
  const found = await get("/v1/session").catch((error) => error);
  if (!(found instanceof Problem)) return onFound(found);
  // Any other refusal leaves the session open, so it must not look like being signed out.
  const page =
    found.status === 401
      ? h(SignIn, { onSession: enter, reason })
      : h(Unavailable, { problem: found, retry: () => resume(reason, onFound), signOut });
  render(page, app);
}

/** Any site can link here, so it must not move someone to another tenant unnoticed. @param {string} tenant */
async function followSsoLink(tenant) {
  /** @type {Session | null} */
  const current = await get("/v1/session").catch(() => null);
  if (!current || current.tenant === tenant) return startSso(tenant);
  const here = current.tenant ?? "Operations";
  const question = html`<p>You are signed in to ${here}. This link signs you in to ${tenant} instead.</p>`;
  const answers = { confirm: `Go to ${tenant}`, cancel: `Stay in ${here}`, work: () => true };
  return (await ask("Change company?", question, answers)) ? startSso(tenant) : enter(current);
}

function start() {
  const { reason } = sessionStorage;
  delete sessionStorage.reason;
  const [link, tenant] = [LINK, SSO].map((pattern) => location.hash.match(pattern)?.[1]);
  const refusal = refusalIn(location.hash);
  if (tenant || refusal) forgetAddress();
  if (link) return redeem(link);
  if (tenant) return followSsoLink(tenant);
  resumeAfterSso();
  return resume(refusal ?? reason);
}

// A link that is pasted into an open tab changes only the "#", which loads nothing.
addEventListener("hashchange", (event) => {
  if (!LINK.test(location.hash) && !SSO.test(location.hash)) return;
  event.stopImmediatePropagation();
  startAfresh();
});
addEventListener("session-ended", () =>
  close("Your session has ended", () => startAfresh("Your session has ended. Sign in again.")),
);
addEventListener("session-replaced", () =>
  close("There was a new sign-in in another tab", () => {
    forgetAddress();
    startAfresh("There was a new sign-in in another tab. This tab now uses it too.");
  }),
);
// A page that Back restores from the browser's memory may be from an earlier sign-in.
addEventListener("pageshow", (event) => event.persisted && startAfresh());
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
watchServer();
start();
