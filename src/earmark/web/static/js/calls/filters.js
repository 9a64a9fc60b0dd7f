// The filters of a list of calls: in the page, for the API, and in words.

import { get } from "../api.js";
import { language, languageChoices, midnight } from "../format.js";
import { href } from "../router.js";
import { useRuleList } from "../rules/list.js";
import { useData } from "../view/data.js";
import { asParameters, linesOf, quoted, unquoted } from "../view/filters.js";
import { html } from "../view/html.js";
import { words } from "../view/parts.js";
import { batchName, batchSize, STATUSES } from "./parts.js";

/** @import { Batch } from "../types.js" */
/** @import { Filter, Values } from "../view/filters.js" */

const DAY = { type: "date", min: "1901-01-01", max: "2998-12-31" };
const SECONDS = { type: "number", min: 0, step: "any", inputmode: "decimal" };
const TEXT = { type: "search", dir: "auto", maxlength: 255 };

/** @type {Filter[]} */
export const FILTERS = [
  { name: "name", label: "Name contains", attributes: TEXT },
  { name: "status", label: "Status", choices: [["", "Any"], ...STATUSES] },
  { name: "from", label: "Call date from", attributes: DAY },
  { name: "to", label: "Call date until", attributes: DAY },
  { name: "rule", label: "Rule", isRare: true, isRepeated: true },
  { name: "without", label: "Without the key", attributes: TEXT, isRare: true, isRepeated: true },
  { name: "recorded_from", label: "Recorded at or after", isRare: true, isFromLinks: true },
  { name: "recorded_before", label: "Recorded before", isRare: true, isFromLinks: true },
  { name: "reference", label: "External id", attributes: TEXT, isRare: true },
  {
    name: "language",
    label: "Language",
    choices: [["", "Any"], ...languageChoices()],
    isRare: true,
  },
  { name: "shortest", label: "Seconds, at least", attributes: SECONDS, isRare: true },
  { name: "longest", label: "Seconds, at most", attributes: SECONDS, isRare: true },
  { name: "batch", label: "Batch", isRare: true },
  {
    name: "sort",
    label: "Order",
    choices: [
      ["", "Newest call first"],
      ["oldest", "Oldest call first"],
    ],
    isRare: true,
  },
];

/** The API's names, where the page's differ. @type {Record<string, string>} */
const RENAMED = { external_id: "reference", min_seconds: "shortest", max_seconds: "longest" };

/**
 * The filters for a page whose results have their own order. Only the dates are always shown, which
 * leaves room for the results on a phone.
 * @param {Filter[]} filters
 */
export const datesFirst = (filters) =>
  filters
    .filter(({ name }) => name !== "sort")
    .map((filter) => ({ ...filter, isRare: !["from", "to"].includes(filter.name) }));

/** @param {string} value `NAME` or `NAME=false`. */
function ruleInWords(value) {
  const [name, wanted] = value.split("=");
  return `${wanted === "false" ? "Does not match" : "Matches"} ${name}`;
}

/** The filters, with the rules to choose from, and the batches unless one is given. @param {string} [batch] */
export function useCallFilters(batch) {
  /** @type {(signal: AbortSignal) => Promise<{ items: Batch[] }>} */
  const load = async (signal) => (batch ? { items: [] } : get("/v1/batches", {}, signal));
  const batches = useData("batches", load).data?.items ?? [];
  const choices = [
    ["", "Any"],
    ...batches.map((each) => [each.id, `${batchName(each)} (${batchSize(each)})`]),
  ];
  const rules = (useRuleList()?.rules ?? [])
    .flatMap(({ name }) => [name, `${name}=false`])
    .map((value) => [value, ruleInWords(value)]);
  return FILTERS.flatMap((filter) => {
    if (filter.name === "rule") return { ...filter, choices: [["", "Any"], ...rules] };
    if (filter.name !== "batch") return filter;
    return batch ? [] : { ...filter, choices };
  });
}

/**
 * Of two bounds the one that selects fewer calls, or the one that is no time and will be refused.
 * @type {(side: 1 | -1, one?: string, other?: string) => string | undefined}
 */
