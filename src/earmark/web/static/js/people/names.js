// How people and their roles are named, and the links to what they did.

import { administers } from "../api.js";
import { href } from "../router.js";
import { html } from "../view/html.js";
import { words } from "../view/parts.js";

/** @import { User } from "../api.js" */
/** @import { Author } from "../types.js" */

/** @type {Record<User["role"], string>} */
export const ROLES = { viewer: "Viewer", editor: "Editor", administrator: "Administrator" };
export const ROLES_EXPLAINED =
  "A viewer reads, listens, searches and exports. An editor also uploads, corrects and writes rules. An administrator also erases calls, and manages people and settings.";

/** @param {User} user */
export const nameOf = (user) => user.name || user.email || user.id;

/** What was stored before authors were recorded has none. @param {Author | null} [author] */
export const authorName = (author) => author && words(author.name || author.id);

export const ACCESS_LOG = "/settings/access-log";

/** Only administrators get it. @param {string} call The id of a call or of a job. */
export const accessLogLink = (call) =>
  administers() && html`<a class="button" href=${href(ACCESS_LOG, { call })}>Access log</a>`;
