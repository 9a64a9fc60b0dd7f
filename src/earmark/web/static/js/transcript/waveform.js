// A lane of the player for each speaker, drawn again whenever its width changes.

import { fill, h, svg } from "../dom.js";
import { lanes, voice } from "../speakers/turns.js";

const BAR_PIXELS = 4;
// Each lane fills its own height, but hiss alone is not blown up to look like speech.
const QUIETEST_FULL_PEAK = 0.03;
const BLANK_PEAKS = 1000;

/**
 * Returns a function that draws the lanes into `element`. Until there are peaks, the turns alone
 * are drawn.
 * @param {HTMLElement} element @param {AbortSignal} signal
 */
export function waveforms(element, signal) {
  let paint = () => {};
  const observer = new ResizeObserver(() => paint());
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());

  /** @type {(transcript: import("../speakers/turns.js").Transcript, found: import("../speakers/turns.js").Peaks | null) => void} */
  return (transcript, found) => {
    const { duration, speakers } = transcript;
    const level = speakers.length ? QUIETEST_FULL_PEAK / 8 : 0;
    const peaks = found ?? {
      channels: [Array(BLANK_PEAKS).fill(level)],
      seconds_per_peak: duration / BLANK_PEAKS,
    };
    const parts = lanes(transcript, peaks);
    const loudest = Math.max(QUIETEST_FULL_PEAK, ...peaks.channels.map((all) => Math.max(...all)));
    paint = () => {
      const count = Math.max(1, Math.floor(element.clientWidth / BAR_PIXELS));
      // The last peak may lie past the recording's end.
      const step = duration / peaks.seconds_per_peak / count;
      fill(
        element,
        parts.map(({ own, other }, place) => {
          const turns = levels(own, count, step, Math.max(QUIETEST_FULL_PEAK, ...own));
          const rest = levels(found ? other : [], count, step, loudest);
          const spoken = turns.map((level) => level || null);
          const unspoken = rest.map((level, bar) => (turns[bar] ? null : level));
          const kind = `${found ? "wave" : ""} lane ${voice(speakers, speakers[place]?.label)}`;
          return h(
            "div",
            { class: kind },
            bars("other", unspoken),
            bars("ahead", spoken),
            bars("played", spoken),
          );
        }),
      );
    };
    paint();
  };
}

/** @type {(peaks: number[], count: number, step: number, full: number) => number[]} */
const levels = (peaks, count, step, full) =>
  Array.from({ length: count }, (_, bar) => {
    const own = peaks.slice(Math.floor(bar * step), Math.ceil((bar + 1) * step));
    return Math.min(own.reduce((sum, peak) => sum + peak, 0) / (own.length || 1) / full, 1);
  });

/** @type {(kind: string, heights: (number | null)[]) => SVGElement} */
function bars(kind, heights) {
  const strokes = heights.map((level, bar) => {
    if (level === null) return "";
    const reach = (47 * level ** 0.7 + 0.5).toFixed(1);
    return `M${bar + 0.5} -${reach}V${reach}`;
  });
  const box = { viewBox: `0 -52 ${heights.length} 104`, preserveAspectRatio: "none" };
  return svg(
    "svg",
    { class: kind, ...box, "aria-hidden": true },
    svg("path", { d: strokes.join("") }),
  );
}
