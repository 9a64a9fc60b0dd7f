// A condition as a sentence.

import { linesOf } from "../view/filters.js";

/** @import { Figure, Unit } from "../types.js" */
/** @import { Group, Part } from "./draft.js" */

/** @type {Record<Unit, string>} */
export const UNIT_NAMES = {
  seconds: "seconds",
  share: "%",
  count: "",
  per_minute: "words a minute",
};

/** @param {Group} group */
const isNegated = ({ mode }) => mode === "none" || mode === "not all";

/** @type {(text: string, most: number) => string} */
function oneOf(text, most) {
  const all = linesOf(text).map((line) => `“${line}”`);
  const shown =
    all.length > most + 1 ? [...all.slice(0, most), `${all.length - most} others`] : all;
  return shown.join(" or ") || "…";
}

/**
 * @param {Part} part
 * @param {Figure[]} figures
 * @param {number} [most] How many of a list's phrases or values are named.
 * @returns {string}
 */
export function inWords(part, figures, most = Number.POSITIVE_INFINITY) {
  if (part.kind === "phrases") {
    const { phrases, said, role, of, within, meaning } = part;
    const who = role
      ? `the ${role} ${said ? "says" : "does not say"}`
      : `${said ? "someone" : "nobody"} says`;
    const when = of ? ` in the ${of === "end" ? "last" : "first"} ${within} seconds` : "";
    return `${who} ${oneOf(phrases, most)}${meaning ? " or the like" : ""}${when}`;
  }
  if (part.kind === "figure") {
    const { title = part.figure, unit = "count" } =
      figures.find(({ name }) => name === part.figure) ?? {};
    const bounds = [part.above && `above ${part.above}`, part.below && `below ${part.below}`];
    const text = `${title.toLowerCase()} is ${bounds.filter(Boolean).join(" and ")} ${UNIT_NAMES[unit]}`;
    return text.trim().replace(" %", "%");
  }
  if (part.kind === "metadata") {
    return part.pairs.map(([key, values]) => `${key} is ${oneOf(values, most)}`).join(", and ");
  }
  const members = part.parts.map((member) => {
    const text = inWords(member, figures, most);
    return member.kind === "group" && !isNegated(member) ? `(${text})` : text;
  });
  const joined = members.join(part.mode.endsWith("all") ? ", and " : ", or ");
  return isNegated(part) ? `not (${joined})` : joined;
}
