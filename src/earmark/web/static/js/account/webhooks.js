import { h } from "preact";
import { administers, get, path, post, request } from "../api.js";
import { moment } from "../format.js";
import { href } from "../router.js";
import { useData } from "../view/data.js";
import { ask } from "../view/dialog.js";
import { button, checkbox, input, rowButton } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { actionColumn, empty, records, section, trouble } from "../view/parts.js";
import { showSecret } from "../view/secret.js";
import { toast } from "../view/toast.js";
import { Deliveries, EVENTS } from "./deliveries.js";

/** @typedef {{ id: string, url: string, event_types: string[], created_at: string }} Webhook */

/** @type {import("../view/parts.js").Column<Webhook>[]} */
const COLUMNS = [
  ["Address", (hook) => hook.url, "wraps"],
  [
    "Told when a recording is",
    (hook) => hook.event_types.map((type) => EVENTS[type]).join(", "),
    "wraps",
  ],
  ["Added", (hook) => moment(hook.created_at), "wraps"],
  actionColumn((hook) => [
    html`<a class="button small" href=${href("/settings/webhooks", { log: hook.id })}
      aria-label="Deliveries to ${hook.url}">Deliveries</a>`,
    administers() && rowButton("Delete", hook.url, () => remove(hook), "danger"),
  ]),
];

/** @type {(signal: AbortSignal) => Promise<Webhook[]>} */
const load = async (signal) => (await get("/v1/webhooks", {}, signal)).items;

/** @param {import("../types.js").Visit} visit */
export default async function webhooks({ query, signal }) {
  const content = query.log
    ? h(Deliveries, { hook: await get(path`/v1/webhooks/${query.log}`, {}, signal) })
    : h(Webhooks, { first: await load(signal) });
  return mount(content, signal);
}

/** @param {{ first: Webhook[] }} props */
function Webhooks({ first }) {
  const { data: hooks = first, error } = useData("webhooks", load, { first });
  const advice = "With one, your software hears of each new transcript without having to ask.";
  return section(
    "Webhooks",
    "earmark tells your own systems when a recording is finished.",
    administers() && button("Add webhook", create, { class: "primary" }),
    trouble(error),
    hooks.length ? records("Webhooks", hooks, COLUMNS) : empty("pulse", "No webhooks yet", advice),
  );
}

async function create() {
  const fields = html`
    ${input("Address", { name: "url", type: "url", required: true, maxlength: 2000, placeholder: "https://" })}
    <fieldset class="choices">
      <legend>Tell it when a recording is</legend>
      ${Object.entries(EVENTS).map(([value, text]) =>
        checkbox(text, { name: "event", value, defaultChecked: value.startsWith("job.") }),
      )}
    </fieldset>`;
  /** @param {FormData} form */
  function work(form) {
    if (!form.has("event")) throw new Error("Choose at least one event.");
    return post("/v1/webhooks", { url: form.get("url"), event_types: form.getAll("event") });
  }
  const made = await ask("Add a webhook", fields, { confirm: "Add", work });
  const advice = "With this secret, your software can check that a message came from earmark.";
  if (made) await showSecret("The webhook is added", "Signing secret", made.secret, advice);
}

/** @param {Webhook} hook */
function remove(hook) {
  const warning = html`<p><strong>${hook.url}</strong> will get no more messages, and its log is deleted too.</p>`;
  const work = () =>
    request("DELETE", path`/v1/webhooks/${hook.id}`).then(() => toast("The webhook is deleted."));
  return ask("Delete this webhook?", warning, { confirm: "Delete webhook", danger: true, work });
}
