// The speakers of a transcript, each with a colour, a role and a share of the talk.

import { h } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { canWrite } from "../api.js";
import { clock } from "../format.js";
import { dialogForm, openDialog } from "../view/dialog.js";
import { input, options, select, typing } from "../view/forms.js";
import { html } from "../view/html.js";
import { badge, icon, notice, words } from "../view/parts.js";
import { toast } from "../view/toast.js";
import { useUnsaved } from "../view/unsaved.js";
import { Conflict, follow, givingRole, merging, renaming, tidy } from "./edits.js";
import { BY_VOICE } from "./picker.js";
import { ROLES, roleBeside, talkTimes, voice } from "./turns.js";

/** @import { LiveTranscript } from "../transcript/live.js" */
/** @import { Talk } from "../types.js" */
/** @import { Plan } from "./edits.js" */
/** @import { Speaker, Transcript } from "./turns.js" */

/**
 * A dialog's view of the transcript: as it was opened, until the user is told of a conflict.
 * @param {LiveTranscript} live
 */
function useSeen(live) {
  const [seen, setSeen] = useState(live.current);
  /** @param {Plan} plan */
  const save = (plan) =>
    live.save(plan, seen).catch((error) => {
      if (error instanceof Conflict) setSeen(live.current);
      throw error;
    });
  return { seen, save };
}

/** @type {(live: LiveTranscript, first: string) => Promise<unknown>} */
function rename(live, first) {
  const opened = live.current;
  const onFocus = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
    target.value === first && target.select();
  return openDialog("Rename the speaker", function Rename({ close }) {
    const { seen, save } = useSeen(live);
    const [name, setName] = useState(first);
    useUnsaved(tidy(name) === first ? null : name);
    const rules = { dir: "auto", required: true, maxlength: 64, autocomplete: "off" };
    const field = input(
      "Name",
      { ...rules, value: name, onInput: typing(setName), onFocus },
      "It is used in this transcript and its downloads.",
    );
    const work = () => save(renaming(follow(first, opened, seen), tidy(name)));
    return dialogForm(close, field, { confirm: "Rename", work });
  });
}

/** @type {(live: LiveTranscript, first: string) => Promise<unknown>} */
function merge(live, first) {
  const opened = live.current;
  return openDialog("Merge two speakers", function Merge({ close }) {
    const { seen, save } = useSeen(live);
    const label = follow(first, opened, seen);
    const others = seen.speakers.map((speaker) => speaker.label).filter((each) => each !== label);
    const [chosen, setChosen] = useState({ into: others[0], seen });
    const into = follow(chosen.into, chosen.seen, seen);
    const onInput = typing((value) => setChosen({ into: value, seen }));
    const choices = others.map((each) => [each, each]);
    const content = html`
      ${select("Merge into", { required: true, value: into, onInput }, choices)}
      <p>
        ${"Every line of "}<strong>${words(label)}</strong>
        ${" goes to this speaker, who keeps their name and role. To undo it, move the lines back one by one."}
      </p>`;
    return dialogForm(close, content, { confirm: "Merge", work: () => save(merging(label, into)) });
  });
}

/** @param {{ live: LiveTranscript, speaker: Speaker }} props */
function RolePicker({ live, speaker: { label, role } }) {
  const [pending, setPending] = useState(/** @type {string | null} */ (null));
  // Arrow keys change a list at each step, so each save waits for the one before it.
  const saving = useRef(Promise.resolve());
  /** @param {string} value */
  async function choose(value) {
    setPending(value);
    const own = saving.current
      .then(() => live.save(givingRole(label, value || null), live.current))
      .catch((error) => toast(error.message, "bad"));
    saving.current = own;
    await own;
    if (saving.current === own) setPending(null);
  }
  return html`
    <select aria-label="Role of ${label}" value=${pending ?? role ?? ""} onInput=${typing(choose)}>
      ${options([["", "No role"], ...Object.entries(ROLES)])}
    </select>`;
}

/** @param {{ live: LiveTranscript, transcript: Transcript, talk?: Record<string, Talk> }} props */
export function Speakers({ live, transcript, talk }) {
  const { speakers, segments, warnings } = transcript;
  const estimates = useMemo(() => talkTimes(transcript), [transcript]);
  const element = useRef(/** @type {HTMLElement | null} */ (null));

  /** The focus goes to the speaker who has the lines afterwards. @param {string} label */
  async function mergeAndFocus(label) {
    await merge(live, label);
    const now = follow(label, transcript, live.current);
    const place = live.current.speakers.findIndex((speaker) => speaker.label === now);
    const buttons = element.current?.querySelectorAll("li")[place]?.querySelectorAll("button");
    buttons?.[buttons.length - 1].focus();
  }

  /** @type {(speaker: Speaker, place: number) => unknown} */
  function row(speaker, place) {
    const { label, role } = speaker;
    const measured = talk?.[label];
    // An older transcript has no times of detected speech.
    const [seconds, share, source] =
      measured?.share == null
        ? [estimates[place].seconds, estimates[place].share, ", estimated from the lines"]
        : [measured.talk_seconds, measured.share, ""];
    const roleName = roleBeside(label, role);
    const renameButton = html`
      <button class="quiet small" aria-label="Rename ${label}"
        onClick=${() => rename(live, label)}>${words(label)}${icon("edit")}</button>`;
    const mergeButton = html`
      <button class="quiet small" aria-label="Merge ${label}" onClick=${() => mergeAndFocus(label)}>Merge</button>`;
    return html`
      <li class=${voice(speakers, label)}>
        <span class="who">${canWrite() ? renameButton : words(label)}</span>
        ${canWrite() ? h(RolePicker, { live, speaker }) : roleName && badge(roleName)}
        <span class="share muted small" title="Share of the talk, and talk time${source}">
          ${talk && html`${Math.round(100 * share)}%<span>${` · ${clock(seconds)}`}</span>`}
        </span>
        ${canWrite() && speakers.length > 1 && mergeButton}
      </li>`;
  }

  const hasFailed = warnings.some(({ code }) => code === "diarization_failed");
  if (!speakers.length && (hasFailed || !segments.length)) return null;
  return html`
    <section aria-label="Speakers" ref=${element}>
      ${speakers.length ? html`<ul class="speakers">${speakers.map(row)}</ul>` : howToGetThem()}
    </section>`;
}

const howToGetThem = () =>
  notice(
    "",
    "This transcript has no speakers. To get them, ",
    canWrite() ? html`<a href="#/upload">upload the file again</a>` : "have it uploaded again",
    ` with Speakers set to “${BY_VOICE}”. That makes a new transcript, and is a new charge.`,
  );
