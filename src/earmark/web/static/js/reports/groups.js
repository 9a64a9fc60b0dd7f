// The groups of a report: days, weeks, or the values of a metadata key.

import { quoted } from "../view/filters.js";

/** @import { ReportRow } from "../types.js" */

/** @type {(options: Intl.DateTimeFormatOptions) => Intl.DateTimeFormat["format"]} */
const dates = (options) =>
  // A group's date has no time zone, and so it is parsed and shown as UTC.
  new Intl.DateTimeFormat(undefined, { ...options, timeZone: "UTC" }).format;
const DAY_MILLISECONDS = 86_400_000;
const longDate = dates({ dateStyle: "medium" });
const shortDate = dates({ month: "short", day: "numeric" });
const monthAndYear = dates({ month: "short", year: "numeric" });
export const PERIODS = new Map([
  ["day", "Day"],
  ["week", "Week"],
]);

/** The first day of a group such as 2024-02-29 or 2024-W09. @param {ReportRow} row */
function timeOf({ group }) {
  const [year, week] = `${group}`.split("-W");
  if (!week) return Date.parse(year);
  const inFirstWeek = new Date(`${year}-01-04`);
  const sinceMonday = (inFirstWeek.getUTCDay() + 6) % 7;
  return inFirstWeek.getTime() + (7 * (Number(week) - 1) - sinceMonday) * DAY_MILLISECONDS;
}

/** @param {string} by */
export const isByTime = (by) => PERIODS.has(by);

/** The API's `by` for a metadata key. @param {string} key */
export const byKey = (key) =>
  isByTime(key) || key.startsWith("metadata.") ? `metadata.${key}` : key;

/** @param {string} by */
export const groupTitle = (by) => by.replace(/^metadata\./, "");

/** @type {(by: string, row: ReportRow) => string} */
export function groupName(by, row) {
  if (row.group === null) return `(no ${groupTitle(by)})`;
  if (!isByTime(by)) return quoted(row.group);
  return `${by === "week" ? "Week of " : ""}${longDate(timeOf(row))}`;
}

/** An axis with a place for every day or week from the first row to the last. @type {(by: string, rows: ReportRow[]) => { places: number, placeOf: (row: ReportRow) => number, tick: (at: number) => string }} */
export function timeAxis(by, rows) {
  const step = (by === "week" ? 7 : 1) * DAY_MILLISECONDS;
  const [first, last] = [Math.min(...rows.map(timeOf)), Math.max(...rows.map(timeOf))];
  const format = last - first > 365 * DAY_MILLISECONDS ? monthAndYear : shortDate;
  return {
    places: (last - first) / step + 1,
    placeOf: (row) => (timeOf(row) - first) / step,
    tick: (at) => format(first + at * step),
  };
}
