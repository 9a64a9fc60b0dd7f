// Calls, figures and the rates of rules, by day, week or a metadata key.

import { h } from "preact";
import { get, url, withQuery } from "../api.js";
import { datesFirst, isFiltered, toQuery, useCallFilters } from "../calls/filters.js";
import { uploadLink } from "../calls/parts.js";
import { count, number } from "../format.js";
import { byKey, groupName, groupTitle, isByTime, PERIODS, timeAxis } from "../reports/groups.js";
import { useMetadataKeys } from "../reports/keys.js";
import { CALLS, measuresOf } from "../reports/measures.js";
import { GROUP, ReportTable, sorted } from "../reports/table.js";
import { amount } from "../view/amounts.js";
import { barChart, timeChart } from "../view/chart.js";
import { useData } from "../view/data.js";
import { download } from "../view/download.js";
import { FilterBar, useFilters } from "../view/filters.js";
import { button, including, select, typing } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { empty, icon, notice, pageHead, remark, trouble, words } from "../view/parts.js";

/** @import { Measure } from "../reports/measures.js" */
/** @import { Report, ReportRow, Visit } from "../types.js" */
/** @import { Content } from "../view/parts.js" */

const MOST_BARS = 15;
const { timeZone: timezone } = new Intl.DateTimeFormat().resolvedOptions();

/** @param {Visit} visit */
export default ({ query, signal }) => mount(h(Reports, { query }), signal);

/** @param {{ query: Record<string, string> }} props */
function Reports({ query }) {
  const filters = datesFirst(useCallFilters());
  const names = ["by", "measure", "order", ...filters.map(({ name }) => name)];
  const state = useFilters("/reports", names, query);
  const { typed, applied, latest } = state;
  const keys = useMetadataKeys();
  const asked = { by: applied.fields.by ?? "day", timezone, ...toQuery(applied) };
  /** @type {(signal: AbortSignal) => Promise<Report & { by: string }>} */
  const load = async (signal) => ({ ...(await get("/v1/reports", asked, signal)), by: asked.by });
  const {
    data: report,
    error,
    isCurrent,
  } = useData(withQuery("", asked), load, {
    isSettled: ({ total }) => total.unevaluated === 0,
  });

  /** @type {(fields: Record<string, string>) => void} */
  const set = (fields) => state.change({ ...typed, fields: { ...typed.fields, ...fields } });
  const measures = report ? measuresOf(report) : [CALLS];
  const measure = measures.find(({ name }) => name === latest.fields.measure) ?? CALLS;
  const by = latest.fields.by ?? "day";
  const groupings = [...PERIODS, ...keys.map((key) => [byKey(key), `Metadata: ${key}`])];
  const lead = [
    select(
      "Group by",
      { value: by, onInput: typing((by) => set({ by, order: "" })) },
      including(groupings, by),
    ),
    select(
      "Chart",
      { value: measure.name, onInput: typing((measure) => set({ measure })) },
      measures.map(({ name, title }) => [name, title]),
    ),
  ];

  /** @param {Report & { by: string }} report */
  function body({ by, rows: given, total, truncated }) {
    if (!total.calls) return html`<div class="card">${noCalls(isFiltered(applied))}</div>`;
    const order = latest.fields.order ?? `-${isByTime(by) ? GROUP : measure.name}`;
    const rows = sorted(given, measures, order);
    const onOrder = (/** @type {string} */ order) => set({ order });
    return html`
      ${truncated && notice("warn", `There are more groups than the ${number(rows.length)} here. The total counts them all.`)}
      ${chart(by, rows, total, measure)}
      ${h(ReportTable, { by, rows, total, measures, order, onOrder })}
      ${remark("A figure is the mean over the calls for which it is known. A rule’s rate leaves out the calls whose result is unknown.")}`;
  }

  const save = () => download(url("/v1/reports", { ...asked, format: "csv" }), "report.csv");
  return html`
    ${pageHead("Reports", `Days and weeks are in your time zone, ${timezone}.`, button([icon("download"), "Download CSV"], save))}
    ${h(FilterBar, { filters, state, keys, lead })}
    ${trouble(error)}
    <div class="stack" aria-busy=${!isCurrent}>
      <p class="muted" role="status">${isCurrent ? report && coverage(report.total) : "Loading…"}</p>
      ${report && body(report)}
    </div>`;
}

/** @param {ReportRow} total */
const coverage = ({ calls, unevaluated, untranscribed }) =>
  [
    count(calls, "call"),
    unevaluated > 0 && `${number(unevaluated)} not yet evaluated, so the figures may still change`,
    untranscribed > 0 && `${number(untranscribed)} without a transcript`,
  ]
    .filter(Boolean)
    .join(" · ");

/** @param {boolean} hasFilters */
const noCalls = (hasFilters) =>
  hasFilters
    ? empty("search", "No call matches these filters", "Change or clear a filter to see more.")
    : empty(
        "trend",
        "Nothing to report yet",
        "Each call is counted here once it is uploaded.",
        uploadLink("Upload calls"),
      );

/** @type {(by: string, rows: ReportRow[], total: ReportRow, measure: Measure) => Content} */
function chart(by, rows, total, measure) {
  const { title, unit, value, href } = measure;
  const label = `${title}, by ${groupTitle(by)}`;
  const known = rows.filter((row) => value(row) !== null);

  function overTime() {
    const { places, placeOf, tick } = timeAxis(by, rows);
    const points = known
      .map((row) => ({
        at: placeOf(row),
        name: groupName(by, row),
        values: [value(row) ?? 0],
        href: href(row),
      }))
      .sort((one, other) => one.at - other.at);
    return timeChart({
      label,
      unit,
      series: [title],
      points,
      places,
      tick,
      isLine: measure !== CALLS,
    });
  }
  function byValue() {
    const bars = rows
      .slice(0, MOST_BARS)
      .map((row) => ({ name: groupName(by, row), value: value(row), href: href(row) }));
    return [
      barChart(label, unit, bars),
      rows.length > MOST_BARS && remark(`These are the table’s first ${MOST_BARS} rows.`),
    ];
  }
  const unknown = html`<p class="muted nothing">This is not known for any of these calls.</p>`;
  return html`
    <section class="card stack">
      <div class="row spread">
        <h2>${words(label)}</h2>
        ${known.length > 0 && html`<span class="muted">${`Overall: ${amount(value(total), unit)}`}</span>`}
      </div>
      ${known.length ? (isByTime(by) ? overTime() : byValue()) : unknown}
    </section>`;
}
