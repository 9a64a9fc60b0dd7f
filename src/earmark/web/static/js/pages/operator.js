import { h } from "preact";
import { DeadLetters } from "../account/dead-letters.js";
import { failures, figures, warnings, workers } from "../account/health.js";
import { tenantSection } from "../account/tenants.js";
import { get } from "../api.js";
import { useData } from "../view/data.js";
import { html, mount } from "../view/html.js";
import { badge, pageHead, section, trouble } from "../view/parts.js";

/** @typedef {[import("../account/health.js").Overview, { items: import("../account/tenants.js").Tenant[] }]} State */

/** @type {(signal: AbortSignal) => Promise<State>} */
const load = (signal) =>
  Promise.all([get("/v1/operator/overview", {}, signal), get("/v1/operator/tenants", {}, signal)]);

/** @param {import("../types.js").Visit} visit */
export default async ({ signal }) => mount(h(Operations, { first: await load(signal) }), signal);

/** @param {{ first: State }} props */
function Operations({ first }) {
  const { data: [overview, tenants] = first, error } = useData("overview", load, {
    first,
    isBusy: () => true,
  });
  const names = tenants.items.map(({ name }) => name);
  const connection = error ? badge("Out of date: trying again", "bad") : badge("Live", "good");
  return html`
    ${pageHead("Operations", "The whole installation, with no speech or file names.", connection)}
    ${trouble(error)}
    ${warnings(overview)}
    <div class="account-figures">${figures(overview)}</div>
    <div class="account-pair">
      ${section("Workers", "The processes that are running now.", null, workers(overview))}
      ${section("Failures by reason", "Every attempt that has failed, retried or not.", null, failures(overview))}
    </div>
    ${tenantSection(tenants.items)}
    ${h(DeadLetters, { tenants: names, codes: Object.keys(overview.dead_letters) })}`;
}