function narrower(side, one, other) {
  if (!one || !other) return one || other;
  const gap = side * (Date.parse(one) - Date.parse(other));
  return gap > 0 || Number.isNaN(Date.parse(one)) ? one : other;
}

/** The filters that are set, by the API's names. @param {Values} values */
function selected({ fields }) {
  const all = {
    name: fields.name,
    status: fields.status,
    // What is no date is sent and refused. Leaving it out would select more calls than it says.
    recorded_from: narrower(1, midnight(fields.from) ?? fields.from, fields.recorded_from),
    recorded_before: narrower(-1, midnight(fields.to, 1) ?? fields.to, fields.recorded_before),
    external_id: fields.reference,
    language: fields.language,
    min_seconds: fields.shortest,
    max_seconds: fields.longest,
    batch: fields.batch,
    rule: linesOf(fields.rule),
    without: linesOf(fields.without).map(unquoted),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value?.length));
}

/** @param {Values} values */
const exactMetadata = ({ metadata }) => metadata.map((pair) => pair.map(unquoted));

/** The day of a moment in the user's time zone, as a date field has it. @param {number} time */
const localDay = (time) =>
  new Date(time - new Date(time).getTimezoneOffset() * 60_000).toJSON().slice(0, 10);

/**
 * The address of the list that shows exactly the calls of a query for `GET /v1/calls`.
 * @param {string} query
 * @param {string} [rule] Narrows it to one result of a rule: `NAME` or `NAME=false`.
 */
export function callsHref(query, rule) {
  /** @type {Record<string, string[]>} */
  const address = {};
  /** @type {(name: string, value: string) => void} */
  const add = (name, value) => {
    address[name] = [...new Set([...(address[name] ?? []), value])];
  };
  for (const [name, value] of new URLSearchParams(query)) {
    const time = Date.parse(value);
    const isMidnight = () => Date.parse(midnight(localDay(time))) === time;
    if (name === "recorded_from" && isMidnight()) add("from", localDay(time));
    else if (name === "recorded_before" && isMidnight()) add("to", localDay(time - 1));
    else if (name === "metadata") add(name, value.split(/=(.*)/s, 2).map(quoted).join("="));
    else if (name === "without") add(name, quoted(value));
    else if (name === "rule") add(name, value.replace(/=true$/, ""));
    else add(RENAMED[name] ?? name, value);
  }
  if (rule) add("rule", rule);
  return href("/calls", address);
}

/** For listing and exporting. @param {Values} values */
export const toQuery = (values) => ({
  ...selected(values),
  metadata: asParameters(exactMetadata(values)),
});

/** For erasing and redacting. @param {Values} values */
export function toSelection(values) {
  const metadata = Object.fromEntries(exactMetadata(values));
  // Dropping one of the two would erase calls that the list does not show.
  if (Object.keys(metadata).length < values.metadata.length) {
    throw new Error("A metadata key is in the filters twice. Remove one of the two.");
  }
  return { ...selected(values), ...(values.metadata.length > 0 && { metadata }) };
}

/** @param {Values} values */
export const isFiltered = (values) =>
  Object.keys(selected(values)).length + values.metadata.length > 0;

/** @param {Values} values */
export function inWords({ fields, metadata }) {
  /** @type {(filter: Filter, value: string) => string} */
  function shown({ name, choices }, value) {
    if (name === "language") return language(value);
    if (name === "rule") return ruleInWords(value);
    return choices?.find(([each]) => each === value)?.[1] ?? value;
  }
  const set = FILTERS.filter(({ name }) => name !== "sort" && fields[name]);
  const pairs = [
    ...set.flatMap((filter) =>
      linesOf(fields[filter.name]).map((value) => [filter.label, shown(filter, value)]),
    ),
    ...metadata,
  ];
  return html`
    <ul class="plain">
      ${pairs.map(([label, value]) => html`<li>${words(label)}: <strong>${words(value)}</strong></li>`)}
    </ul>`;
}
