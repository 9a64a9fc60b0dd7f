// Asking how audio with no header was recorded, since nothing in such a file tells.

import { h } from "../dom.js";
import { count } from "../format.js";
import { dialog, field, select } from "../ui.js";

const CODECS = [
  ["s16le", "16-bit PCM"], ["ulaw", "G.711 μ-law"], ["alaw", "G.711 A-law"], ["g722", "G.722"], ["g729", "G.729"], ["gsm", "GSM"],
  ["vox", "Dialogic ADPCM (VOX)"], ["s16be", "16-bit PCM, big-endian"], ["u8", "8-bit PCM"],
];
const RATES = [6000, 8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000].map((rate) => [rate, `${rate / 1000} kHz`]);

export const isHeaderless = ({ state, code }) => state === "refused" && code === "raw_format_needed";
export const mayBeHeaderless = ({ state, reason }) => state === "refused" && reason.includes("raw_format");

/** Resolves to `CODEC:RATE`, or to null if the question is cancelled. */
export async function askForFormat(files) {
  const rate = select({ value: 8000 }, RATES);
  const codec = select({ onchange: () => (rate.value = codec.value === "g722" ? 16000 : 8000) }, CODECS);
  const agreed = await dialog("How was it recorded?", [
    h("p", { class: "muted" }, `Your recorder's settings name the codec and the rate. They apply to ${count(files, "file")} with no header, and a wrong choice gives nonsense.`),
    h("div", { class: "columns" }, field("Codec", codec), field("Sample rate", rate)),
  ], { confirm: "Send again" });
  return agreed ? `${codec.value}:${rate.value}` : null;
}
