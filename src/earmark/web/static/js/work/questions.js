// What only the user can tell about a file that was refused. Each answer is fields to send it with.

import { h } from "../dom.js";
import { count } from "../format.js";
import { dialog, field, select } from "../ui.js";

const CODECS = [
  ["s16le", "16-bit PCM"],
  ["ulaw", "G.711 μ-law"],
  ["alaw", "G.711 A-law"],
  ["g722", "G.722"],
  ["g729", "G.729"],
  ["gsm", "GSM"],
  ["vox", "Dialogic ADPCM (VOX)"],
  ["s16be", "16-bit PCM, big-endian"],
  ["u8", "8-bit PCM"],
];
const RATES = [6000, 8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000].map((rate) => [
  rate,
  `${rate / 1000} kHz`,
]);
const DATE_ORDERS = [
  ["dmy", "Day, month, year"],
  ["mdy", "Month, day, year"],
  ["ymd", "Year, month, day"],
];

/** @param {{ state: string, code?: string }} upload */
export const isHeaderless = ({ state, code }) =>
  state === "refused" && code === "raw_format_needed";

/**
 * [a button's text, its question], if the refusal names a field that would help.
 * @param {{ state: string, reason: string }} upload
 */
export function questionFor({ state, reason }) {
  if (state !== "refused") return null;
  if (reason.includes("field raw_format")) return ["Choose format", askForFormat];
  return /field (date_order|timezone)/.test(reason) ? ["Explain dates", askForDates] : null;
}

/** @type {(title: string, advice: string, controls: Record<string, [string, HTMLSelectElement]>) => Promise<Record<string, string> | false>} */
async function ask(title, advice, controls) {
  const fields = Object.values(controls).map(([label, control]) => field(label, control));
  const agreed = await dialog(
    title,
    [h("p", { class: "muted" }, advice), h("div", { class: "columns" }, fields)],
    { confirm: "Send again" },
  );
  return (
    agreed &&
    Object.fromEntries(Object.entries(controls).map(([name, [, { value }]]) => [name, value]))
  );
}

/** @param {number} files */
async function askForFormat(files) {
  const rate = select({ value: 8000 }, RATES);
  const codec = select(
    {
      onchange: () => {
        rate.value = codec.value === "g722" ? 16000 : 8000;
      },
    },
    CODECS,
  );
  const advice = `Your recorder's settings name the codec and the rate. They apply to ${count(files, "file")} with no header, and a wrong choice gives nonsense.`;
  const answer = await ask("How was it recorded?", advice, {
    codec: ["Codec", codec],
    rate: ["Sample rate", rate],
  });
  return answer && { raw_format: `${answer.codec}:${answer.rate}` };
}

function askForDates() {
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [...new Set([here, "UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [
    zone,
    zone,
  ]);
  return ask(
    "How are its dates written?",
    "The call list in this archive can be read in more than one way.",
    {
      date_order: ["Order", select(null, DATE_ORDERS)],
      timezone: ["Time zone", select(null, zones)],
    },
  );
}
