import { path, request } from "../api.js";
import { h } from "../dom.js";
import { number, span } from "../format.js";
import { badge, dialog, table, toast } from "../ui.js";
import { actions, quietly, rowButton, twoLines } from "./parts.js";

const state = (tenant) => {
  if (tenant.erasing) return badge("Being erased", "bad");
  return tenant.suspended ? badge("Suspended", "warn") : badge("Active", "good");
};
const used = ({ quota }) => twoLines(span(quota.used_seconds), quota.limit_seconds != null && `of ${span(quota.limit_seconds)}`);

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
    actions((tenant) => !tenant.erasing && rowButton(tenant.suspended ? "Resume" : "Suspend", tenant.name, tenant.name, () => toggle(tenant))),
  ], tenants);
}
