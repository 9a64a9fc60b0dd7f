// Leaving for the company's identity provider, and coming back.

import { url } from "../api.js";

/** Anyone can write an address, so the page never shows text from it. @type {Record<string, string>} */
const REFUSALS = {};
const FAILED = "Single sign-on did not work. Try again, or ask your administrator.";

/** @returns {string} */
export const rememberedTenant = () => localStorage.tenant ?? "";

/** @param {string} tenant */
export function startSso(tenant) {
  localStorage.tenant = tenant;
  sessionStorage.wanted = location.hash;
  location.assign(url("/v1/sso/start", { tenant }));
}

/** Go on to the page that was wanted before the sign-in. */
export function resumeAfterSso() {
  const { wanted } = sessionStorage;
  delete sessionStorage.wanted;
  if (wanted?.startsWith("#/")) history.replaceState(null, "", wanted);
}

/** Why the sign-in failed, if the address says that it did. @param {string} hash */
export function refusalIn(hash) {
  if (!hash.startsWith("#error=")) return undefined;
  const code = new URLSearchParams(hash.slice(1)).get("error") ?? "";
  return Object.hasOwn(REFUSALS, code) ? REFUSALS[code] : FAILED;
}
