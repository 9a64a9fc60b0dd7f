// One erasure: its progress, and then its receipt.

import { h } from "preact";
import { get, path, url } from "../api.js";
import { erasureStatus, selectedBy } from "../calls/erasing.js";
import { callsTabs } from "../calls/parts.js";
import { count, moment, number } from "../format.js";
import { authorName } from "../people/names.js";
import { useData } from "../view/data.js";
import { html, mount } from "../view/html.js";
import { facts, icon, notice, pageHead, trouble } from "../view/parts.js";

/** @import { Receipt, Visit } from "../types.js" */

/** @type {(id: string, signal: AbortSignal) => Promise<Receipt>} */
const load = (id, signal) => get(path`/v1/erasures/${id}`, {}, signal);

/** @param {Visit} visit */
export default async ({ id, signal }) =>
  mount(h(Erasure, { first: await load(id, signal) }), signal);

/** @param {{ first: Receipt }} props */
function Erasure({ first }) {
  const { id } = first;
  const { data: receipt = first, error } = useData(id, (signal) => load(id, signal), {
    first,
    isBusy: ({ done }) => !done,
  });
  const { done, calls, calls_left, shared } = receipt;
  const standing = done
    ? `${count(calls, "call was", "calls were")} erased.`
    : `${number(calls - calls_left)} of ${count(calls, "call")} erased so far. It goes on if you leave this page.`;
  const kept = `The audio of ${count(shared, "call")} is still stored, because a call that was not erased has the same audio.`;
  const save = html`
    <a class="button" href=${url(path`/v1/erasures/${id}`)} download="${id}.json">${icon("download")}Download the receipt</a>`;
  return html`
    ${pageHead("Erasure receipt", html`<span role="status">${standing}</span>`, done && save)}
    ${callsTabs("erasures")}
    ${trouble(error)}
    ${shared > 0 && notice("warn", kept)}
    <div class="card">
      ${facts([
        ["Status", erasureStatus(receipt)],
        ["Erased by", authorName(receipt.author)],
        ["Chosen by", selectedBy(receipt)],
        ["Started", moment(receipt.created_at)],
        ["Finished", receipt.finished_at && moment(receipt.finished_at)],
        ["Calls", number(calls)],
        ["Jobs, with their transcripts", number(receipt.jobs)],
        ["Audio files", number(receipt.recordings)],
        ["Receipt id", html`<code>${id}</code>`],
      ])}
    </div>`;
}
