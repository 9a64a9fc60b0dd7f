// A limit on the calls that a user or a key sees.

import { useState } from "preact/hooks";
import { quoted, unquoted } from "../view/filters.js";
import { metadataFields, select, typing } from "../view/forms.js";
import { html } from "../view/html.js";

/** @import { Limit } from "../api.js" */

const REACH = [
  ["all", "All calls"],
  ["some", "Only calls with given metadata"],
];
const HINT = "A call must match every key. Repeat a key to allow several values.";

/** For example "queue = billing or refunds, and site = paris". @param {Limit | null} [limit] */
export const limitText = (limit) =>
  limit
    ? Object.entries(limit)
        .map(([key, values]) => `${key} = ${values.map(quoted).join(" or ")}`)
        .join(", and ")
    : "All calls";

/**
 * The part of a form that edits a limit. `readLimit` takes the result from the form's data.
 * @param {{ limit?: Limit | null }} props
 */
export function LimitField({ limit }) {
  const [reach, setReach] = useState(limit ? "some" : "all");
  const [pairs, setPairs] = useState(() =>
    Object.entries(limit ?? {}).flatMap(([key, values]) =>
      values.map((value) => [key, quoted(value)]),
    ),
  );
  return html`
    ${select("Sees", { value: reach, onInput: typing(setReach) }, REACH)}
    ${reach === "some" && metadataFields(pairs, setPairs, { hint: HINT })}
    <input type="hidden" name="limit" value=${JSON.stringify(reach === "some" ? pairs : null)} />`;
}

/**
 * A row that is half filled in is an error, because leaving it out would widen the access.
 * @param {FormData} form
 * @returns {Limit | null}
 */
export function readLimit(form) {
  /** @type {string[][] | null} */
  const pairs = JSON.parse(String(form.get("limit")));
  if (!pairs) return null;
  /** @type {Map<string, string[]>} */
  const limit = new Map();
  for (const [key, value] of pairs.map((pair) => pair.map((part) => part.trim()))) {
    if (key && value) limit.set(key, [...(limit.get(key) ?? []), unquoted(value)]);
    else if (key) throw new Error(`The metadata key “${key}” needs a value.`);
    else if (value) throw new Error(`The metadata value “${value}” needs a key.`);
  }
  if (!limit.size) throw new Error("Give a metadata key and a value, or choose “All calls”.");
  return Object.fromEntries(limit);
}
