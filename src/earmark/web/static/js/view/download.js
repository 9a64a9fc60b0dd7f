import { problemOf, sessionHeaders, unreachable } from "../api.js";

/**
 * Have the browser save what an address gives, straight to the disk.
 * A link cannot report a refusal, so the start of the answer is fetched first.
 * @param {string} address
 */
export async function download(address, fileName = "") {
  const headers = sessionHeaders();
  const answer = await fetch(address, { headers }).catch(() => Promise.reject(unreachable()));
  if (!answer.ok) throw await problemOf(answer);
  await answer.body?.cancel();
  Object.assign(document.createElement("a"), { href: address, download: fileName }).click();
}
