import { LANGUAGES } from "./work/known.js";

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const LANGUAGE_NAMES = new Intl.DisplayNames(["en"], { type: "language" });
const two = (number) => String(number).padStart(2, "0");

export const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: 1 });
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const moment = (iso) => (iso ? MOMENT.format(new Date(iso)) : "–");

/** A place in a recording, or its length: 4:05, or 1:04:05. */
export function clock(seconds) {
  if (seconds == null) return "–";
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** An amount of time: 40 s, 12.5 min or 3.2 h. */
export function span(seconds) {
  if (seconds == null) return "–";
  if (seconds < 60) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${number(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** A provider may name a language by something that is no language tag. */
export const language = (code) => (/^[a-z]{2,3}$/.test(code ?? "") ? LANGUAGE_NAMES.of(code) : (code ?? "–"));

/** [code, name] for each known language and for `current`, sorted by name. */
export const languageChoices = (current) =>
  [...new Set([...LANGUAGES, current].filter(Boolean))].map((code) => [code, language(code)]).sort(([, a], [, b]) => a.localeCompare(b));

/** The moment at which a date field's day begins in the user's time zone, or null without a day. */
export function midnight(day, daysLater = 0) {
  if (!day) return null;
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toJSON();
}
