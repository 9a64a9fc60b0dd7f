import { get, url } from "../api.js";
import { fill, h, words } from "../dom.js";
import { count, size, span } from "../format.js";
import { icon } from "../icons.js";
import { remember } from "../router.js";
import { empty, figure, notice, pageHead, select, table, toast } from "../ui.js";
import { timeChart } from "../view/chart.js";
import { mount } from "../view/html.js";

const MONTH = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric", timeZone: "UTC", calendar: "gregory" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC", calendar: "gregory" });
const SERIES = [["Accepted", "accepted"], ["Completed", "completed"], ["Billable", "billable"]];
const MONTHS_OFFERED = 36;

const monthName = (month) => MONTH.format(new Date(month));
// Given the string, Intl keeps every digit; a Number would round.
const money = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 6 }).format;

export default async function usage({ query, signal }) {
  const now = new Date();
  const recent = Array.from({ length: MONTHS_OFFERED }, (_, back) =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toJSON().slice(0, 7));
  let shown = /^2\d{3}-(0[1-9]|1[0-2])$/.test(query.month) ? query.month : recent[0];
  const choices = [...new Set([...recent, shown])].map((month) => [month, monthName(month)]);
  const choice = select({ "aria-label": "Month", value: shown, onchange: () => load().catch(giveUp) }, choices);
  const download = h("a", { class: "button" }, icon("download"), "Download CSV");
  const body = h("div", { class: "stack" });

  async function load() {
    const month = choice.value;
    const report = await get("/v1/usage", { period: month }, signal);
    if (month !== choice.value || signal.aborted) return;
    if (month !== shown) remember("/usage", { month: (shown = month) });
    download.href = url("/v1/usage/ledger", { period: month, format: "csv" });
    download.download = `ledger-${month}.csv`;
    fill(body, totals(report), unreported(report), streamed(report), byDay(month, report, signal), byProfile(report), quota(report.quota), storage(report.storage));
  }

  function giveUp(error) {
    choice.value = shown;
    if (!signal.aborted) toast(error.message, "bad");
  }

  await load();
  return [pageHead("Usage", "Duplicates, retries and failures are free. Days and months are in UTC.", choice, download), body];
}

function totals({ accepted, completed, billable, amount }) {
  return h("div", { class: "totals" },
    figure("Accepted", span(accepted.seconds), `${count(accepted.files, "file")}, ${size(accepted.bytes)}`),
    figure("Completed", span(completed.seconds), count(completed.jobs, "transcript")),
    figure("Billable", span(billable.seconds), "Each transcript once"),
    amount != null && figure("Amount", money(amount), "At the agreed prices"));
}

const unreported = ({ billable: { unreported_jobs: jobs } }) =>
  jobs > 0 && notice("warn", `For ${count(jobs, "recording")} the provider reported no usage, so the billable time leaves ${jobs === 1 ? "it" : "them"} out.`);

const streamed = ({ stopped_streams: { entries, seconds } }) =>
  entries > 0 && notice("", `The billable time includes ${span(seconds)} of text that was streamed before its job was deleted or failed. The CSV file has ${count(entries, "line")} for it.`);

const columns = ({ amount }) => [
  ...SERIES.map(([name, key]) => [name, (row) => span(row[key].seconds), "number"]),
  ...(amount == null ? [] : [["Amount", (row) => (row.amount == null ? "–" : money(row.amount)), "number"]]),
];

function byDay(month, report, signal) {
  if (!report.days.length) {
    return h("div", { class: "card" }, empty("chart", `No usage in ${monthName(month)}`, "Recordings show here from the day they are uploaded."));
  }
  const label = `Accepted, completed and billable time by day in ${monthName(month)}. The figures follow as a table.`;
  const points = everyDay(month, report.days);
  const chart = timeChart({ label, unit: "seconds", series: SERIES.map(([name]) => name), points, places: points.length, tick: (at) => `${at + 1}` });
  return h("section", { class: "card stack" },
    h("h2", null, "By day"),
    mount(chart, signal),
    h("details", { class: "as-table" },
      h("summary", null, "Show as a table"),
      table("Usage by day", [["Day", ({ day }) => DAY.format(new Date(day))], ...columns(report)], report.days)));
}

/** The API leaves out the days without usage. */
function everyDay(month, used) {
  const days = [];
  for (const date = new Date(month); date.toJSON().startsWith(month); date.setUTCDate(date.getUTCDate() + 1)) {
    const found = used.find(({ day }) => date.toJSON().startsWith(day));
    days.push({ at: days.length, name: DAY.format(date), values: SERIES.map(([, key]) => found?.[key].seconds ?? 0) });
  }
  return days;
}

function byProfile(report) {
  const name = (row) => [row.profile_name ? words(row.profile_name) : "No profile", " ", h("code", { class: "muted" }, row.profile)];
  return report.profiles.length > 1 && h("section", { class: "card stack" },
    h("h2", null, "By profile"),
    table("Usage by profile", [["Profile and revision", name], ...columns(report)], report.profiles));
}

function quota({ limit_seconds: limit, used_seconds: used, reserved_seconds: reserved, left_seconds: left, resets_at: resets }) {
  const taken = `${span(used)} used${reserved ? `, and ${span(reserved)} set aside for recordings in progress` : ""}.`;
  return h("section", { class: "quota card stack", "aria-label": "Quota" },
    h("div", { class: "row spread" },
      h("h2", null, "This month’s quota"),
      h("span", null, limit == null ? "No limit" : `${span(left)} left of ${span(limit)}`)),
    limit > 0 && h("progress", { max: limit, value: limit - left, "aria-label": "Quota taken" }),
    h("p", { class: "muted small" }, taken, limit != null && ` It starts again on ${DAY.format(new Date(resets))}.`),
    left === 0 && notice("warn", "The quota is used up, so new recordings are refused. Whoever runs earmark for you can raise it."));
}

function storage({ limit_bytes: limit, used_bytes: used, reserved_bytes: reserved, left_bytes: left }) {
  return h("section", { class: "quota card stack", "aria-label": "Storage" },
    h("div", { class: "row spread" },
      h("h2", null, "Storage"),
      h("span", null, limit == null ? "Unlimited" : `${size(left)} left of ${size(limit)}`)),
    limit > 0 && h("progress", { max: limit, value: limit - left, "aria-label": "Storage taken" }),
    h("p", { class: "muted small" }, `${size(used)} of recordings${reserved ? `, and ${size(reserved)} set aside for unfinished uploads` : ""}.`),
    left === 0 && notice("warn", "The storage is full, so new recordings are refused. Delete some to make room."));
}
