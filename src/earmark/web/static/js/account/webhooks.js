import { canWrite, get, path, post, request } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { href, reload } from "../router.js";
import { dialog, empty, field, table, toast } from "../ui.js";
import { deliveryLog, EVENTS } from "./deliveries.js";
import { actions, checkbox, rowButton, section, showSecret } from "./parts.js";

export default async function webhooks({ query, signal }) {
  if (query.log) return deliveryLog(await get(path`/v1/webhooks/${query.log}`, {}, signal), signal);
  const { items } = await get("/v1/webhooks", {}, signal);
  const buttons = (hook) => [
    h("a", { class: "button small", href: href("/settings/webhooks", { log: hook.id }), "aria-label": `Deliveries to ${hook.url}` }, "Deliveries"),
    canWrite() && rowButton("Delete", hook.url, () => remove(hook), "danger"),
  ];
  const columns = [
    ["Address", (hook) => hook.url, "wraps"],
    ["Told when a recording is", (hook) => hook.event_types.map((type) => EVENTS[type]).join(", "), "wide"],
    ["Added", (hook) => moment(hook.created_at), "wide"],
    actions(buttons),
  ];
  return section("Webhooks", "earmark tells your own systems when a recording is finished.",
    canWrite() && h("button", { class: "primary", onclick: create }, "Add webhook"),
    items.length
      ? table("Webhooks", columns, items)
      : empty("pulse", "No webhooks yet", "With one, your software hears of each new transcript without having to ask."));
}

async function create() {
  let made;
  async function work(form) {
    if (!form.has("event")) throw new Error("Choose at least one event.");
    made = await post("/v1/webhooks", { url: form.get("url"), event_types: form.getAll("event") });
  }
  await dialog("Add a webhook", [
    field("Address", h("input", { name: "url", type: "url", required: true, maxlength: 2000, placeholder: "https://" })),
    h("fieldset", { class: "choices" },
      h("legend", null, "Tell it when a recording is"),
      Object.entries(EVENTS).map(([type, text]) => checkbox("event", type, type.startsWith("job."), text))),
  ], { confirm: "Add", work });
  if (!made) return;
  await showSecret("The webhook is added", "Signing secret", made.secret, "With this secret, your software can check that a message came from earmark.");
  reload();
}

async function remove(hook) {
  const warning = h("p", null, h("strong", null, hook.url), " will get no more messages, and its log is deleted too.");
  const work = () => request("DELETE", path`/v1/webhooks/${hook.id}`);
  if (!(await dialog("Delete this webhook?", warning, { confirm: "Delete webhook", danger: true, work }))) return;
  toast("The webhook is deleted.");
  reload();
}
