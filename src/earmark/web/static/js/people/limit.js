// A limit on the calls that a user or a key sees.

import { useState } from "preact/hooks";
import { quoted, unquoted } from "../view/filters.js";
import { metadataFields, select, typing } from "../view/forms.js";
import { html } from "../view/html.js";

/** @import { Limit } from "../api.js" */
/** @import { Content } from "../view/parts.js" */
/** @typedef {string[][] | null} Rows A limit as it is typed: each row is a key and one value. */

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

/** @type {(limit?: Limit | null) => Rows} */
export const toRows = (limit) =>
  limit
    ? Object.entries(limit).flatMap(([key, values]) => values.map((value) => [key, quoted(value)]))
    : null;

/**
 * A row that is half filled in is an error, because leaving it out would widen the access.
 * @type {(rows: Rows) => Limit | null}
 */
export function fromRows(rows) {
  if (!rows) return null;
  /** @type {Map<string, string[]>} */
  const limit = new Map();
  for (const [key, value] of rows.map((row) => row.map((part) => part.trim()))) {
    if (key && value) limit.set(key, [...(limit.get(key) ?? []), unquoted(value)]);
    else if (key) throw new Error(`The metadata key “${key}” needs a value.`);
    else if (value) throw new Error(`The metadata value “${value}” needs a key.`);
  }
  if (!limit.size) throw new Error("Give a metadata key and a value, or choose “All calls”.");
  return Object.fromEntries(limit);
}

/** @type {(rows: Rows, onChange: (rows: Rows) => void) => Content} */
export function limitFields(rows, onChange) {
  const onInput = typing((reach) => onChange(reach === "some" ? [] : null));
  return [
    select("Sees", { value: rows ? "some" : "all", onInput }, REACH),
    rows && metadataFields(rows, onChange, { hint: HINT }),
  ];
}

/**
 * `limitFields` with a state of their own. `readLimit` takes the result from the form's data.
 * @param {{ limit?: Limit | null }} props
 */
export function LimitField({ limit }) {
  const [rows, setRows] = useState(toRows(limit));
  return html`
    ${limitFields(rows, setRows)}
    <input type="hidden" name="limit" value=${JSON.stringify(rows)} />`;
}

/** @param {FormData} form */
export const readLimit = (form) => fromRows(JSON.parse(String(form.get("limit"))));
