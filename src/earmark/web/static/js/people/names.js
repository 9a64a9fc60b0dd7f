// How people and their roles are named.

import { words } from "../view/parts.js";

/** @import { User } from "../api.js" */
/** @typedef {{ id: string, name: string | null }} Author */

/** @type {Record<User["role"], string>} */
export const ROLES = { viewer: "Viewer", editor: "Editor", administrator: "Administrator" };
export const ROLES_EXPLAINED =
  "A viewer reads, listens, searches and exports. An editor also uploads, corrects and writes rules. An administrator also erases calls, and manages people and settings.";

/** @param {User} user */
export const nameOf = (user) => user.name || user.email || user.id;

/** What was stored before authors were recorded has none. @param {Author | null} [author] */
export const authorName = (author) => author && words(author.name || author.id);
