// The parts of the usage page.

import { count, size, span } from "../format.js";
import { timeChart } from "../view/chart.js";
import { html } from "../view/html.js";
import { empty, figure, notice, records, remark, words } from "../view/parts.js";

/** @import { Column, Content } from "../view/parts.js" */
/**
 * @typedef {object} Sums
 * @property {{ seconds: number, files: number, bytes: number }} accepted
 * @property {{ seconds: number, jobs: number }} completed
 * @property {{ seconds: number, unreported_jobs: number }} billable
 * @property {string | null} amount
 */
/**
 * @typedef {object} Details
 * @property {(Sums & { day: string })[]} days
 * @property {(Sums & { profile: string, profile_name: string | null })[]} profiles
 * @property {{ entries: number, seconds: number }} stopped_streams
 * @property {{ limit_seconds: number | null, used_seconds: number, reserved_seconds: number, left_seconds: number, resets_at: string }} quota
 * @property {{ limit_bytes: number | null, used_bytes: number, reserved_bytes: number, left_bytes: number }} storage
 */
/** @typedef {Sums & Details} Report */

const IN_UTC = { timeZone: "UTC", calendar: "gregory" };
const MONTH = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric", ...IN_UTC });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", ...IN_UTC });
const MONEY = new Intl.NumberFormat(undefined, {
  minimumFractionDigits: 2,
  maximumFractionDigits: 6,
});
const SERIES = /** @type {const} */ ([
  ["Accepted", "accepted"],
  ["Completed", "completed"],
  ["Billable", "billable"],
]);

/** @param {string} month */
export const monthName = (month) => MONTH.format(new Date(month));

/** Given the string, Intl keeps every digit; a Number would round. @param {string | null} amount */
const money = (amount) =>
  amount == null ? "–" : MONEY.format(/** @type {`${number}`} */ (amount));

/** @param {Report} report */
export const totals = ({ accepted, completed, billable, amount }) => html`
  <div class="totals">
    ${figure("Accepted", span(accepted.seconds), `${count(accepted.files, "file")}, ${size(accepted.bytes)}`)}
    ${figure("Completed", span(completed.seconds), count(completed.jobs, "transcript"))}
    ${figure("Billable", span(billable.seconds), "Each transcript once")}
    ${amount != null && figure("Amount", money(amount), "At the agreed prices")}
  </div>`;

/** @param {Report} report */
export const unreported = ({ billable: { unreported_jobs: jobs } }) =>
  jobs > 0 &&
  notice(
    "warn",
    `For ${count(jobs, "recording")} the provider reported no usage, so the billable time leaves ${jobs === 1 ? "it" : "them"} out.`,
  );

/** @param {Report} report */
export const streamed = ({ stopped_streams: { entries, seconds } }) =>
  entries > 0 &&
  notice(
    "",
    `The billable time includes ${span(seconds)} of text that was streamed before its job was deleted or failed. The ledger has ${count(entries, "line")} for it.`,
  );

/** @type {(report: Report) => Column<Sums>[]} */
function sumColumns({ amount }) {
  /** @type {Column<Sums>[]} */
  const times = SERIES.map(([name, key]) => [name, (row) => span(row[key].seconds), "number"]);
  return amount == null ? times : [...times, ["Amount", (row) => money(row.amount), "number"]];
}

/** @type {(month: string, report: Report) => Content} */
export function byDay(month, report) {
  if (!report.days.length) {
    const advice = "Recordings show here from the day they are uploaded.";
    return html`<div class="card">${empty("chart", `No usage in ${monthName(month)}`, advice)}</div>`;
  }
  const points = everyDay(month, report.days);
  const chart = timeChart({
    label: `Accepted, completed and billable time by day in ${monthName(month)}. The figures follow as a table.`,
    unit: "seconds",
    series: SERIES.map(([name]) => name),
    points,
    places: points.length,
    tick: (at) => `${at + 1}`,
  });
  const days = records("Usage by day", report.days, [
    ["Day", ({ day }) => DAY.format(new Date(day))],
    ...sumColumns(report),
  ]);
  return html`
    <section class="card stack">
      <h2>By day</h2>
      ${chart}
      <details class="as-table"><summary>Show as a table</summary>${days}</details>
    </section>`;
}

/** The API leaves out the days without usage. @param {string} month @param {Report["days"]} used */
function everyDay(month, used) {
  const days = [];
  const date = new Date(month);
  while (date.toJSON().startsWith(month)) {
    const found = used.find(({ day }) => date.toJSON().startsWith(day));
    const values = SERIES.map(([, key]) => found?.[key].seconds ?? 0);
    days.push({ at: date.getUTCDate() - 1, name: DAY.format(date), values });
    date.setUTCDate(date.getUTCDate() + 1);
  }
  return days;
}

/** @param {Report} report */
export function byProfile(report) {
  if (report.profiles.length < 2) return null;
  const profiles = records("Usage by profile", report.profiles, [
    [
      "Profile and revision",
      (row) =>
        html`${words(row.profile_name ?? "No profile")} <code class="muted">${row.profile}</code>`,
    ],
    ...sumColumns(report),
  ]);
  return html`<section class="card stack"><h2>By profile</h2>${profiles}</section>`;
}

/**
 * @param {string} name
 * @param {string} title
 * @param {{ limit: number | null, left: number, unit: (value: number) => string }} room
 * @param {{ taken: string, whenFull: string }} texts
 */
const allowance = (name, title, { limit, left, unit }, { taken, whenFull }) => html`
  <section class="quota card stack" aria-label=${name}>
    <div class="row spread">
      <h2>${title}</h2>
      <span>${limit == null ? "No limit" : `${unit(left)} left of ${unit(limit)}`}</span>
    </div>
    ${limit ? html`<progress max=${limit} value=${limit - left} aria-label="${name} taken" />` : null}
    ${remark(taken)}
    ${left === 0 && notice("warn", whenFull)}
  </section>`;

/** @param {Report} report */
export function quota({ quota }) {
  const { limit_seconds: limit, left_seconds: left, reserved_seconds: reserved } = quota;
  const aside = reserved ? `, and ${span(reserved)} set aside for recordings in progress` : "";
  const again =
    limit == null ? "" : ` It starts again on ${DAY.format(new Date(quota.resets_at))}.`;
  return allowance(
    "Quota",
    "This month’s quota",
    { limit, left, unit: span },
    {
      taken: `${span(quota.used_seconds)} used${aside}.${again}`,
      whenFull: "The quota is used up, so new recordings are refused. The operator can raise it.",
    },
  );
}

/** @param {Report} report */
export function storage({ storage }) {
  const { limit_bytes: limit, left_bytes: left, reserved_bytes: reserved } = storage;
  const aside = reserved ? `, and ${size(reserved)} set aside for unfinished uploads` : "";
  return allowance(
    "Storage",
    "Storage",
    { limit, left, unit: size },
    {
      taken: `${size(storage.used_bytes)} of recordings${aside}.`,
      whenFull: "The storage is full, so new recordings are refused until some are deleted.",
    },
  );
}
