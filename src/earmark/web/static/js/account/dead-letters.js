// The operator's list of failed jobs, which can be replayed.

import { post } from "../api.js";
import { count, moment, number } from "../format.js";
import { ask } from "../view/dialog.js";
import { button, including, options, rowButton, useFields } from "../view/forms.js";
import { html } from "../view/html.js";
import { usePage } from "../view/paging.js";
import { actionColumn, quietly, records, section, twoLines } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { reason } from "./health.js";

/** @typedef {{ tenant: string, job: string, error_code: string, error_message: string, attempts: number, failed_at: string }} Letter */
/** @typedef {{ tenant?: string, job?: string, error_code?: string }} Selection */

/** @type {import("../view/parts.js").Column<Letter>[]} */
const COLUMNS = [
  ["Job", (letter) => twoLines(letter.tenant, html`<code>${letter.job}</code>`), "wraps"],
  ["Reason", (letter) => twoLines(reason(letter.error_code), letter.error_message), "wraps"],
  ["Attempts", (letter) => number(letter.attempts), "number"],
  ["Failed", (letter) => moment(letter.failed_at), "number"],
  actionColumn(({ tenant, job }) => rowButton("Replay", job, () => replay({ tenant, job }))),
];

/** @param {Selection} selection */
async function replay(selection) {
  const body = Object.fromEntries(Object.entries(selection).filter(([, value]) => value));
  let [replayed, refused, cursor] = [0, 0, null];
  do {
    const part = await post("/v1/operator/dead-letters/replay", { ...body, cursor });
    [replayed, refused, cursor] = [
      replayed + part.replayed,
      refused + part.refused,
      part.next_cursor,
    ];
  } while (cursor);
  const done = `${count(replayed, "job is", "jobs are")} queued again.`;
  if (!refused) return toast(done);
  const causes = "The tenant may be suspended or at a limit, or the audio may be gone.";
  toast(`${done} ${number(refused)} could not be replayed. ${causes}`, "bad");
}

/** @param {Selection} selection */
function replayAll(selection) {
  const { tenant, error_code } = selection;
  const why = error_code ? ` with the reason “${reason(error_code)}”` : "";
  const effect = html`<p>
    ${`Every failed job of ${tenant || "all tenants"}${why} is queued again, also those on other pages. `}
    A job that then succeeds is billed to its tenant.
  </p>`;
  return ask("Replay these jobs?", effect, { confirm: "Replay", work: () => replay(selection) });
}

/** @param {{ tenants: string[], codes: string[] }} props */
export function DeadLetters({ tenants, codes }) {
  const { values, bind } = useFields({ tenant: "", error_code: "" });
  /** @type {ReturnType<typeof usePage<Letter>>} */
  const letters = usePage("/v1/operator/dead-letters", { query: { ...values, limit: 20 } });
  const tenantChoices = [["", "All tenants"], ...tenants.map((name) => [name, name])];
  const reasons = including(
    [["", ""], ...codes.map((code) => [code, code])],
    values.error_code,
  ).map(([code]) => [code, reason(code) || "All reasons"]);
  const controls = html`
    <div class="row controls">
      <select aria-label="Tenant" ...${bind("tenant")}>${options(including(tenantChoices, values.tenant))}</select>
      <select aria-label="Reason" ...${bind("error_code")}>${options(reasons)}</select>
      ${button("Replay all", () => letters.rows.length && replayAll(values), { "aria-disabled": !letters.rows.length })}
    </div>`;
  const isFiltered = values.tenant || values.error_code;
  return section(
    "Dead letters",
    "Jobs that will not be tried again until they are replayed.",
    controls,
    letters.show(
      (rows) =>
        records(
          "Dead letters",
          rows.map((row) => ({ ...row, id: row.job })),
          COLUMNS,
        ),
      quietly(isFiltered ? "No failed job matches." : "No job has failed for good."),
    ),
  );
}
