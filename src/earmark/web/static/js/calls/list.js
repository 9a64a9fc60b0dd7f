// A list of calls with its filters, and what can be done with a selection or with all that match.

import { h } from "preact";
import { useState } from "preact/hooks";
import { canErase } from "../api.js";
import { clock, count, moment, number } from "../format.js";
import { RedactionProgress, redactCalls } from "../redaction/stored.js";
import { FilterBar, useFilters } from "../view/filters.js";
import { button } from "../view/forms.js";
import { html } from "../view/html.js";
import { usePage } from "../view/paging.js";
import { empty, icon, listing, unseen } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { canCancel, cancelJob, canReplay, replayJob, rowButtons } from "./actions.js";
import { useColumns } from "./columns.js";
import { exportCalls } from "./downloads.js";
import { eraseCalls } from "./erasing.js";
import { inWords, isFiltered, toQuery, toSelection, useCallFilters } from "./filters.js";
import { callLink, callRemarks, isActive, workStatus } from "./parts.js";

/** @import { Call } from "../types.js" */
/** @import { Values } from "../view/filters.js" */
/** @import { Column, Content } from "../view/parts.js" */

const SMALL = { class: "small" };

/**
 * @param {object} props
 * @param {string} props.address The page's path.
 * @param {Record<string, string>} props.query
 * @param {string} [props.batch] Lists only this batch's calls.
 * @param {Content} props.nothing What it shows if there are no calls at all.
 */
export function CallList({ address, query, batch, nothing }) {
  const filters = useCallFilters(batch);
  const state = useFilters(
    address,
    filters.map(({ name }) => name),
    query,
  );
  /** @type {(values: Values) => Values} */
  const within = (values) => (batch ? { ...values, fields: { ...values.fields, batch } } : values);
  const page = usePage("/v1/calls", {
    query: { ...toQuery(within(state.applied)), sort: state.applied.fields.sort },
    place: state.place,
    isBusy: (/** @type {Call} */ call) => isActive(call),
    field: "calls",
  });
  const keys = [...new Set(page.rows.flatMap((call) => Object.keys(call.metadata)))].sort();
  const extra = useColumns(keys);
  const { selected, column, selectAll } = useSelection(
    page.rows,
    JSON.stringify([state.applied, state.place[0]]),
  );

  /** @type {Column<Call>[]} */
  const columns = [
    column,
    ["Name", (call) => [callLink(call), callRemarks(call)], "lead"],
    ["Call date", (call) => moment(call.recorded_at), "when"],
    ["Length", (call) => clock(call.seconds), "number"],
    ...extra.columns,
    ["Status", workStatus, "state"],
    [unseen("Actions"), rowButtons, "actions"],
  ];
  const shown = `${count(page.rows.length, "call")}${page.hasMore ? " on this page" : ""}`;
  const noMatch = empty(
    "search",
    "No call matches these filters",
    "Change or clear a filter to see more.",
  );
  return html`
    ${h(RedactionProgress, null)}
    ${h(FilterBar, { filters, state, keys })}
    <div class="card flush" aria-busy=${!page.isLoaded}>
      <div class="row toolbar">
        ${selectAll}
        <span class="muted small" role="status">
          ${selected.length ? `${number(selected.length)} selected` : page.rows.length > 0 ? shown : page.isLoaded && "No calls"}
        </span>
        ${selected.length ? selectionButtons(selected) : page.rows.length > 0 && matchButtons(within(state.latest))}
        ${button("Choose columns", extra.choose, SMALL)}
      </div>
      ${page.show((calls) => listing("Calls", calls, columns), isFiltered(state.applied) ? noMatch : nothing)}
    </div>`;
}

/**
 * Only calls that are shown can be selected, so nothing is ever done to one out of sight.
 * @param {Call[]} calls
 * @param {string} view Names the filters and the page. When it changes, the selection ends.
 */
function useSelection(calls, view) {
  const [ticked, setTicked] = useState({ view, calls: /** @type {string[]} */ ([]) });
  const selected = calls.filter(({ id }) => ticked.view === view && ticked.calls.includes(id));
  /** @param {Call[]} wanted */
  const select = (wanted) => setTicked({ view, calls: wanted.map(({ id }) => id) });
  /** @param {Call} call */
  function box(call) {
    const others = selected.filter((each) => each !== call);
    const isTicked = others.length < selected.length;
    return html`<input type="checkbox" aria-label="Select ${call.name}" checked=${isTicked}
      onChange=${() => select(isTicked ? others : [...others, call])} />`;
  }
  const isAll = selected.length === calls.length;
  const selectAll =
    calls.length > 0 &&
    html`<input type="checkbox" aria-label="Select all calls on this page" checked=${isAll}
      indeterminate=${selected.length > 0 && !isAll} onChange=${() => select(isAll ? [] : calls)} />`;
  /** @type {Column<Call>} */
  const column = [unseen("Selected"), box, "tick"];
  return { selected, column, selectAll };
}

/** @param {Call[]} calls */
function selectionButtons(calls) {
  const id = calls.map((call) => call.id);
  const which = html`<p>The ${count(calls.length, "call")} that you selected.</p>`;
  /** @type {(text: string, some: Call[], act: (job: string) => Promise<unknown>, said: string) => Content} */
  function forJobs(text, some, act, said) {
    async function work() {
      for (const job of new Set(some.map((call) => call.job))) await act(job);
      toast(`${count(some.length, "call")} ${said}`);
    }
    return some.length > 0 && button(`${text} (${some.length})`, work, { ...SMALL, key: text });
  }
  return [
    forJobs("Try again", calls.filter(canReplay), replayJob, "will be transcribed again."),
    forJobs(
      "Do not transcribe",
      calls.filter(canCancel),
      cancelJob,
      "will not be transcribed or billed.",
    ),
    button([icon("download"), "Export selected"], () => exportCalls({ id }, which), {
      ...SMALL,
      key: "export selected",
    }),
    canErase() &&
      button([icon("hide"), "Redact selected"], () => redactCalls({ id }, null), {
        ...SMALL,
        key: "redact selected",
      }),
    canErase() &&
      button([icon("trash"), "Erase selected"], () => eraseCalls({ id }, null), {
        class: "small danger",
        key: "erase selected",
      }),
  ];
}

/** @param {Values} values */
function matchButtons(values) {
  const isSome = isFiltered(values);
  const which = isSome
    ? html`<div><p>Every call that matches, on any page:</p>${inWords(values)}</div>`
    : html`<p>All of your calls.</p>`;
  const erase = () =>
    isSome
      ? eraseCalls(toSelection(values), which)
      : toast("First select the calls to erase, or set a filter such as a metadata value.", "warn");
  return [
    button(
      [icon("download"), isSome ? "Export all that match" : "Export all"],
      () => exportCalls(toQuery(values), which),
      { ...SMALL, key: "export" },
    ),
    canErase() &&
      button(
        [icon("hide"), isSome ? "Redact all that match" : "Redact all"],
        () => redactCalls(isSome ? toSelection(values) : { all_calls: true }, which),
        { ...SMALL, key: "redact" },
      ),
    canErase() &&
      button([icon("trash"), isSome ? "Erase all that match" : "Erase"], erase, {
        class: "small danger",
        key: "erase",
      }),
  ];
}
