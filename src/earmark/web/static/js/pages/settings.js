import keys from "../account/keys.js";
import profiles from "../account/profiles.js";
import redaction from "../account/redaction.js";
import webhooks from "../account/webhooks.js";
import { administers, Problem, session } from "../api.js";
import accessLog from "../people/log.js";
import provider from "../people/provider.js";
import users from "../people/users.js";
import { href } from "../router.js";
import { mount } from "../view/html.js";
import { pageHead, tabs } from "../view/parts.js";

/** @import { Visit } from "../types.js" */
/** @typedef {[id: string, text: string, part: (visit: Visit) => Promise<Element>, isOffered: () => boolean]} Tab */

const always = () => true;
const seesCredentials = () =>
  administers() || (session.role === "read" && !session.user && !session.limit);

/** A tab's part is written like a page. The first tab that is offered opens. @type {Tab[]} */
const TABS = [
  ["keys", "Keys", keys, seesCredentials],
  ["webhooks", "Webhooks", webhooks, seesCredentials],
  ["profiles", "Profiles", profiles, always],
  ["redaction", "Redaction", redaction, always],
  ["users", "Users", users, administers],
  ["sso", "Single sign-on", provider, administers],
  ["access-log", "Access log", accessLog, administers],
];

/** @param {Visit} visit */
export default async function settings(visit) {
  const offered = TABS.filter(([, , , isOffered]) => isOffered());
  const open = visit.id ?? offered[0][0];
  const [, , part] = offered.find(([id]) => id === open) ?? [];
  if (!part) {
    throw TABS.some(([id]) => id === open)
      ? new Problem(403, { detail: "These settings are for administrators." })
      : new Problem(404, { detail: "There are no such settings." });
  }
  const head = [
    pageHead("Settings", !administers() && "Only an administrator can change these."),
    tabs(
      "Settings",
      offered.map(([id, text]) => [text, href(`/settings/${id}`), id === open]),
    ),
  ];
  return [mount(head, visit.signal), await part(visit)];
}
