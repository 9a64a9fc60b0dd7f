import { h } from "preact";
import { erasureStatus, receiptHref, selectedBy } from "../calls/erasing.js";
import { callsTabs } from "../calls/parts.js";
import { count, moment } from "../format.js";
import { authorName } from "../people/names.js";
import { useFilters } from "../view/filters.js";
import { html, mount } from "../view/html.js";
import { usePage } from "../view/paging.js";
import { empty, listing, pageHead, remark } from "../view/parts.js";

/** @import { Receipt, Visit } from "../types.js" */

/** @type {import("../view/parts.js").Column<Receipt>[]} */
const COLUMNS = [
  [
    "Receipt",
    (receipt) => [
      html`<a class="name" href=${receiptHref(receipt)}>Erasure of ${moment(receipt.created_at)}</a>`,
      remark(`By ${selectedBy(receipt)}`),
      receipt.author && remark(["Erased by ", authorName(receipt.author)]),
    ],
    "lead",
  ],
  ["Calls", (receipt) => count(receipt.calls, "call"), "number"],
  ["Status", erasureStatus, "state"],
];

/** @param {Visit} visit */
export default ({ query, signal }) => mount(h(Erasures, { query }), signal);

/** @param {{ query: Visit["query"] }} props */
function Erasures({ query }) {
  const { place } = useFilters("/erasures", [], query);
  const page = usePage("/v1/erasures", {
    place,
    isBusy: (/** @type {Receipt} */ receipt) => !receipt.done,
  });
  const advice =
    "To erase a customer's calls, filter the list of calls by their metadata, and choose “Erase all that match”.";
  const nothing = empty("trash", "Nothing has been erased", advice);
  return html`
    ${pageHead("Erasure receipts", "Each shows when calls were erased and how many, and nothing of the calls.")}
    ${callsTabs("erasures")}
    <div class="card flush">${page.show((rows) => listing("Receipts", rows, COLUMNS), nothing)}</div>`;
}
