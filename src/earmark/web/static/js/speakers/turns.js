// Who speaks when, worked out from a transcript.

/**
 * @typedef {{ start: number, end: number, text: string, speaker: string | null,
 *   language?: string | null, channel: number | null,
 *   words?: { start: number, end: number, text: string }[] }} Segment
 * @typedef {{ label: string, role: string | null }} Speaker
 * @typedef {{ revision: number, duration: number, language: string | null, segments: Segment[],
 *   speakers: Speaker[], warnings: { code: string, message: string }[],
 *   redactions: { kind: string, start: number, end: number }[] }} Transcript
 * @typedef {{ channels: number[][], seconds_per_peak: number }} Peaks
 */

const COLOURS = 8;
/** @type {Record<string, string>} */
export const ROLES = { agent: "Agent", customer: "Customer" };

/** The class that gives a speaker's colour. @type {(all: Speaker[], label: string | null) => string} */
export function voice(speakers, label) {
  const place = speakers.findIndex((speaker) => speaker.label === label);
  return place < 0 && speakers.length ? "voice-none" : `voice-${Math.max(place, 0) % COLOURS}`;
}

/** A role's name, unless the label says it already. @type {(label: string, role: string | null) => string | null} */
export const roleBeside = (label, role) =>
  role && role !== label.toLowerCase() ? ROLES[role] : null;

/** The length of each speaker's lines, pauses included, and their share of all speakers'. @param {Transcript} transcript */
export function talkTimes({ segments, speakers }) {
  const own = Map.groupBy(segments, (segment) => segment.speaker);
  const seconds = speakers.map(({ label }) =>
    (own.get(label) ?? []).reduce((sum, { start, end }) => sum + end - start, 0),
  );
  const total = seconds.reduce((sum, each) => sum + each, 0) || 1;
  return seconds.map((each) => ({ seconds: each, share: each / total }));
}

/**
 * Each speaker's part of the peaks. `own` is their turns, and `other` is sound on their channel
 * that is nobody's, such as music. With no speakers there is one lane, which has everything.
 * @type {(transcript: Transcript, peaks: Peaks) => { own: number[], other: number[] }[]}
 */
export function lanes({ segments, speakers }, { channels, seconds_per_peak: step }) {
  const mixed = channels[0].map((_, at) => Math.max(...channels.map((peaks) => peaks[at])));
  if (!speakers.length) return [{ own: mixed, other: [] }];
  /** @param {Segment} segment */
  const trackOf = ({ channel }) => channels[channel ?? -1] ?? mixed;
  const unclaimed = new Map([mixed, ...channels].map((peaks) => [peaks, [...peaks]]));
  const turns = Map.groupBy(segments, (segment) => segment.speaker);
  return speakers.map(({ label }) => {
    const own = mixed.map(() => 0);
    let other = own;
    for (const turn of turns.get(label) ?? []) {
      const [peaks, from, to] = [trackOf(turn), turn.start / step, turn.end / step];
      other = unclaimed.get(peaks) ?? [];
      for (let at = Math.floor(from); at < Math.min(to, own.length); at++) {
        // In a long recording, one peak covers the turns of several speakers.
        const part = Math.min(to, at + 1) - Math.max(from, at);
        own[at] = Math.min(own[at] + part * peaks[at], mixed[at]);
        other[at] = 0;
      }
    }
    return { own, other };
  });
}
