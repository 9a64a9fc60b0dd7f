import { administers, path, post } from "../api.js";
import { historyHref } from "../calls/parts.js";
import { moment, number } from "../format.js";
import { button, options, useFields } from "../view/forms.js";
import { html } from "../view/html.js";
import { usePage } from "../view/paging.js";
import { actionColumn, badge, empty, records, section, twoLines } from "../view/parts.js";
import { toast } from "../view/toast.js";

/** @typedef {{ id: string, url: string }} Webhook */
/**
 * @typedef {object} Delivery
 * @property {string} id
 * @property {string} job
 * @property {string} event_type
 * @property {string} status
 * @property {string} created_at
 * @property {string | null} next_try_at
 * @property {{ started_at: string, outcome: string, http_status: number | null }[]} tries
 */

/** @type {Record<string, string>} */
export const EVENTS = {
  "job.succeeded": "Transcribed",
  "job.failed": "Failed",
  "job.cancelled": "Cancelled",
  "rule.matched": "Matched by a rule",
};
/** @type {Record<string, [string, string]>} */
const STATUSES = {
  pending: ["Waiting", "warn"],
  delivered: ["Delivered", "good"],
  failed: ["Given up", "bad"],
};
/** @type {Record<string, string>} */
const OUTCOMES = {
  bad_response: "The answer made no sense",
  timeout: "No answer in time",
  unresolved: "The address was not found",
  address_refused: "The address is not allowed",
  connection_failed: "Could not connect",
  tls_failed: "Could not connect securely",
  secret_key_missing: "Waiting for the server's secret key",
};

/** @param {Delivery} delivery */
function outcome({ tries }) {
  const last = tries.at(-1);
  if (!last) return "Not tried yet";
  return OUTCOMES[last.outcome] ?? `Answered ${last.http_status}`;
}

/** @param {{ hook: Webhook }} props */
export function Deliveries({ hook }) {
  const route = path`/v1/webhooks/${hook.id}/deliveries`;
  const { values, bind } = useFields({ status: "" });
  const isBusy = (/** @type {Delivery} */ sent) => sent.status === "pending";
  const log = usePage(route, { query: { ...values, limit: 20 }, isBusy });

  /** @param {Delivery} sent */
  function again(sent) {
    const work = () =>
      post(route + path`/${sent.id}/redeliver`).then(() => toast("It is being sent again."));
    const label = `Send again the message of ${moment(sent.created_at)}`;
    return administers() && button("Send again", work, { class: "small", "aria-label": label });
  }

  /** @type {import("../view/parts.js").Column<Delivery>[]} */
  const columns = [
    [
      "Event",
      (sent) =>
        twoLines(
          html`<a href=${historyHref(sent.job)}>${EVENTS[sent.event_type]}</a>`,
          moment(sent.created_at),
        ),
    ],
    ["Status", (sent) => twoLines(badge(...STATUSES[sent.status]), outcome(sent))],
    [
      "Tries",
      ({ tries }) =>
        twoLines(
          number(tries.length),
          tries.length > 0 && `Last ${moment(tries.at(-1)?.started_at)}`,
        ),
    ],
    ["Next try", (sent) => moment(sent.next_try_at)],
    actionColumn(again),
  ];
  const choices = Object.entries(STATUSES).map(([status, [text]]) => [status, text]);
  const filter = html`<select aria-label="Show" ...${bind("status")}>${options([["", "All messages"], ...choices])}</select>`;
  const advice = values.status
    ? "None has this status."
    : "One appears here for each recording that ends from now on.";
  return html`
    <p><a href="#/settings/webhooks">All webhooks</a></p>
    ${section(
      "Deliveries",
      hook.url,
      filter,
      log.show(
        (rows) => records("Deliveries", rows, columns),
        empty("pulse", "No messages", advice),
      ),
    )}`;
}
