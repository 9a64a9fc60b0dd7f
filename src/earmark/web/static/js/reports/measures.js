// What a report says of each group: its calls, each rule's rate and each figure.

import { callsHref } from "../calls/filters.js";
import { number } from "../format.js";

/** @import { Report, ReportRow, Unit } from "../types.js" */
/**
 * @typedef {object} Measure
 * @property {string} name Its name in the address.
 * @property {string} title
 * @property {Unit} unit
 * @property {(row: ReportRow) => number | null} value
 * @property {(row: ReportRow) => string | undefined} href The list of the calls behind the value.
 * @property {(row: ReportRow) => string} [basis] What a rate is made of.
 */

/** @param {ReportRow} row */
const ownCalls = ({ filter }) => callsHref(filter);

/** @type {Measure} */
export const CALLS = {
  name: "calls",
  title: "Calls",
  unit: "count",
  value: (row) => row.calls,
  href: ownCalls,
};

/** @type {(rule: string) => Measure} */
const rateOf = (rule) => ({
  name: `rule.${rule}`,
  title: `Rule: ${rule}`,
  unit: "share",
  value: ({ rules }) => rules[rule].rate,
  href: ({ rules, filter }) => (rules[rule].matched ? callsHref(filter, rule) : undefined),
  basis({ rules }) {
    const { matched, evaluated, unknown } = rules[rule];
    return `${number(matched)} of ${number(evaluated - unknown)}${unknown ? `, ${number(unknown)} unknown` : ""}`;
  },
});

/** @type {(report: Report) => Measure[]} */
export const measuresOf = ({ rules, figures }) => [
  CALLS,
  ...rules.map(rateOf),
  ...figures.map((figure) => ({
    ...figure,
    value: (/** @type {ReportRow} */ row) => row.figures[figure.name],
    href: ownCalls,
  })),
];
