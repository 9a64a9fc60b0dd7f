// The languages to expect, in a profile or an upload: "auto", or codes with commas between.

import { languageChoices } from "../format.js";
import { options, select, typing } from "../view/forms.js";
import { html } from "../view/html.js";

/** @import { Content } from "../view/parts.js" */

/** @param {import("../types.js").Profile} profile */
export const languageChoice = (profile) =>
  profile.language ?? (profile.languages.join(",") || "auto");

/**
 * A list for each expected language, and an empty one after them to add another.
 * @type {(value: string, onChange: (value: string) => void) => Content}
 */
export function languageFields(value, onChange) {
  const codes = value === "auto" ? [value] : [...value.split(","), "auto"];
  /** @param {number} at */
  const bind = (at) => ({
    value: codes[at],
    onInput: typing((code) => {
      const wanted = [...new Set(codes.with(at, code))];
      onChange(wanted[0] === "auto" ? "auto" : wanted.filter((each) => each !== "auto").join(","));
    }),
  });
  const known = (/** @type {string} */ code) => languageChoices(code === "auto" ? null : code);
  const others = codes.slice(1).map(
    (code, at) => html`
      <select aria-label="Also expect" ...${bind(at + 1)}>
        ${options([["auto", code === "auto" ? "Also expect…" : "Remove"], ...known(code)])}
      </select>`,
  );
  const first = select("Language", bind(0), [["auto", "Detect automatically"], ...known(codes[0])]);
  return html`<div class="field">${first}${others}</div>`;
}
