import { canWrite, keepFresh, path, post } from "../api.js";
import { h } from "../dom.js";
import { moment, number } from "../format.js";
import { href } from "../router.js";
import { badge, empty, select, toast } from "../ui.js";
import { pagedList } from "../work/paged.js";
import { actions, rowButton, section, twoLines } from "./parts.js";

export const EVENTS = { "job.succeeded": "Transcribed", "job.failed": "Failed", "job.cancelled": "Cancelled" };
const STATUSES = { pending: ["Waiting", "warn"], delivered: ["Delivered", "good"], failed: ["Given up", "bad"] };
const OUTCOMES = {
  bad_response: "The answer made no sense",
  timeout: "No answer in time",
  unresolved: "The address was not found",
  address_refused: "The address is not allowed",
  connection_failed: "Could not connect",
  tls_failed: "Could not connect securely",
  secret_key_missing: "Waiting for the server's secret key",
};

function outcome({ tries }) {
  const last = tries.at(-1);
  if (!last) return "Not tried yet";
  return OUTCOMES[last.outcome] ?? `Answered ${last.http_status}`;
}

export async function deliveryLog(hook, signal) {
  const deliveries = path`/v1/webhooks/${hook.id}/deliveries`;
  const choices = Object.entries(STATUSES).map(([status, [text]]) => [status, text]);
  const filter = select({ "aria-label": "Show", onchange: () => log.toFirstPage() }, [["", "All messages"], ...choices]);
  const columns = [
    ["Event", (sent) => twoLines(h("a", { href: href(`/jobs/${sent.job}`), "data-id": sent.event }, EVENTS[sent.event_type]), moment(sent.created_at))],
    ["Status", (sent) => twoLines(badge(...STATUSES[sent.status]), outcome(sent))],
    ["Tries", (sent) => twoLines(number(sent.tries.length), sent.tries.length > 0 && `Last ${moment(sent.tries.at(-1).started_at)}`), "wide"],
    ["Next try", (sent) => moment(sent.next_try_at), "wide"],
  ];
  if (canWrite()) columns.push(actions((sent) => rowButton("Send again", `the message of ${moment(sent.created_at)}`, sent.id, () => redeliver(sent))));

  async function redeliver(sent) {
    await post(deliveries + path`/${sent.id}/redeliver`);
    toast("It is being sent again.");
    await log.refresh();
  }

  const nothing = () => empty("pulse", "No messages", filter.value ? "None has this status." : "One appears here for each recording that ends from now on.");
  const query = () => ({ status: filter.value, limit: 20 });
  const log = pagedList({ label: "Deliveries", path: deliveries, columns, signal, query, nothing, inSection: true });
  await log.refresh();
  keepFresh(log.refresh, 3, signal);
  return [h("p", null, h("a", { href: href("/settings/webhooks") }, "All webhooks")), section("Deliveries", hook.url, filter, log.element)];
}
