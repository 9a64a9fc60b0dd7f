// The tenant's users: inviting them, changing their access, and disabling them.

import { h } from "preact";
import { get, path, post, request, session } from "../api.js";
import { moment } from "../format.js";
import { href } from "../router.js";
import { ask, dialogForm, openDialog } from "../view/dialog.js";
import { useFilters } from "../view/filters.js";
import { button, input, rowButton, select } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { usePage } from "../view/paging.js";
import {
  actionColumn,
  badge,
  quietly,
  records,
  remark,
  section,
  twoLines,
  words,
} from "../view/parts.js";
import { linkAddress, showSecret } from "../view/secret.js";
import { useSetting } from "../view/setting.js";
import { toast } from "../view/toast.js";
import { fromRows, LimitField, limitFields, limitText, readLimit, toRows } from "./limit.js";
import { ACCESS_LOG, nameOf, ROLES, ROLES_EXPLAINED } from "./names.js";
import { refreshSession } from "./tabs.js";

/** @import { User } from "../api.js" */
/** @import { Visit } from "../types.js" */
/** @import { Column } from "../view/parts.js" */
/** @typedef {{ link: string, expires_at: string }} Invitation */

/** @type {Record<User["status"], [text: string, tone: string]>} */
const STATUSES = {
  invited: ["Invited", "warn"],
  active: ["Active", "good"],
  disabled: ["Disabled", ""],
};
const NAME = { name: "name", maxlength: 200, dir: "auto", autocomplete: "off" };
const EMAIL = { name: "email", inputmode: "email", autocapitalize: "off", autocomplete: "off" };

/** @param {User} user */
const isMe = (user) => user.id === session.user?.id;
/** @type {(user: User, body: object) => Promise<User>} */
const change = (user, body) => request("PATCH", path`/v1/users/${user.id}`, { body });

/** @type {Column<User>[]} */
const COLUMNS = [
  [
    "Person",
    (user) =>
      twoLines(
        [words(nameOf(user)), " ", isMe(user) && badge("You", "busy")],
        user.name && user.email,
      ),
    "wraps",
  ],
  ["Access", (user) => twoLines(ROLES[user.role], words(limitText(user.limit))), "wraps"],
  ["Status", (user) => twoLines(badge(...STATUSES[user.status]), user.sso && "Single sign-on")],
  [
    "Last sign-in",
    ({ id, last_sign_in_at }) =>
      last_sign_in_at
        ? html`<a href=${href(ACCESS_LOG, { actor: id })} title="See their entries in the access log">${moment(last_sign_in_at)}</a>`
        : "Never",
  ],
  actionColumn((user) => {
    const [name, isDisabled] = [user.email ?? nameOf(user), user.status === "disabled"];
    return [
      !user.sso && rowButton("Edit", name, () => edit(user)),
      !user.sso && !isDisabled && rowButton("New link", `for ${name}`, () => newLink(user)),
      isDisabled
        ? rowButton("Enable", name, () => enable(user))
        : !isMe(user) && rowButton("Disable", name, () => disable(user), "danger"),
    ];
  }),
];

/** @param {Visit} visit */
export default async ({ query, signal }) => mount(h(Users, { query }), signal);

/** @param {{ query: Visit["query"] }} props */
function Users({ query }) {
  const { place } = useFilters("/settings/users", [], query);
  const page = usePage("/v1/users", { place });
  return section(
    "Users",
    "Each person signs in as themselves. With single sign-on, their group decides their access.",
    button("Invite someone", invite, { class: "primary" }),
    page.show((users) => records("Users", users, COLUMNS), quietly("Nobody has been invited yet.")),
  );
}

/** @type {(user: User, invitation: Invitation) => Promise<unknown>} */
const showLink = (user, { link, expires_at }) =>
  showSecret(
    "Send them this link",
    "Link",
    linkAddress(link),
    html`It signs in as <strong>${words(nameOf(user))}</strong>, once, until ${moment(expires_at)}. earmark sends no email, so pass it on yourself.`,
  );

async function invite() {
  const content = [
    input("Email", { ...EMAIL, required: true }),
    input("Name", NAME),
    select("Role", { name: "role" }, Object.entries(ROLES), ROLES_EXPLAINED),
    h(LimitField, { limit: null }),
  ];
  /** @type {(form: FormData) => Promise<Invitation & { user: User }>} */
  const work = (form) => post("/v1/users", { ...Object.fromEntries(form), limit: readLimit(form) });
  const made = await ask("Invite someone", content, { confirm: "Invite", work });
  if (made) await showLink(made.user, made);
}

/** @param {User} user */
async function newLink(user) {
  await showLink(user, await post(path`/v1/users/${user.id}/links`));
}

/** @param {User} user */
const toFields = ({ name, role, limit }) => ({ name: name ?? "", role, limit: toRows(limit) });

/** @param {User} user */
const edit = (user) =>
  openDialog(`Edit ${nameOf(user)}`, function Edit({ close }) {
    const { values, set, bind, save, conflict } = useSetting(user, {
      load: () => get(path`/v1/users/${user.id}`),
      toFields,
      labels: { name: "Name", role: "Role", limit: "Sees" },
      wording: { role: (role) => ROLES[role], limit: (rows) => limitText(fromRows(rows)) },
    });
    const access = isMe(user)
      ? remark("Only another administrator can change your access.")
      : [
          select("Role", bind("role"), Object.entries(ROLES), ROLES_EXPLAINED),
          limitFields(values.limit, (rows) => set("limit", rows)),
        ];
    async function work() {
      await save((version) => change(user, { ...values, limit: fromRows(values.limit), version }));
      if (isMe(user)) refreshSession();
      toast("The change is saved, and applies at once.");
    }
    const content = [conflict, input("Name", { ...NAME, ...bind("name") }), access];
    return dialogForm(close, content, { confirm: "Save", work });
  });

/** @param {User} user */
function disable(user) {
  const content = html`
    <p>
      <strong>${words(nameOf(user))}</strong>
      ${" is signed out at once, and cannot sign in until enabled again. Their name stays on what they did."}
    </p>`;
  const work = () => change(user, { disabled: true }).then(() => toast("The user is disabled."));
  return ask("Disable this user?", content, { confirm: "Disable", danger: true, work });
}

/** With the version, since it gives back the access that the row shows. @param {User} user */
async function enable(user) {
  await change(user, { disabled: false, version: user.version });
  toast("The user can sign in again.");
}
