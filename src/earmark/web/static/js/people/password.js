// Setting one's own password.

import { request } from "../api.js";
import { ask } from "../view/dialog.js";
import { input } from "../view/forms.js";
import { html } from "../view/html.js";
import { toast } from "../view/toast.js";

/** @import { User } from "../api.js" */

const LEAST_CHARACTERS = 12;
const NEW = { type: "password", required: true, autocomplete: "new-password" };
const CURRENT = { type: "password", name: "current", autocomplete: "current-password" };

/** @type {(user: User, title: string, lead: unknown, cancel?: string) => Promise<unknown>} */
function askForPassword(user, title, lead, cancel) {
  /** @param {FormData} form */
  async function work(form) {
    const [password, again, current] = ["password", "again", "current"].map((name) =>
      form.get(name),
    );
    if (password !== again) throw new Error("The two passwords differ. Type them again.");
    const body = { password, current: current || undefined };
    await request("PUT", "/v1/session/password", { body });
    user.has_password = true;
    toast("Your password is saved.");
  }
  // The hidden address tells a password manager whose password this is.
  const content = html`
    <input hidden autocomplete="username" value=${user.email} />
    ${lead}
    ${input("New password", { ...NEW, name: "password", minlength: LEAST_CHARACTERS }, `At least ${LEAST_CHARACTERS} characters. Saving it signs you out everywhere else.`)}
    ${input("Type it again", { ...NEW, name: "again" })}`;
  return ask(title, content, { confirm: "Save the password", cancel, work });
}

/** After a link, which works only once. @param {User} user */
export function offerPassword(user) {
  if (user.sso) return;
  const lead = html`
    <p>Your link worked only this once. Set a password to sign in as <strong>${user.email}</strong> next time.</p>`;
  askForPassword(user, "Set a password", lead, "Not now");
}

/** @param {User} user */
export const changePassword = (user) =>
  askForPassword(
    user,
    user.has_password ? "Change your password" : "Set a password",
    user.has_password &&
      input(
        "Current password",
        CURRENT,
        "Leave it empty if you signed in with a link in the last hour.",
      ),
  );
