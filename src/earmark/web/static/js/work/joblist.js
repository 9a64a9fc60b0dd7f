// Jobs with their filters, which are kept in the address.

import { h } from "../dom.js";
import { clock, midnight, moment } from "../format.js";
import { remember } from "../router.js";
import { empty, field, select, statusName } from "../ui.js";
import { jobButtons } from "./actions.js";
import { pagedList } from "./paged.js";
import { STATUSES, isActive, jobLink, jobStatus, remark } from "./parts.js";

export async function jobList({ address, query, signal, batch, nothing, onChange }) {
  const day = (value) => h("input", { type: "date", min: "1901-01-01", max: "2998-12-31", value });
  const controls = {
    status: select({ value: STATUSES.includes(query.status) ? query.status : "" },
      [["", "All"], ...STATUSES.map((status) => [status, statusName(status)])]),
    from: day(query.from),
    to: day(query.to),
    reference: h("input", { type: "search", dir: "auto", maxlength: 255, placeholder: "Your own id", value: query.reference }),
  };
  const read = () => Object.fromEntries(
    Object.entries(controls).map(([name, control]) => [name, control.validity.valid ? control.value.trim() : ""]));
  let chosen = read();

  function apply() {
    chosen = read();
    list.toFirstPage();
  }

  function clear() {
    Object.values(controls).forEach((control) => (control.value = ""));
    controls.status.focus();
    apply();
  }

  const changed = () => Promise.all([list.refresh(), onChange?.()]);
  const list = pagedList({
    label: "Recordings",
    path: "/v1/jobs",
    cursor: query.cursor,
    signal,
    isBusy: isActive,
    query: () => ({
      batch,
      status: chosen.status,
      external_id: chosen.reference,
      created_from: midnight(chosen.from),
      created_before: midnight(chosen.to, 1),
    }),
    onPage: (cursor) => signal.aborted || remember(address, { ...chosen, cursor }),
    nothing: () => (Object.values(chosen).some(Boolean)
      ? empty("search", "Nothing fits these filters", "Try another status or other dates.", h("button", { onclick: clear }, "Clear the filters"))
      : nothing()),
    columns: [
      ["Name", (job) => [jobLink(job), remark(job.error?.message, "wrong")], "lead"],
      ["Status", jobStatus, "state"],
      ["Length", (job) => clock(job.duration ?? job.estimated_seconds), "number"],
      ["Added", (job) => moment(job.created_at), "when wide"],
      ["Actions", (job) => jobButtons(job, changed, { compact: true }), "actions"],
    ],
  });
  return [
    h("div", { class: "filters", role: "search", "aria-label": "Filters", onchange: apply },
      field("Status", controls.status),
      field("Reference", controls.reference),
      field("Added from", controls.from),
      field("Added until", controls.to)),
    await list.start(),
  ];
}
