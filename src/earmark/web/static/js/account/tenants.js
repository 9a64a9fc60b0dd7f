// The operator's table of tenants.

import { path, post, request } from "../api.js";
import { moment, number, size, span } from "../format.js";
import { href } from "../router.js";
import { ask } from "../view/dialog.js";
import { button, input, NAME_FIELD, NAME_HINT, rowButton } from "../view/forms.js";
import { html } from "../view/html.js";
import { actionColumn, badge, quietly, records, section, twoLines } from "../view/parts.js";
import { linkAddress, showSecret } from "../view/secret.js";
import { toast } from "../view/toast.js";
import { editTenant } from "./tenant-form.js";

/**
 * @typedef {object} Tenant
 * @property {string} name
 * @property {number} version
 * @property {boolean} erasing
 * @property {boolean} suspended
 * @property {number} queued
 * @property {number} running
 * @property {number} weight
 * @property {number | null} max_running
 * @property {number | null} max_queued
 * @property {number | null} requests_per_minute
 * @property {number | null} monthly_minutes
 * @property {number | null} max_stored_bytes
 * @property {number | null} audio_days
 * @property {number | null} text_days
 * @property {Record<string, string> | null} model_prices
 * @property {{ used_seconds: number, limit_seconds: number | null }} quota
 * @property {{ used_bytes: number, reserved_bytes: number, limit_bytes: number | null }} storage
 */
/** @typedef {{ link: string, expires_at: string }} Link */

/** @param {Tenant} tenant */
const state = (tenant) => {
  if (tenant.erasing) return badge("Being erased", "bad");
  return tenant.suspended ? badge("Suspended", "warn") : badge("Active", "good");
};
/** @param {Tenant} tenant */
const used = ({ quota }) =>
  twoLines(
    span(quota.used_seconds),
    quota.limit_seconds != null && `of ${span(quota.limit_seconds)}`,
  );
/** @param {Tenant} tenant */
const stored = ({ storage }) =>
  twoLines(
    size(storage.used_bytes + storage.reserved_bytes),
    storage.limit_bytes != null && `of ${size(storage.limit_bytes)}`,
  );

/** @param {Tenant} tenant */
function toggle({ name, suspended, version }) {
  async function work() {
    const body = { suspended: !suspended, version };
    await request("PATCH", path`/v1/operator/tenants/${name}`, { body });
    toast(`${name} is ${suspended ? "active again" : "suspended"}.`);
  }
  if (suspended) return work();
  const warning = html`<p>Its running jobs finish, its other jobs wait, and new uploads are refused. It can still read its transcripts.</p>`;
  return ask(`Suspend ${name}?`, warning, { confirm: "Suspend", danger: true, work });
}

const emailField = () =>
  input(
    "Administrator’s email",
    { name: "email", type: "email", autocomplete: "off" },
    "No email is sent: you pass the link on. Without an address, the link signs in with a new key.",
  );

/** @type {(name: unknown, form: FormData) => Promise<Link>} */
const makeLink = (name, form) =>
  post(
    path`/v1/operator/tenants/${name}/links`,
    form.get("email") ? { email: form.get("email") } : {},
  );

/** @type {(name: string, made?: Link) => unknown} */
const showLink = (name, made) =>
  made &&
  showSecret(
    `A link for ${name}`,
    "Link",
    linkAddress(made.link),
    `Send it to the tenant’s administrator. It works once, until ${moment(made.expires_at)}, and opens all of their calls. Opening it in this browser would end your own session.`,
  );

/** @param {Tenant} tenant */
async function giveLink({ name }) {
  const work = (/** @type {FormData} */ form) => makeLink(name, form);
  await showLink(
    name,
    await ask(`New link for ${name}`, emailField(), { confirm: "Make link", work }),
  );
}

async function create() {
  let created = "";
  /** @param {FormData} form */
  async function work(form) {
    const name = String(form.get("name"));
    // If only the link was refused, the next press must not stop at the tenant that now exists.
    if (name !== created) await post("/v1/operator/tenants", { name, first_key: false });
    created = name;
    return makeLink(name, form).catch((error) => {
      throw new Error(`${name} is created, but has no link yet. ${error.message}`);
    });
  }
  const fields = [input("Name", NAME_FIELD, NAME_HINT), emailField()];
  const made = await ask("New tenant", fields, { confirm: "Create tenant", work });
  await showLink(created, made);
}

/** @param {Tenant} tenant */
const actions = (tenant) =>
  !tenant.erasing && [
    html`<a class="button small" href=${href(`/operator/${tenant.name}/usage`)}
      aria-label="Usage of ${tenant.name}">Usage</a>`,
    rowButton("Edit", tenant.name, () => editTenant(tenant)),
    rowButton("Link", `for ${tenant.name}`, () => giveLink(tenant)),
    rowButton(tenant.suspended ? "Resume" : "Suspend", tenant.name, () => toggle(tenant)),
  ];

/** @type {import("../view/parts.js").Column<Tenant>[]} */
const COLUMNS = [
  ["Tenant", (tenant) => [tenant.name, " ", state(tenant)], "wraps"],
  ["Waiting", (tenant) => number(tenant.queued), "number"],
  ["Transcribing", (tenant) => number(tenant.running), "number"],
  ["Audio this month", used, "number"],
  ["Stored", stored, "number"],
  actionColumn(actions),
];

/** @param {Tenant[]} tenants */
export function tenantSection(tenants) {
  const rows = tenants.map((tenant) => ({ ...tenant, id: tenant.name }));
  return section(
    "Tenants",
    null,
    button("New tenant", create, { class: "primary" }),
    rows.length ? records("Tenants", rows, COLUMNS) : quietly("There are no tenants yet."),
  );
}
