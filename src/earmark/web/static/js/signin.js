// What is shown in place of the pages while there is no session to show them with.

import { h } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { post, request } from "./api.js";
import { brand } from "./people/shell.js";
import { rememberedTenant, startSso } from "./people/sso.js";
import { SubmitForm } from "./people/submit.js";
import { button, input } from "./view/forms.js";
import { html } from "./view/html.js";
import { notice } from "./view/parts.js";

/** @import { Problem, Session } from "./api.js" */
/** @import { Content } from "./view/parts.js" */

const RETRY_SECONDS = 5;
const EXACT = { required: true, autocapitalize: "off", autocorrect: "off" };
const EMAIL = { ...EXACT, name: "email", inputmode: "email", autocomplete: "username" };
const PASSWORD = { ...EXACT, name: "password", type: "password", autocomplete: "current-password" };
const KEY = { ...EXACT, name: "key", type: "password", autocomplete: "off", placeholder: "em_…" };
const TENANT = { ...EXACT, name: "tenant" };

/** @param {{ title: string, children?: Content }} props */
function Card({ title, children }) {
  const card = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    document.title = `${title} · earmark`;
    /** @type {HTMLElement | null | undefined} */
    const first = card.current?.querySelector("input, button");
    first?.focus();
  }, [title]);
  return html`
    <main class="sign-in">
      <div class="card stack" ref=${card}>${brand()}<h1>${title}</h1>${children}</div>
    </main>`;
}

/**
 * Each way is a form of its own, so that Enter and password managers work in each.
 * A password or a key is exchanged for a cookie, and is kept nowhere.
 * @param {{ onSession: (session: Session) => unknown, reason?: string }} props
 */
export function SignIn({ onSession, reason }) {
  const [hasFailed, setFailed] = useState(false);

  /** @param {Record<string, string>} values */
  async function withPassword({ email, password, tenant }) {
    const body = { email: email.trim(), password, tenant: tenant?.trim() || undefined };
    try {
      onSession(await post("/v1/session", body));
    } catch (error) {
      setFailed(true);
      throw error;
    }
  }

  /** @param {Record<string, string>} values */
  async function withKey({ key }) {
    const headers = { Authorization: `Bearer ${encodeURIComponent(key.trim())}` };
    onSession(await request("POST", "/v1/session", { headers }));
  }

  const forgotten = "If you forgot it, ask your administrator for a new link.";
  const several = "Your company's short name, if this address is a user in several.";
  const or = () => html`<p class="or muted small">or</p>`;
  return h(
    Card,
    { title: "Sign in" },
    reason && notice("warn", reason),
    h(SubmitForm, {
      action: "Continue with email",
      work: withPassword,
      isMain: true,
      fields: [
        input("Email", EMAIL),
        input("Password", PASSWORD, hasFailed && forgotten),
        hasFailed && input("Tenant", { ...TENANT, required: false }, several),
      ],
    }),
    or(),
    h(SubmitForm, {
      action: "Continue with single sign-on",
      work: ({ tenant }) => startSso(tenant.trim()),
      fields: input("Company", {
        ...TENANT,
        placeholder: "Its short name, such as acme",
        defaultValue: rememberedTenant(),
      }),
    }),
    or(),
    h(SubmitForm, { action: "Sign in with a key", work: withKey, fields: input("Your key", KEY) }),
  );
}

/** @param {{ problem: Problem, retry: () => unknown, signOut: () => unknown }} props */
export function Unavailable({ problem, retry, signOut }) {
  useEffect(() => {
    const timer = setTimeout(retry, RETRY_SECONDS * 1000);
    return () => clearTimeout(timer);
  }, [problem]);
  return html`
    <${Card} title="Please wait">
      ${notice("warn", problem.message)}
      <p>This has not signed you out. The page keeps trying by itself.</p>
      <div class="row">${button("Try again", retry, { class: "primary" })}${button("Sign out", signOut)}</div>
    <//>`;
}
