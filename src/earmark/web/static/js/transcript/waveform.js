// One side's waveform, drawn again whenever its width changes.

import { h, svg } from "../dom.js";

const BAR_PIXELS = 4;
// Each side fills its own height, but hiss alone is not blown up to look like speech.
const QUIETEST_FULL_PEAK = 0.03;

/** `peaks` cover `covered` seconds, the last of which may lie past the recording's `duration`. */
export function waveform(peaks, covered, duration, signal) {
  const layers = ["ahead", "played"].map((kind) =>
    svg("svg", { class: kind, preserveAspectRatio: "none", "aria-hidden": true }, svg("path")));
  const element = h("div", { class: "wave" }, layers);
  const full = Math.max(QUIETEST_FULL_PEAK, ...peaks);
  const observer = new ResizeObserver(([{ contentRect }]) => {
    const count = Math.max(1, Math.floor(contentRect.width / BAR_PIXELS));
    const step = (peaks.length * duration) / covered / count;
    const bars = Array.from({ length: count }, (_, bar) => {
      const own = peaks.slice(Math.floor(bar * step), Math.ceil((bar + 1) * step));
      const level = own.reduce((sum, peak) => sum + peak, 0) / (own.length || 1) / full;
      const reach = (47 * level ** 0.7 + 0.5).toFixed(1);
      return `M${bar + 0.5} -${reach}V${reach}`;
    });
    for (const layer of layers) {
      layer.setAttribute("viewBox", `0 -52 ${count} 104`);
      layer.firstChild.setAttribute("d", bars.join(""));
    }
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return element;
}
