import { path, request } from "../api.js";
import { h } from "../dom.js";
import { number, size, span } from "../format.js";
import { badge, dialog, field, table, toast } from "../ui.js";
import { actions, quietly, rowButton, twoLines } from "./parts.js";

const state = (tenant) => {
  if (tenant.erasing) return badge("Being erased", "bad");
  return tenant.suspended ? badge("Suspended", "warn") : badge("Active", "good");
};
const used = ({ quota }) => twoLines(span(quota.used_seconds), quota.limit_seconds != null && `of ${span(quota.limit_seconds)}`);
const stored = ({ storage }) => twoLines(size(storage.used_bytes + storage.reserved_bytes), storage.limit_bytes != null && `of ${size(storage.limit_bytes)}`);

function readPrices(text) {
  const pairs = text.split("\n").filter((line) => line.trim()).map((line) => line.split("=").map((part) => part.trim()));
  const prices = Object.fromEntries(pairs);
  if (pairs.some((pair) => pair.length !== 2) || Object.keys(prices).length < pairs.length) {
    throw new Error("Write each model once, on a line of its own, as in small = 0.006.");
  }
  return prices;
}

async function editLimits({ name, max_stored_bytes: limit, model_prices: prices }, onChange) {
  const work = (form) => request("PATCH", path`/v1/operator/tenants/${name}`, { body: {
    max_stored_bytes: form.get("storage") ? Math.round(form.get("storage") * 1e9) : null,
    model_prices: readPrices(form.get("prices")),
  } });
  const listed = Object.entries(prices ?? {}).map((pair) => pair.join(" = ")).join("\n");
  const saved = await dialog(`Storage and prices of ${name}`, [
    field("Storage quota in GB", h("input", { name: "storage", type: "number", min: 0, step: "any", value: limit == null ? "" : limit / 1e9 }), "Leave it empty for no limit."),
    field("Prices a minute, by model", h("textarea", { name: "prices", rows: 3, placeholder: "small = 0.006", value: listed }), "One on each line. They replace the profiles’ prices, and any other model is refused."),
  ], { confirm: "Save", work });
  if (!saved) return;
  toast(`${name} is saved.`);
  await onChange();
}

export function tenantTable(tenants, onChange) {
  if (!tenants.length) return quietly("There are no tenants yet. Make one with “earmark tenant create NAME”.");
  async function toggle({ name, suspended }) {
    const work = () => request("PATCH", path`/v1/operator/tenants/${name}`, { body: { suspended: !suspended } });
    const warning = h("p", null, "Its running jobs finish, its other jobs wait, and new uploads are refused. It can still read its transcripts.");
    if (suspended) await work();
    else if (!(await dialog(`Suspend ${name}?`, warning, { confirm: "Suspend", danger: true, work }))) return;
    toast(`${name} is ${suspended ? "active again" : "suspended"}.`);
    await onChange();
  }
  return table("Tenants", [
    ["Tenant", (tenant) => tenant.name, "wraps"],
    ["State", state],
    ["Waiting", (tenant) => number(tenant.queued), "number wide"],
    ["Transcribing", (tenant) => number(tenant.running), "number wide"],
    ["Audio this month", used, "number wide"],
    ["Stored", stored, "number wide"],
    actions((tenant) => !tenant.erasing && [
      // The id changes with what the dialog shows, so that a refresh replaces the button's handler.
      rowButton("Edit", tenant.name, JSON.stringify([tenant.name, tenant.max_stored_bytes, tenant.model_prices]), () => editLimits(tenant, onChange)),
      " ",
      rowButton(tenant.suspended ? "Resume" : "Suspend", tenant.name, tenant.name, () => toggle(tenant)),
    ]),
  ], tenants);
}
