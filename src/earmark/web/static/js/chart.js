// Lengths of time by day, as groups of bars. Places are percentages, so text keeps its size.

import { h, svg } from "./dom.js";
import { number, span } from "./format.js";

const percent = (share) => `${(100 * share).toFixed(3)}%`;

/** `days` are { name, seconds }, from the first of the month, with a figure for each of `series`. */
export function dayChart(label, series, days) {
  const { ticks, top, unit } = axis(Math.max(...days.flatMap((day) => day.seconds)));
  const group = 1 / days.length;
  const bar = (0.78 * group) / series.length;
  const level = (seconds) => percent(1 - seconds / top);
  const lines = ticks.map((seconds) => [
    svg("line", { x2: "100%", y1: level(seconds), y2: level(seconds) }),
    svg("text", { class: "level", x: -8, y: level(seconds) }, `${number(seconds / unit.seconds)} ${unit.name}`),
  ]);
  const groups = days.map(({ name, seconds }, day) =>
    svg("g", null,
      svg("title", null, [name, ...series.map((each, n) => `${each}: ${span(seconds[n])}`)].join("\n")),
      svg("rect", { class: "day", x: percent(day * group), width: percent(group), height: "100%" }),
      seconds.map((value, n) => {
        const shown = value && Math.max(value, top / 200); // A little use must not look like none.
        return svg("rect", { class: `series-${n}`, x: percent((day + 0.11) * group + n * bar), y: level(shown), width: percent(bar), height: percent(shown / top) });
      }),
      svg("text", { class: day % 5 ? "date minor" : "date", x: percent((day + 0.5) * group), y: "100%", dy: 18 }, day + 1)));
  return h("figure", { class: "day-chart" },
    h("figcaption", { class: "row small" }, series.map((name, n) => h("span", { class: `series-${n}` }, name))),
    svg("svg", { role: "img", "aria-label": label }, lines, groups));
}

function axis(most) {
  const [seconds, name] = most < 120 ? [1, "s"] : most < 7200 ? [60, "min"] : [3600, "h"];
  const rough = Math.max(most / seconds, 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = seconds * power * [1, 2, 5, 10].find((times) => times * power >= rough);
  const steps = Math.max(1, Math.ceil(most / step));
  return { ticks: Array.from({ length: steps + 1 }, (_, n) => n * step), top: steps * step, unit: { seconds, name } };
}
