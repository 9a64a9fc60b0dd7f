// The access log, and how long it is kept.

import { h } from "preact";
import { get, request, url } from "../api.js";
import { historyHref } from "../calls/parts.js";
import { count, midnight } from "../format.js";
import { href } from "../router.js";
import { useData } from "../view/data.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { download } from "../view/download.js";
import { useFilters } from "../view/filters.js";
import { button, including, input, select, typing } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { usePage } from "../view/paging.js";
import { icon, quietly, records, section, twoLines, words } from "../view/parts.js";
import { useSetting } from "../view/setting.js";
import { toast } from "../view/toast.js";
import { ACCESS_LOG, authorName } from "./names.js";

/** @import { Author, Visit } from "../types.js" */
/** @import { Column } from "../view/parts.js" */
/** @typedef {{ days: number | null, version: number }} Retention */
/**
 * @typedef {{ id: string, at: string, actor: Author, action: string, call: string | null,
 *   job: string | null, target: string | null, details: Record<string, unknown> }} Entry
 */

/** @type {Record<string, string>} */
const ACTIONS = {
  signed_in: "Signed in",
  sign_in_refused: "Was refused sign-in",
  signed_out: "Signed out",
  read: "Read",
  played: "Played",
  searched: "Searched",
  exported: "Exported",
  submitted: "Uploaded",
  cancelled: "Cancelled",
  corrected: "Corrected",
  redacted: "Redacted",
  erased: "Erased",
  changed_settings: "Changed settings",
};
const FILTERS = ["actor", "call", "action", "from", "to"];
const LEAST_DAYS = 90;
const SECOND = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {Entry} entry */
const detailsText = ({ details }) =>
  Object.entries(details)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`)
    .join(" · ");

/** @param {Entry} entry */
function subject({ call, job, target }) {
  const id = (call ?? job) && html`<code class="unbroken">${call ?? job}</code>`;
  return [
    job ? html`<a href=${historyHref(job, call ?? undefined)}>${id}</a>` : id,
    target && html`<div><code>${target}</code></div>`,
  ];
}

/** @type {Column<Entry>[]} */
const COLUMNS = [
  ["When", ({ at }) => SECOND.format(new Date(at)), "unbroken"],
  [
    "Who",
    ({ actor }) =>
      html`<a href=${href(ACCESS_LOG, { actor: actor.id })} title="Only this person's entries">${authorName(actor)}</a>`,
    "wraps",
  ],
  [
    "What",
    (entry) =>
      twoLines(
        ACTIONS[entry.action] ?? entry.action,
        detailsText(entry) && words(detailsText(entry)),
      ),
    "wraps",
  ],
  [
    "Call or other subject",
    (entry) => (entry.call || entry.job || entry.target) && subject(entry),
    "wraps",
  ],
];

/** @type {(signal?: AbortSignal) => Promise<Retention>} */
const loadRetention = (signal) => get("/v1/access-log/settings", {}, signal);

/** @param {Visit} visit */
export default async ({ query, signal }) =>
  mount(h(AccessLog, { query, first: await loadRetention(signal) }), signal);

/** The API's filters. The last day is included. @param {Record<string, string>} fields */
const toQuery = ({ actor, call, action, from, to }) => ({
  actor,
  call,
  action,
  from: midnight(from),
  before: midnight(to, 1),
});

/** @param {{ query: Visit["query"], first: Retention }} props */
function AccessLog({ query, first }) {
  const { typed, applied, latest, change, place } = useFilters(ACCESS_LOG, FILTERS, query);
  const page = usePage("/v1/access-log", { query: toQuery(applied.fields), place });
  const { data: retention = first } = useData("retention", loadRetention, {
    first,
    isSettled: () => true,
  });
  /** @param {string} name */
  const bind = (name) => ({
    value: typed.fields[name],
    onInput: typing((text) => change({ fields: { ...typed.fields, [name]: text }, metadata: [] })),
  });
  const save = () =>
    download(url("/v1/access-log", { ...toQuery(latest.fields), format: "csv" }), "access-log.csv");
  const actions = including([["", "Any"], ...Object.entries(ACTIONS)], typed.fields.action);
  const kept = retention.days ? `for ${count(retention.days, "day")}` : "for ever";
  const isFiltered = Object.keys(applied.fields).length > 0;
  return section(
    "Access log",
    `Who did what, newest first. It holds no speech, cannot be edited, and is kept ${kept}.`,
    html`
      <div class="row">
        ${button("Retention", () => editRetention(retention))}
        ${button([icon("download"), "Download CSV"], save)}
      </div>`,
    html`
      <div class="columns padded log-filters" role="search" aria-label="Filters">
        ${input("Person", { ...bind("actor"), placeholder: "Email or id", autocapitalize: "off" })}
        ${input("Call", { ...bind("call"), placeholder: "Call or job id", autocapitalize: "off" })}
        ${select("Action", bind("action"), actions)}
        ${input("From", { ...bind("from"), type: "date" })}
        ${input("To", { ...bind("to"), type: "date" })}
      </div>`,
    page.show(
      (entries) => records("Entries", entries, COLUMNS),
      quietly(isFiltered ? "No entry matches these filters." : "There are no entries yet."),
    ),
  );
}

/** @param {Retention} first */
const editRetention = (first) =>
  openDialog("How long to keep the access log", function Edit({ close }) {
    const { values, bind, save, conflict } = useSetting(first, {
      load: loadRetention,
      toFields: ({ days }) => ({ days: String(days ?? "") }),
      labels: { days: "Days" },
    });
    const hint = `At least ${LEAST_DAYS}. Older entries are deleted for good. Leave it empty to keep them for ever.`;
    const field = input("Days", { ...bind("days"), type: "number", min: LEAST_DAYS }, hint);
    async function work() {
      const days = values.days ? Number(values.days) : null;
      await save((version) =>
        request("PUT", "/v1/access-log/settings", { body: { days, version } }),
      );
      toast("The retention is saved.");
    }
    return dialogForm(close, [conflict, field], { confirm: "Save", work });
  });
