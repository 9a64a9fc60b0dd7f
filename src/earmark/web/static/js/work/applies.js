// What will apply to the next upload: its profile, its redaction, and a limited caller's metadata.

import { session } from "../api.js";
import { kindsInWords } from "../redaction/kinds.js";
import { select, typing } from "../view/forms.js";
import { html } from "../view/html.js";
import { facts, remark, words } from "../view/parts.js";

/** @import { Profile } from "../types.js" */
/** @import { Content } from "../view/parts.js" */
/** @typedef {Map<string, string>} Picks The chosen value for each key of the caller's limit. */

/** @type {(kinds: string[], masksCards: boolean) => string} */
export function redactionInWords(kinds, masksCards) {
  const masked = masksCards && "Card numbers are masked in the text, not in the audio.";
  if (!kinds.length) return masked || "Nothing is redacted.";
  const redacted = `Removed from the text and the audio: ${kindsInWords(kinds)}.`;
  return masked && !kinds.includes("card") && !kinds.includes("all")
    ? `${redacted} ${masked}`
    : redacted;
}

const limitEntries = () => Object.entries(session.limit ?? {});

/** The limit's keys that have several values, of which none is chosen yet. @param {Picks} picks */
export const unpicked = (picks) =>
  limitEntries()
    .filter(([key, values]) => values.length > 1 && !picks.get(key))
    .map(([key]) => key);

/**
 * The typed metadata, and that which keeps the calls within the caller's limit.
 * @type {(typed: Record<string, string>, picks: Picks) => Record<string, string>}
 */
export function withinLimit(typed, picks) {
  const given = limitEntries()
    .map(([key, values]) => [key, values.length > 1 ? picks.get(key) : values[0]])
    .filter(([, value]) => value !== undefined);
  const clash = limitEntries().find(([key]) => Object.hasOwn(typed, key));
  if (clash)
    throw new Error(`Your access sets “${clash[0]}”. Remove it from the metadata that you typed.`);
  return { ...typed, ...Object.fromEntries(given) };
}

/** @type {(picks: Picks, onChange: (picks: Picks) => void) => Content} */
function limitFields(picks, onChange) {
  /** @param {[string, string[]]} entry */
  function field([key, values]) {
    if (values.length === 1) return html`<div>${words(key)} = ${words(values[0])}</div>`;
    const onInput = typing((value) => onChange(new Map(picks).set(key, value)));
    const choices = values.map((value) => [value, value]);
    const value = picks.get(key) ?? "";
    return select(key, { value, onInput }, value ? choices : [["", "Choose…"], ...choices]);
  }
  const why = "Your access is limited to calls with this metadata, so your uploads get it.";
  return session.limit && [limitEntries().map(field), remark(why)];
}

/**
 * @param {object} upload
 * @param {Profile} upload.profile
 * @param {string[]} upload.added The kinds that are redacted beyond the profile's.
 * @param {boolean} upload.deletesOriginals
 * @param {Picks} upload.picks
 * @param {(picks: Picks) => void} upload.onPick
 */
export function applies({ profile, added, deletesOriginals, picks, onPick }) {
  const kinds = [...profile.redact, ...added];
  const originals =
    deletesOriginals && kinds.length > 0 && " The original recording is then deleted.";
  return html`
    <section class="card applies" aria-label="What will apply">
      ${facts([
        ["Profile", [profile.name, profile.is_default && " (the default)"]],
        ["Redaction", [redactionInWords(kinds, profile.mask_cards), originals]],
        ["Metadata", limitFields(picks, onPick)],
      ])}
    </section>`;
}
