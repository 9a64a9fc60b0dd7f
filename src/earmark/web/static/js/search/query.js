// A query with its filters: in the page, in the address, and for the API.

import { datesFirst, FILTERS, toQuery } from "../calls/filters.js";
import { ROLES } from "../speakers/turns.js";

/** @import { Filter, Values } from "../view/filters.js" */

/** @type {Filter[]} */
const SPEAKER_FILTERS = [
  { name: "speaker", label: "Speaker", attributes: { type: "search", dir: "auto" } },
  { name: "role", label: "Role", choices: [["", "Any"], ...Object.entries(ROLES)] },
];

/** @param {Filter[]} ofCalls */
export const searchFilters = (ofCalls) => [...SPEAKER_FILTERS, ...datesFirst(ofCalls)];

export const NAMES = ["q", ...searchFilters(FILTERS).map(({ name }) => name)];

/** The filters by the API's names. @param {Values} values */
export const toFilters = (values) => ({
  ...toQuery(values),
  speaker: values.fields.speaker,
  role: values.fields.role,
});

/** @param {Values} values */
export const hasFilters = ({ fields, metadata }) =>
  metadata.length > 0 || Object.keys(fields).some((name) => name !== "q");

/** The filters that the API's refusal names, as in "query.role: …". @type {(message: string, values: Values) => Filter[]} */
export function refusedFilters(message, { fields }) {
  const named = [...message.matchAll(/\b(?:query|body)\.(\w+)/g)].map(([, name]) => name);
  return searchFilters(FILTERS).filter(({ name }) =>
    Object.entries(toFilters({ fields: { [name]: fields[name] }, metadata: [] })).some(
      ([sent, value]) => fields[name] && value?.length && named.includes(sent),
    ),
  );
}
