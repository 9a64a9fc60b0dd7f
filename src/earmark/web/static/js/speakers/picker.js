// One choice of how speakers are told apart, which stands for three options of the API.

import { count } from "../format.js";
import { options, select, typing } from "../view/forms.js";
import { html } from "../view/html.js";

/** @import { Content } from "../view/parts.js" */
/** @typedef {{ channels: string, diarize: boolean, num_speakers: number | null }} Options */

const MAX_SPEAKERS = 64;
/** @type {Record<string, string>} */
const METHODS = {
  auto: "By channel, if each has one",
  "auto+voice": "By channel, or else by voice",
  split: "Always by channel",
  "split+voice": "By channel, or by voice if mono",
  "mix+voice": "Always by voice",
  mix: "Do not tell them apart",
};
export const BY_VOICE = METHODS["auto+voice"];

/** @param {Options} options */
const methodOf = ({ channels, diarize }) => (diarize ? `${channels}+voice` : channels);

/** @param {Options} options */
export const toChoice = (options) => `${methodOf(options)} ${options.num_speakers ?? 0}`;

/** @type {(choice: string) => Options} */
export function toOptions(choice) {
  const [method, number] = choice.split(" ");
  const [channels, voice] = method.split("+");
  return { channels, diarize: Boolean(voice), num_speakers: voice ? Number(number) : 0 };
}

/** @param {Options} options */
export const describe = (options) =>
  METHODS[methodOf(options)] + (options.num_speakers ? ` (${options.num_speakers})` : "");

/** @param {Options[]} profiles Those whose choice it must be able to show. */
function methodChoices(profiles) {
  // It differs so little from "auto+voice" that it would only confuse.
  const unused = profiles.every((each) => methodOf(each) !== "split+voice") && "split+voice";
  return Object.entries(METHODS).filter(([name]) => name !== unused);
}

const VOICE_CHOICES = Array.from({ length: MAX_SPEAKERS + 1 }, (_, voices) => [
  String(voices),
  voices ? count(voices, "voice") : "Find out how many voices",
]);
const MONO_HINT = "A mono recording gets speakers only by voice.";

/** @type {(profiles: Options[], choice: string, onChange: (choice: string) => void) => Content} */
export function speakerFields(profiles, choice, onChange) {
  const [method, voices] = choice.split(" ");
  const isByVoice = method.endsWith("+voice");
  const onInput = typing((other) => onChange(`${other} ${other.endsWith("+voice") ? voices : 0}`));
  return html`
    <div class="field">
      ${select("Speakers", { value: method, onInput }, methodChoices(profiles), !isByVoice && MONO_HINT)}
      <select aria-label="How many voices" hidden=${!isByVoice} value=${voices}
        onInput=${typing((number) => onChange(`${method} ${number}`))}>
        ${options(VOICE_CHOICES)}
      </select>
    </div>`;
}
