// Files that were not accepted: how to say why, and recording them in their batch.

import { idempotencyKey, path } from "../api.js";
import { toast } from "../view/toast.js";
import { send } from "./send.js";

/** @import { Upload } from "../types.js" */

const AT_ONCE = 500;
const MAX_TEXT = 1024;
/** @type {Record<string, string>} */
const REASONS = {
  raw_format_needed: "This file does not say how it was recorded.",
  erased: "This call was erased or deleted earlier, so it was left out.",
};

/** @type {Record<string, string>} */
const DATE_PARTS = { d: "day", m: "month", y: "year" };
/** @type {Record<string, string>} */
const SETTINGS = { column: "a heading field", encoding: "the encoding", timezone: "the time zone" };

/** What is typed as a heading to say that a call list has no such column. */
export const NO_COLUMN = "-";

/**
 * Put the server's advice for the command line in the page's terms, or else leave it out.
 * @param {string} message
 */
export const plain = (message) =>
  message
    .replace(/ Over HTTP, use the field \w+\./, "")
    .replace(/--column (\w+)=HEADING/g, "the $1 heading")
    .replace(
      /--column (\w+)=([^ .]*)/g,
      (_, name, text) => `the ${name} heading “${text || NO_COLUMN}”`,
    )
    .replace(
      /--date-order ([dmy]{3})\b/g,
      (_, order) => `the order “${[...order].map((part) => DATE_PARTS[part]).join(", ")}”`,
    )
    .replace(/--(column|encoding|timezone)\b/g, (_, name) => SETTINGS[name])
    .replace(/\. [^.]* --[a-z].*/, ".");

/** @type {(code: string | undefined, message: string | undefined) => string} */
export const explain = (code, message) => REASONS[code ?? ""] ?? plain(message ?? "");

/** @type {Map<string, object[]>} */
const unsent = new Map();
/** @type {WeakMap<Upload, string>} */
const recorded = new WeakMap();

/** What the call list says of a file, with the metadata of its whole drop. @param {Upload} upload */
export function detailsOf({ details, drop }) {
  const metadata = { ...drop.options.metadata, ...details?.metadata };
  const given = Object.entries({
    ...details,
    metadata: Object.keys(metadata).length ? metadata : null,
  });
  return Object.fromEntries(given.filter(([, value]) => value != null));
}

export const isRecording = () => unsent.size > 0;

/**
 * Have the batch list a file that it never got. Its details go along, so that erasing by them also
 * removes its name from the list.
 * @type {(batch: string, upload: Upload, ending: { state: string, code?: string, reason?: string }) => void}
 */
export function recordRefusal(batch, upload, ending) {
  const code = ending.state === "stopped" ? "not_uploaded" : (ending.code ?? "refused");
  if (recorded.get(upload) === code) return;
  recorded.set(upload, code);
  if (!unsent.has(batch)) {
    unsent.set(batch, []);
    queueMicrotask(() => flush(batch));
  }
  unsent.get(batch)?.push({
    ...detailsOf(upload),
    name: upload.name.slice(-MAX_TEXT),
    code,
    message: (ending.reason ?? "Someone stopped the upload.").slice(0, MAX_TEXT),
  });
}

/** @param {string} batch */
async function flush(batch) {
  const waiting = unsent.get(batch) ?? [];
  while (waiting.length) {
    const body = JSON.stringify({ items: waiting.splice(0, AT_ONCE) });
    await send(path`/v1/batches/${batch}/refusals`, body, { key: idempotencyKey() }).catch(
      (/** @type {Error} */ error) =>
        toast(
          `The batch could not be told of files that were not accepted. ${error.message}`,
          "bad",
        ),
    );
  }
  unsent.delete(batch);
}
