// The dialog in which the operator sets a tenant's limits, quotas, prices and retention.

import { h } from "preact";
import { get, path, request } from "../api.js";
import { count } from "../format.js";
import { ask, dialogForm, openDialog } from "../view/dialog.js";
import { input, lines, textArea } from "../view/forms.js";
import { html } from "../view/html.js";
import { remark } from "../view/parts.js";
import { useSetting } from "../view/setting.js";
import { toast } from "../view/toast.js";

/** @import { Tenant } from "./tenants.js" */
/** @typedef {keyof typeof LABELS} Name */

const LABELS = {
  max_running: "Jobs running at once",
  max_queued: "Jobs waiting",
  requests_per_minute: "Requests a minute",
  weight: "Weight",
  monthly_minutes: "Minutes of audio a month",
  max_stored_bytes: "Storage quota in GB",
  model_prices: "Prices a minute, by model",
  audio_days: "Days to keep audio",
  text_days: "Days to keep calls",
};
const NAMES = /** @type {Name[]} */ (Object.keys(LABELS));
const GIGABYTE = 1e9;
const RETAINED = /** @type {const} */ ([
  ["audio_days", "Audio"],
  ["text_days", "Calls and their transcripts"],
]);

/** @type {(tenant: Tenant, name: Name) => string} */
function written(tenant, name) {
  const value = tenant[name];
  if (value === null) return "";
  if (typeof value === "number")
    return String(name === "max_stored_bytes" ? value / GIGABYTE : value);
  return Object.entries(value)
    .map((pair) => pair.join(" = "))
    .join("\n");
}

/** @type {(text: string, name: Name) => unknown} */
function read(text, name) {
  if (name === "model_prices") return readPrices(text);
  if (text === "") return null;
  return name === "max_stored_bytes" ? Math.round(Number(text) * GIGABYTE) : Number(text);
}

/** @param {string} text */
function readPrices(text) {
  const pairs = lines(text).map((line) => line.split("=").map((part) => part.trim()));
  const prices = Object.fromEntries(pairs);
  if (pairs.some((pair) => pair.length !== 2) || Object.keys(prices).length < pairs.length) {
    throw new Error("Write each model once, on a line of its own, as in small = 0.006.");
  }
  return prices;
}

/** @param {Tenant} tenant */
const toFields = (tenant) =>
  /** @type {Record<Name, string>} */ (
    Object.fromEntries(NAMES.map((name) => [name, written(tenant, name)]))
  );

/**
 * Resolves to whether no retention period gets shorter, or the operator agrees that it does.
 * @type {(tenant: Tenant, values: Record<Name, string>) => Promise<boolean | undefined>}
 */
async function mayShorten(tenant, values) {
  const losses = RETAINED.filter(
    ([name]) => values[name] !== "" && Number(values[name]) < (tenant[name] ?? Infinity),
  ).map(([name, what]) => html`<li>${what} older than ${count(Number(values[name]), "day")}</li>`);
  if (!losses.length) return true;
  const warning = html`
    <div>This deletes for good, also from what ${tenant.name} has stored already:<ul>${losses}</ul></div>`;
  const answers = {
    confirm: "Shorten retention",
    cancel: "Go back",
    danger: true,
    work: () => true,
  };
  return ask("Shorten the retention?", warning, answers);
}

/** @param {Tenant} tenant */
export const editTenant = (tenant) =>
  openDialog(`Settings of ${tenant.name}`, ({ close }) => h(TenantForm, { tenant, close }));

/** @param {{ tenant: Tenant, close: () => void }} props */
function TenantForm({ tenant, close }) {
  const route = path`/v1/operator/tenants/${tenant.name}`;
  const { base, values, changed, bind, save, conflict } = useSetting(tenant, {
    load: () => get(route),
    toFields,
    labels: LABELS,
  });

  async function work() {
    if (!changed.length) return;
    const changes = Object.fromEntries(changed.map((name) => [name, read(values[name], name)]));
    if (!(await mayShorten(base, values))) throw new Error("Nothing is saved yet.");
    await save((version) => request("PATCH", route, { body: { ...changes, version } }));
    toast(`${tenant.name} is saved.`);
  }

  /** @type {(name: Name, attributes?: object, hint?: string) => import("../view/parts.js").Content} */
  const number = (name, attributes, hint) =>
    input(
      LABELS[name],
      { type: "number", min: 0, placeholder: "No limit", ...attributes, ...bind(name) },
      hint,
    );
  const fields = html`
    ${conflict}
    <h3>Limits and quotas</h3>
    <div class="columns">
      ${number("max_running")}
      ${number("max_queued")}
      ${number("monthly_minutes")}
      ${number("max_stored_bytes", { step: "any" })}
      ${number("requests_per_minute")}
      ${number("weight", { step: "any", required: true, placeholder: "1" }, "Its share while tenants compete.")}
    </div>
    ${textArea(
      LABELS.model_prices,
      { ...bind("model_prices"), rows: 2, placeholder: "small = 0.006" },
      "One on each line. They replace the profiles’ prices, and any other model is refused.",
    )}
    <h3>Retention</h3>
    <div class="columns">
      ${number("audio_days", { placeholder: "Forever" })}
      ${number("text_days", { min: 1, placeholder: "Forever" })}
    </div>
    ${remark("The days count from the end of a call’s last job. An empty field sets no limit.")}`;
  return dialogForm(close, fields, { confirm: "Save", work });
}
