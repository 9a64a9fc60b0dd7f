// A condition as the editor holds it: a tree of groups and tests, whose fields are text as typed.
//
// A part keeps the JSON that it came from until it is edited. So what the user did not touch is
// saved exactly as it was, and a new description does not run the rule over the archive again.

import { asText } from "../calls/parts.js";
import { linesOf, quoted, unquoted } from "../view/filters.js";

/** @import { Condition, Figure } from "../types.js" */
/**
 * @typedef {{ id: number, source?: Condition }} Common
 * @typedef {Common & { kind: "phrases", phrases: string, said: boolean, role: string,
 *   of: string, within: string, meaning: boolean }} Phrases `of` is empty for the whole call.
 * @typedef {Common & { kind: "figure", figure: string, above: string, below: string }} Threshold
 * @typedef {Common & { kind: "metadata", pairs: string[][] }} Details Values are one to a line.
 * @typedef {Common & { kind: "group", mode: string, parts: Part[], isOneObject?: boolean }} Group
 * @typedef {Phrases | Threshold | Details | Group} Part
 */

const KEYS = [
  ["phrases", "said", "role", "within", "of", "meaning"],
  ["figure", "above", "below"],
  ["metadata"],
  ["all"],
  ["any"],
  ["not"],
];
/** @type {Record<string, string>} */
const NEGATED = { all: "not all", any: "none" };

let parts = 0;

/** @type {(object: object, keys: string[]) => Condition} */
const picked = (object, keys) =>
  Object.fromEntries(
    Object.entries(object).filter(([key, value]) => keys.includes(key) && value != null),
  );

/** Shares are typed as percentages. @type {(name: string, figures: Figure[]) => number} */
const scaleOf = (name, figures) =>
  figures.find((figure) => figure.name === name)?.unit === "share" ? 100 : 1;

/** Without the error that multiplying leaves in the last digits. @param {number} value */
const rounded = (value) => Number(value.toPrecision(14));

/** @type {(mode: string, members: Part[], source?: Condition) => Group} */
const group = (mode, members, source) => ({
  id: ++parts,
  kind: "group",
  mode,
  parts: members,
  source,
});

/** @type {(source: Condition, figures: Figure[]) => Part} */
export function toPart(source, figures) {
  const each = (/** @type {Condition[]} */ list) => list.map((one) => toPart(one, figures));
  const tests = KEYS.filter(([key]) => key in picked(source, [key])).map((keys) =>
    picked(source, keys),
  );
  if (tests.length !== 1) return { ...group("all", each(tests), source), isOneObject: true };
  const { phrases, figure, metadata, all, any, not } = source;
  const common = { id: ++parts, source };
  if (phrases) {
    const { said = true, role, within, of = "start", meaning = false } = source;
    const where = within == null ? { of: "", within: "30" } : { of, within: `${within}` };
    return {
      ...common,
      kind: "phrases",
      phrases: phrases.join("\n"),
      said,
      role: role ?? "",
      ...where,
      meaning,
    };
  }
  if (figure) {
    const [above, below] = [source.above, source.below].map((bound) =>
      bound == null ? "" : `${rounded(bound * scaleOf(figure, figures))}`,
    );
    return { ...common, kind: "figure", figure, above, below };
  }
  if (metadata) {
    const pairs = Object.entries(metadata).map(([key, values]) => [
      key && quoted(key),
      [values].flat().map(asText).map(quoted).join("\n"),
    ]);
    return { ...common, kind: "metadata", pairs };
  }
  if (!not) return group(all ? "all" : "any", each(all ?? any ?? []), source);
  const inner = toPart(not, figures);
  return inner.kind === "group" && inner.mode in NEGATED
    ? { ...inner, mode: NEGATED[inner.mode], source }
    : group("none", [inner], source);
}

/** The top of the editor is always a group, so that a second test can be added. @type {(rule: Condition, figures: Figure[]) => Group} */
export function toDraft(rule, figures) {
  const part = toPart(picked(rule, KEYS.flat()), figures);
  return part.kind === "group" ? part : group("all", [part]);
}

/** @type {(kind: Part["kind"], figures: Figure[]) => Part} */
export function blank(kind, figures) {
  if (kind === "group") return group("any", [blank("phrases", figures)]);
  const empty = { phrases: [], figure: figures[0].name, metadata: { "": [] } };
  return { ...toPart({ [kind]: empty[kind] }, figures), source: undefined };
}

/** @type {(part: Part) => boolean} */
export const hasEmptyGroup = (part) =>
  part.kind === "group" && (!part.parts.length || part.parts.some(hasEmptyGroup));

/** @type {(part: Part, figures: Figure[]) => Condition} */
export function toCondition(part, figures) {
  if (part.source) return part.source;
  if (part.kind === "phrases") {
    const { said, role, of, meaning } = part;
    return {
      phrases: linesOf(part.phrases),
      ...(!said && { said }),
      ...(role && { role }),
      ...(of && { within: Number(part.within), of }),
      ...(meaning && { meaning }),
    };
  }
  if (part.kind === "figure") {
    const { figure, above, below } = part;
    const bound = (/** @type {string} */ text) => rounded(Number(text) / scaleOf(figure, figures));
    return { figure, ...(above && { above: bound(above) }), ...(below && { below: bound(below) }) };
  }
  if (part.kind === "metadata") {
    const pairs = part.pairs.map(([key, text]) => [
      unquoted(key.trim()),
      linesOf(text).map(unquoted),
    ]);
    const metadata = Object.fromEntries(pairs);
    const isTwice = Object.keys(metadata).length < pairs.length;
    return isTwice
      ? { all: pairs.map((pair) => ({ metadata: Object.fromEntries([pair]) })) }
      : { metadata };
  }
  const joined = joinedParts(
    part,
    part.parts.map((member) => toCondition(member, figures)),
  );
  return part.mode in NEGATED ? joined : { not: joined };
}

/** @type {(group: Group, members: Condition[]) => Condition} */
function joinedParts({ mode, isOneObject }, members) {
  if (members.length === 1) return members[0];
  if (mode === "any" || mode === "none") return { any: members };
  // Tests that came as one object go back as one, since a list would count against the limits.
  const keys = members.flatMap(Object.keys);
  const fits = isOneObject && new Set(keys).size === keys.length;
  return fits ? Object.assign({}, ...members) : { all: members };
}
