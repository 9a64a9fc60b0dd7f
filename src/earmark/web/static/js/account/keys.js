import { h } from "preact";
import { administers, get, path, post, request, session } from "../api.js";
import { moment } from "../format.js";
import { LimitField, limitText, readLimit } from "../people/limit.js";
import { useData } from "../view/data.js";
import { ask } from "../view/dialog.js";
import { button, input, rowButton, select } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import {
  actionColumn,
  badge,
  notice,
  quietly,
  records,
  section,
  trouble,
  twoLines,
  words,
} from "../view/parts.js";
import { showSecret } from "../view/secret.js";
import { toast } from "../view/toast.js";

/**
 * @typedef {object} Key
 * @property {string} id
 * @property {string} label
 * @property {string} role
 * @property {string} hint
 * @property {import("../api.js").Limit | null} limit
 * @property {string | null} created_by
 * @property {string} created_at
 */

/** @type {Record<string, string>} */
const ROLES = { write: "Full access", edit: "Upload and edit", read: "Read-only" };
const ROLE_HINT =
  "A read-only key can listen, read and search. Only full access can erase calls and change settings.";

/** The names of those who made keys, by their ids. @type {Map<string, string>} */
const makers = new Map();

/** @param {Key} key */
const nameOf = (key) => key.label || "Unnamed key";

/** @type {import("../view/parts.js").Column<Key>[]} */
const COLUMNS = [
  [
    "Name",
    (key) =>
      twoLines(
        [words(nameOf(key)), " ", key.id === session.key && badge("In use here", "busy")],
        html`<code>${key.hint}…</code>`,
      ),
    "wraps",
  ],
  ["Access", (key) => twoLines(ROLES[key.role], words(limitText(key.limit))), "wraps"],
  [
    "Created",
    ({ created_at, created_by: maker }) =>
      twoLines(moment(created_at), maker && ["By ", words(makers.get(maker) ?? maker)]),
    "wraps",
  ],
];

/** @type {(signal: AbortSignal) => Promise<Key[]>} */
async function load(signal) {
  /** @type {{ items: Key[] }} */
  const { items } = await get("/v1/keys", {}, signal);
  for (const key of items) makers.set(key.id, nameOf(key));
  for (const { created_by: id } of administers() ? items : []) {
    if (!id?.startsWith("usr_") || makers.has(id)) continue;
    const user = await get(path`/v1/users/${id}`, {}, signal);
    makers.set(id, user.name || user.email || id);
  }
  return items;
}

/** @param {import("../types.js").Visit} visit */
export default async ({ signal }) => mount(h(Keys, { first: await load(signal) }), signal);

/** @param {{ first: Key[] }} props */
function Keys({ first }) {
  const { data: keys = first, error } = useData("keys", load, { first });
  const actions = actionColumn((/** @type {Key} */ key) =>
    rowButton("Revoke", nameOf(key), () => revoke(key), "danger"),
  );
  return section(
    "Keys",
    "A key lets a program in. Give each program its own.",
    administers() && button("New key", create, { class: "primary" }),
    trouble(error),
    keys.length
      ? records("Keys", keys, administers() ? [...COLUMNS, actions] : COLUMNS)
      : quietly("There are no keys."),
  );
}

async function create() {
  const fields = [
    input(
      "Name",
      { name: "label", required: true, maxlength: 200, dir: "auto" },
      "Who or what it is for.",
    ),
    select("Access", { name: "role" }, Object.entries(ROLES), ROLE_HINT),
    h(LimitField, { limit: null }),
  ];
  /** @param {FormData} form */
  const work = (form) =>
    post("/v1/keys", { label: form.get("label"), role: form.get("role"), limit: readLimit(form) });
  const made = await ask("New key", fields, { confirm: "Create key", work });
  const advice = "Copy it now, and keep it as you would a password.";
  if (made) await showSecret("Your new key", "Key", made.api_key, advice);
}

/** @param {Key} key */
function revoke(key) {
  const warning = [
    html`<p>Whoever uses <strong>${words(nameOf(key))}</strong> is shut out at once. This cannot be undone.</p>`,
    key.id === session.key &&
      notice("warn", "You signed in with this key. You will need another way to get back in."),
  ];
  const work = () =>
    request("DELETE", path`/v1/keys/${key.id}`).then(() => toast("The key is revoked."));
  return ask("Revoke this key?", warning, { confirm: "Revoke key", danger: true, work });
}
