// The settings of single sign-on: the identity provider, and the access that its groups give.

import { h } from "preact";
import { get, request, session, url } from "../api.js";
import { leave, reload } from "../router.js";
import { ask, dialogForm, openDialog } from "../view/dialog.js";
import { button, input, rowButton, select, useFields } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { badge, remark, section, words } from "../view/parts.js";
import { useSetting } from "../view/setting.js";
import { toast } from "../view/toast.js";
import { useUnsaved } from "../view/unsaved.js";
import { LimitField, limitText, readLimit } from "./limit.js";
import { ROLES, ROLES_EXPLAINED } from "./names.js";
import { SubmitForm } from "./submit.js";

/** @import { Limit, Problem, User } from "../api.js" */
/** @import { Content } from "../view/parts.js" */
/** @typedef {{ group: string, role: User["role"], limit: Limit | null }} Grant */
/**
 * @typedef {{ issuer: string, client_id: string, has_secret: boolean, scopes: string[],
 *   groups_claim: string, groups: Grant[], redirect_uri: string, version: number }} Provider
 */

const EXACT = { required: true, autocapitalize: "off", autocomplete: "off", spellcheck: false };
const LABELS = {
  redirect_uri: "Redirect address",
  issuer: "Issuer",
  client_id: "Client id",
  client_secret: "Client secret",
  scopes: "Scopes",
  groups_claim: "Groups claim",
  groups: "Groups",
};

/** @param {string} address */
const absolute = (address) => new URL(address, location.href).href;

/** Version 0 stands for none. @type {(signal?: AbortSignal) => Promise<Provider>} */
const load = (signal) =>
  get("/v1/sso", {}, signal).catch((/** @type {Problem} */ error) => {
    if (error.status !== 404) throw error;
    return {
      issuer: "",
      client_id: "",
      has_secret: false,
      scopes: ["openid", "profile", "email"],
      groups_claim: "groups",
      groups: [],
      redirect_uri: absolute(url(`/v1/sso/callback/${session.tenant}`)),
      version: 0,
    };
  });

/** @param {Grant} grant */
const accessText = ({ role, limit }) => `${ROLES[role]} · ${limitText(limit)}`;

/** @param {import("../types.js").Visit} visit */
export default async ({ signal }) => mount(h(ProviderForm, { first: await load(signal) }), signal);

/** @param {{ first: Provider }} props */
function ProviderForm({ first }) {
  const { base, values, changed, set, bind, save, conflict } = useSetting(first, {
    load,
    toFields: ({ redirect_uri, issuer, client_id, scopes, groups_claim, groups }) => ({
      redirect_uri,
      issuer,
      client_id,
      client_secret: "",
      scopes: scopes.join(" "),
      groups_claim,
      groups,
    }),
    labels: LABELS,
    wording: {
      groups: (groups) => groups.map((each) => `${each.group} (${accessText(each)})`).join(", "),
    },
  });
  useUnsaved(changed.map((name) => LABELS[name]).join(", ") || null, "change");

  async function work() {
    const scopes = values.scopes.split(/\s+/).filter(Boolean);
    const body = { ...values, scopes, client_secret: values.client_secret || undefined };
    await save((version) => request("PUT", "/v1/sso", { body: { ...body, version } }));
    toast("Single sign-on is saved.");
  }

  const isOn = base.version > 0;
  /** @type {(name: keyof typeof LABELS, hint?: string, attributes?: object) => Content} */
  const field = (name, hint, attributes) =>
    input(LABELS[name], { ...EXACT, ...bind(name), ...attributes }, hint);
  const secret = { type: "password", required: false, autocomplete: "new-password" };
  const link = { readonly: true, value: absolute(`#sso=${session.tenant}`) };
  const fields = html`
    ${conflict}
    ${isOn && copyable(input("Sign-in link", link, "Give it to your people. It leads straight to the provider."), link.value, "the sign-in link")}
    ${copyable(field("redirect_uri", "Register it at the provider, for a web application."), values.redirect_uri, "the redirect address")}
    ${field("issuer", "The provider's address, such as https://id.example.com.", { type: "url" })}
    <div class="columns">
      ${field("client_id")}
      ${field("client_secret", base.has_secret ? "Leave it empty to keep the saved one." : "Leave it empty for a public client.", secret)}
    </div>
    <div class="columns">
      ${field("scopes", "Some providers send groups only for the scope “groups”.")}
      ${field("groups_claim", "The claim that lists a person's groups.")}
    </div>
    ${groupList(values.groups, (groups) => set("groups", groups))}`;
  const other = isOn && button("Turn off", turnOff, { class: "danger" });
  return section(
    "Single sign-on",
    "People sign in at your company's identity provider, by OpenID Connect.",
    isOn ? badge("On", "good") : badge("Off"),
    html`<div class="padded">${h(SubmitForm, { action: "Save", isMain: true, work, fields, other })}</div>`,
  );
}

