// The speakers of a transcript, each with a colour, a role and a share of the talk.

import { fill, h, words } from "../dom.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { dialog, field, notice, select, toast } from "../ui.js";
import { follow, givingRole, merging, renaming, tidy } from "./edits.js";
import { BY_VOICE } from "./picker.js";
import { ROLES, roleBeside, talkTimes, voice } from "./turns.js";

/**
 * @typedef {import("./turns.js").Transcript} Transcript
 * @typedef {(plan: import("./edits.js").Plan, seen: Transcript) => Promise<void>} Save
 */

/**
 * `transcript` changes in place, and `draw` then shows it. Without `save` there are no controls.
 * @param {Transcript} transcript @param {Save | null} save
 */
export function speakerList(transcript, save) {
  const element = h("section", { "aria-label": "Speakers" });
  let drawn = { ...transcript };

  function draw() {
    const { label, part } = element.querySelector(":focus")?.dataset ?? {};
    const { speakers, segments, warnings } = transcript;
    const times = talkTimes(transcript);
    const rows = speakers.map((speaker, place) => row(speaker, times[place]));
    const failed = warnings.some(({ code }) => code === "diarization_failed");
    element.hidden = !rows.length && (failed || !segments.length);
    fill(element, rows.length ? h("ul", { class: "speakers" }, rows) : howToGetThem(Boolean(save)));
    if (part) focus(follow(label, drawn, transcript), part);
    drawn = { ...transcript };
  }

  /** @type {(label: string, part: string) => void} */
  function focus(label, part) {
    const own = [...element.querySelectorAll("[data-part]")].filter(
      ({ dataset }) => dataset.label === label,
    );
    (own.find(({ dataset }) => dataset.part === part) ?? own[0])?.focus();
  }

  /** @type {(speaker: import("./turns.js").Speaker, time: { seconds: number, share: number }) => HTMLElement} */
  function row({ label, role }, { seconds, share }) {
    /** @type {(part: string, name: string) => object} */
    const named = (part, name) => ({ "data-label": label, "data-part": part, "aria-label": name });
    /** @type {(part: string, action: typeof rename, ...content: unknown[]) => HTMLElement} */
    const button = (part, action, ...content) => {
      const onclick = async () => focus(await action(label), part);
      const props = { ...named(part, `${part} ${label}`), class: "quiet small", onclick };
      return h("button", props, content);
    };
    const roles = select({ ...named("Role", `Role of ${label}`), value: role }, [
      ["", "No role"],
      ...Object.entries(ROLES),
    ]);
    roles.onchange = () => giveRole(label, roles.value || null);
    const roleName = roleBeside(label, role);
    const name = save ? button("Rename", rename, words(label), icon("edit")) : words(label);
    return h(
      "li",
      { class: voice(transcript.speakers, label) },
      h("span", { class: "who" }, name),
      save ? roles : roleName && h("span", { class: "badge" }, roleName),
      h(
        "span",
        { class: "share muted small", title: "Share of the talk, and talk time" },
        `${Math.round(100 * share)}%`,
        h("span", null, ` · ${clock(seconds)}`),
      ),
      save && transcript.speakers.length > 1 && button("Merge", merge, "Merge"),
    );
  }

  /** Arrow keys change a list at each step, so each waits for the one before it. */
  let saving = Promise.resolve();
  /** @type {(label: string, role: string | null) => void} */
  function giveRole(label, role) {
    saving = saving
      .then(() => save?.(givingRole(label, role), { ...transcript }))
      .catch((error) => {
        toast(error.message, "bad");
        draw();
      });
  }

  /** Resolves to the speaker's label afterwards. @param {string} label */
  async function rename(label) {
    const props = { dir: "auto", required: true, maxlength: 64, autocomplete: "off" };
    const name = h("input", { ...props, value: label });
    const work = async () => {
      const seen = { ...transcript };
      try {
        await save?.(renaming(label, tidy(name.value)), seen);
      } finally {
        label = follow(label, seen, transcript);
      }
    };
    const content = field("Name", name, "It is used in this transcript and its downloads.");
    const closed = dialog("Rename the speaker", content, { confirm: "Rename", work });
    name.select();
    await closed;
    return label;
  }

  /** @param {string} label */
  async function merge(label) {
    const [into, about] = [h("select", { required: true }), h("p")];
    /** @param {string} [chosen] */
    const offer = (chosen) => {
      const others = transcript.speakers.filter((speaker) => speaker.label !== label);
      const option = (/** @type {string} */ value) =>
        h("option", { value, selected: value === chosen }, value);
      fill(
        into,
        others.map((speaker) => option(speaker.label)),
      );
      fill(
        about,
        "Every line of ",
        h("strong", null, words(label)),
        " goes to this speaker, who keeps their name and role. To undo it, move the lines back one by one.",
      );
    };
    const work = async () => {
      const [seen, chosen] = [{ ...transcript }, into.value];
      try {
        await save?.(merging(label, chosen), seen);
      } finally {
        label = follow(label, seen, transcript);
        offer(follow(chosen, seen, transcript));
      }
    };
    offer();
    await dialog("Merge two speakers", [field("Merge into", into), about], {
      confirm: "Merge",
      work,
    });
    return label;
  }

  draw();
  return { element, draw };
}

/** @param {boolean} canUpload */
const howToGetThem = (canUpload) =>
  notice(
    "",
    "This transcript has no speakers. To get them, ",
    canUpload ? h("a", { href: "#/upload" }, "upload the file again") : "have it uploaded again",
    ` with Speakers set to “${BY_VOICE}”. That makes a new transcript, and is a new charge.`,
  );
