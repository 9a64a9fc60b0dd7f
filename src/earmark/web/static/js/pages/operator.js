import { failures, figures, reason, warnings, workers } from "../account/health.js";
import { quietly, section, twoLines } from "../account/parts.js";
import { tenantTable } from "../account/tenants.js";
import { get, keepFresh } from "../api.js";
import { h } from "../dom.js";
import { moment, number } from "../format.js";
import { badge, pageHead } from "../ui.js";
import { patch } from "../work/live.js";
import { pagedList } from "../work/paged.js";

const LETTER_COLUMNS = [
  ["Job", (letter) => twoLines(letter.tenant, h("code", null, letter.job))],
  ["Reason", (letter) => twoLines(reason(letter.error_code), letter.error_message), "wraps"],
  ["Attempts", (letter) => number(letter.attempts), "number wide"],
  ["Failed", (letter) => moment(letter.failed_at), "number wide"],
];

export default async function operator({ signal }) {
  const connection = h("span", { role: "status" });
  const warned = h("div", { class: "stack warnings" });
  const summary = h("div", { class: "account-figures" });
  const [working, failing, customers] = [h("div"), h("div"), h("div")];
  const letters = pagedList({
    label: "Dead letters",
    path: "/v1/operator/dead-letters",
    columns: LETTER_COLUMNS,
    signal,
    query: () => ({ limit: 20 }),
    nothing: () => quietly("No job has failed for good."),
    inSection: true,
  });

  async function refresh() {
    try {
      const [overview, tenants] = await Promise.all([
        get("/v1/operator/overview", {}, signal), get("/v1/operator/tenants", {}, signal), letters.refresh(),
      ]);
      patch(connection, badge("Live", "good"));
      patch(warned, warnings(overview));
      patch(summary, figures(overview));
      patch(working, workers(overview));
      patch(failing, failures(overview));
      patch(customers, tenantTable(tenants.items, refresh));
    } catch (error) {
      patch(connection, badge("Out of date: trying again", "bad"));
      throw error;
    }
  }

  await refresh();
  keepFresh(refresh, 3, signal);
  return [
    pageHead("Operations", "The whole installation, with no speech or file names.", connection),
    warned,
    summary,
    h("div", { class: "account-pair" },
      section("Workers", "The processes that are running now.", null, working),
      section("Failures by reason", "Every attempt that has failed, retried or not.", null, failing)),
    section("Tenants", null, null, customers),
    section("Dead letters", "Jobs that will not be tried again until they are replayed.", null, letters.element),
  ];
}
