// A month's usage: the caller's own, or that of the tenant that the operator has chosen.

import { h } from "preact";
import { useState } from "preact/hooks";
import {
  byDay,
  byProfile,
  monthName,
  quota,
  storage,
  streamed,
  totals,
  unreported,
} from "../account/usage.js";
import { get, path, url } from "../api.js";
import { remember } from "../router.js";
import { useData } from "../view/data.js";
import { options, typing } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { icon, pageHead, trouble } from "../view/parts.js";

/** @typedef {{ month: string, report: import("../account/usage.js").Report }} Shown */

const MONTHS_OFFERED = 36;

/** @param {number} back */
function monthsAgo(back) {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toJSON().slice(0, 7);
}

/** @type {(tenant: string | undefined, month: string, signal: AbortSignal) => Promise<Shown>} */
async function load(tenant, month, signal) {
  const route = tenant ? path`/v1/operator/tenants/${tenant}/usage` : "/v1/usage";
  return { month, report: await get(route, { period: month }, signal) };
}

/** @param {import("../types.js").Visit} visit */
export default async function usage({ id: tenant, query, signal }) {
  const month = /^2\d{3}-(0[1-9]|1[0-2])$/.test(query.month) ? query.month : monthsAgo(0);
  return mount(h(Usage, { tenant, first: await load(tenant, month, signal) }), signal);
}

/** @param {{ tenant?: string, first: Shown }} props */
function Usage({ tenant, first }) {
  const [month, setMonth] = useState(first.month);
  const { data, error } = useData(month, (signal) => load(tenant, month, signal), {
    first,
    isSettled: () => true,
  });
  const onInput = typing((chosen) => {
    setMonth(chosen);
    remember(tenant ? `/operator/${tenant}/usage` : "/usage", { month: chosen });
  });
  const recent = Array.from({ length: MONTHS_OFFERED }, (_, back) => monthsAgo(back));
  const choices = [...new Set([...recent, first.month])].map((each) => [each, monthName(each)]);
  const ledger = url("/v1/usage/ledger", { period: month, format: "csv" });
  return html`
    ${tenant && html`<p><a href="#/operator">All tenants</a></p>`}
    ${pageHead(
      tenant ? `Usage of ${tenant}` : "Usage",
      "Duplicates, retries and failures are free. Days and months are in UTC.",
      html`<select aria-label="Month" value=${month} onInput=${onInput}>${options(choices)}</select>`,
      !tenant &&
        html`<a class="button" href=${ledger} download="ledger-${month}.csv">${icon("download")}Download CSV</a>`,
    )}
    ${trouble(error)}
    ${data && body(data)}`;
}

/** @param {Shown} shown */
const body = ({ month, report }) => [
  totals(report),
  unreported(report),
  streamed(report),
  byDay(month, report),
  byProfile(report),
  quota(report),
  storage(report),
];
