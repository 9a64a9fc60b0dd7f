// Leaving for the company's identity provider, and coming back.

import { url } from "../api.js";

/** Anyone can write an address, so the page never shows text from it. @type {Record<string, string>} */
const REFUSALS = {
  sso_not_set_up:
    "That company has no single sign-on here. Check its name, or sign in another way.",
  sign_in_expired: "That sign-in took too long, or began in another browser. Try again.",
  no_group: "None of your groups has access to earmark. Ask your administrator.",
  user_disabled: "Your account is disabled. Ask your administrator.",
  provider_refused:
    "The identity provider did not let you in. If that is a mistake, ask your administrator.",
  provider_failed:
    "The identity provider cannot be reached, or gave no usable answer. Try again later.",
  issuer_mismatch:
    "The identity provider is not the issuer that is set. Ask your administrator to check it.",
  invalid_id_token:
    "The identity provider's answer could not be verified. Ask your administrator to check the settings.",
  address_refused:
    "earmark may not contact this identity provider. Whoever runs earmark can allow its address.",
  rate_limited: "There were too many attempts. Try again in a minute.",
};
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
  return Object.hasOwn(REFUSALS, code) ? `${REFUSALS[code]} (${code})` : FAILED;
}