/** Browsers keep the clipboard from pages that came over plain HTTP. @type {(field: Content, text: string, what: string) => Content} */
function copyable(field, text, what) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return html`
    <div class="copyable">${field}${isSecureContext && button("Copy", copy, { "aria-label": `Copy ${what}` })}</div>`;
}

/** @type {(groups: Grant[], onChange: (groups: Grant[]) => void) => Content} */
function groupList(groups, onChange) {
  /** @param {number} at The place of the group, or the one after the last to add one. */
  async function edit(at) {
    const grant = await askForGrant(groups[at], groups.toSpliced(at, 1));
    if (grant) onChange(groups.toSpliced(at, 1, grant));
  }
  /** @type {(grant: Grant, at: number) => Content} */
  const row = (grant, at) => html`
    <li class="mapping" key=${grant.group}>
      <div>${words(grant.group)}${remark(words(accessText(grant)))}</div>
      <div class="row">
        ${rowButton("Edit", grant.group, () => edit(at))}
        ${rowButton("Remove", grant.group, () => onChange(groups.toSpliced(at, 1)), "danger")}
      </div>
    </li>`;
  return html`
    <fieldset class="field">
      <legend>Groups</legend>
      ${remark("Only their members can sign in. Someone in several gets the one with the highest role, and then the first listed.")}
      <ul class="plain">${groups.map(row)}</ul>
      <div>${button("Add a group", () => edit(groups.length), { class: "small" })}</div>
    </fieldset>`;
}

/** @type {(grant: Grant | undefined, others: Grant[]) => Promise<Grant | undefined>} */
const askForGrant = (grant, others) =>
  openDialog(grant ? "Edit the group" : "Add a group", function Group({ close }) {
    const { values, bind } = useFields({
      group: grant?.group ?? "",
      role: grant?.role ?? "viewer",
    });
    const content = [
      input(
        "Group",
        { ...EXACT, ...bind("group") },
        "Its name or id, exactly as the provider sends it.",
      ),
      select("Role", bind("role"), Object.entries(ROLES), ROLES_EXPLAINED),
      h(LimitField, { limit: grant?.limit }),
    ];
    /** @param {FormData} form */
    function work(form) {
      const group = values.group.trim();
      if (others.some((each) => each.group === group))
        throw new Error("That group is listed already.");
      return { group, role: values.role, limit: readLimit(form) };
    }
    return dialogForm(close, content, { confirm: "Done", work });
  });

async function turnOff() {
  const warning = html`
    <p>These settings are deleted, and everyone who signed in through the provider is signed out.</p>`;
  const work = () => request("DELETE", "/v1/sso").then(() => true);
  if (
    await ask("Turn off single sign-on?", warning, { confirm: "Turn it off", danger: true, work })
  ) {
    toast("Single sign-on is off.");
    leave();
    reload();
  }
}
