// The navigation around every page, and who is signed in.

import { useRef } from "preact/hooks";
import { canWrite, session } from "../api.js";
import { openDialog } from "../view/dialog.js";
import { button } from "../view/forms.js";
import { html } from "../view/html.js";
import { facts, icon, words } from "../view/parts.js";
import { limitText } from "./limit.js";
import { nameOf, ROLES } from "./names.js";
import { changePassword } from "./password.js";

/** @import { User } from "../api.js" */

export const brand = () =>
  html`<div class="brand"><img src="static/icon.svg" alt="" width="28" height="28" />earmark</div>`;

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

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
}

/** @param {User} user */
async function showAccount(user) {
  const wantsPassword = await openDialog(
    "Your account",
    ({ close }) => html`
      ${facts([
        ["Name", user.name && words(user.name)],
        ["Email", user.email],
        ["Company", session.tenant],
        ["Role", ROLES[user.role]],
        ["Sees", words(limitText(user.limit))],
      ])}
      <div class="row answers">
        ${!user.sso && html`<button onClick=${() => close(true)}>${user.has_password ? "Change the password" : "Set a password"}</button>`}
        <button class="primary" onClick=${() => close()}>Close</button>
      </div>`,
  );
  if (wantsPassword) await changePassword(user);
}

/** The router fills `main`. @param {{ section: string, signOut: () => unknown }} props */
export function Shell({ section, signOut }) {
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const { tenant, user, limit } = session;
  /** @param {string[]} entry */
  const link = ([name, text, picture]) => html`
    <a key=${name} href="#/${name}" aria-current=${name === section ? "page" : null}>${icon(picture)}${text}</a>`;
  /** @type {(title: string, picture: string, work: () => unknown) => unknown} */
  const tool = (title, picture, work) =>
    button(icon(picture), work, { class: "quiet", title, "aria-label": title });
  const person =
    user &&
    html`
      <button class="quiet person" title="Your account" onClick=${() => showAccount(session.user ?? user)}>
        ${words(nameOf(user))}
      </button>`;
  return html`
    <div class="shell">
      <header class="side">
        <button class="skip" onClick=${() => main.current?.focus()}>Skip to the content</button>
        ${brand()}
        <nav aria-label="Main">${sections().map(link)}</nav>
        ${limit && html`<p class="limit small">You see only calls with ${words(limitText(limit))}.</p>`}
        <div class="who">
          ${person}
          <span>${tenant ?? "Operator"}</span>
          ${tool("Switch between light and dark", "theme", switchTheme)}
          ${tool("Sign out", "leave", signOut)}
        </div>
      </header>
      <main class="stack" tabindex="-1" ref=${main} />
    </div>`;
}
