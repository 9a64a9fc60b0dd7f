import { h } from "preact";
import { administers, get, request } from "../api.js";
import { count, language } from "../format.js";
import { kindsInWords } from "../redaction/kinds.js";
import { describe } from "../speakers/picker.js";
import { useData } from "../view/data.js";
import { ask } from "../view/dialog.js";
import { button, rowButton } from "../view/forms.js";
import { html, mount } from "../view/html.js";
import { actionColumn, badge, records, remark, section, trouble, twoLines } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { redactionInWords } from "../work/applies.js";
import { createProfile, editProfile, priced } from "./profile-form.js";

/** @import { Profile } from "../types.js" */
/** @typedef {[{ items: Profile[] }, { name: string, version: number }]} State */

/** @param {Profile} profile */
const extras = ({ redact, mask_cards, words, glossary }) => html`
  <div class="row">
    ${redact.length > 0 && badge(`Redacts ${redact.includes("all") ? "all kinds" : count(redact.length, "kind")}`, "good")}
    ${mask_cards && badge("Cards masked", "good")}
    ${words && badge("Word timing")}
    ${glossary.length > 0 && badge(count(glossary.length, "glossary term"))}
  </div>
  ${!redact.includes("all") && remark(kindsInWords(redact))}`;

/** @type {import("../view/parts.js").Column<Profile>[]} */
const COLUMNS = [
  [
    "Name",
    ({ name, is_default, model, price_per_minute }) =>
      twoLines(
        [name, " ", is_default && badge("Default", "busy")],
        `Model: ${priced(model, price_per_minute)}`,
      ),
    "wraps",
  ],
  [
    "Language",
    (profile) =>
      (profile.language ? [profile.language] : profile.languages).map(language).join(", ") ||
      "Detected",
  ],
  ["Speakers", describe],
  ["Options", extras, "wraps"],
];

/** @type {(signal: AbortSignal) => Promise<State>} */
const load = (signal) =>
  Promise.all([get("/v1/profiles", {}, signal), get("/v1/default-profile", {}, signal)]);

/** @param {import("../types.js").Visit} visit */
export default async ({ signal }) => mount(h(Profiles, { first: await load(signal) }), signal);

/** @param {{ first: State }} props */
function Profiles({ first }) {
  const { data: [{ items }, chosen] = first, error } = useData("profiles", load, { first });
  // A profile's own id changes with each revision, which would drop the focus from its row.
  const rows = items.map((each) => ({
    ...each,
    id: each.name,
    is_default: each.name === chosen.name,
  }));
  const actions = actionColumn((/** @type {Profile} */ profile) => [
    !profile.is_default &&
      rowButton("Make default", profile.name, () => makeDefault(profile, chosen.version)),
    rowButton("Edit", profile.name, () => editProfile(profile)),
  ]);
  const create = () => createProfile(items.find(({ name }) => name === "default") ?? items[0]);
  return section(
    "Profiles",
    "A profile is a saved way to transcribe. Uploads use the default unless they name another.",
    administers() && button("New profile", create, { class: "primary" }),
    trouble(error),
    records("Profiles", rows, administers() ? [...COLUMNS, actions] : COLUMNS),
  );
}

/** @param {Profile} profile @param {number} version That of the choice that is shown. */
function makeDefault(profile, version) {
  const { name, redact, mask_cards } = profile;
  async function work() {
    try {
      await request("PUT", "/v1/default-profile", { body: { name, version } });
    } catch (error) {
      if (/** @type {{ code?: string }} */ (error).code !== "stale_version") throw error;
      const now = await get("/v1/default-profile");
      throw new Error(
        `Nothing was saved, because someone else has just made ${now.name} the default. To change it anyway, cancel and choose again.`,
      );
    }
    toast(`${name} is now the default.`);
  }
  const effect = html`
    <p>New uploads that name no profile will use it, also those from programs.</p>
    <p>Redaction: ${redactionInWords(redact, mask_cards)}</p>`;
  return ask(`Make ${name} the default?`, effect, { confirm: "Make default", work });
}
