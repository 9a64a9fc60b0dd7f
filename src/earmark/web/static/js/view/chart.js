// Charts in SVG. Places are percentages, so text keeps its size at any width.

import { amount } from "./amounts.js";
import { html } from "./html.js";
import { words } from "./parts.js";

/** @import { Unit } from "../types.js" */
/** @import { Content } from "./parts.js" */
/**
 * @typedef {object} Point
 * @property {number} at Its place on the axis, from 0. A place without a point stays a gap.
 * @property {string} name
 * @property {number[]} values One for each series.
 * @property {string} [href]
 */

const MOST_TICK_CHARACTERS = 64;
const BAR_SHARE = 0.78;

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(3)}%`;

/** Round levels from 0 to at least `most`, each with its text. @type {(most: number, unit: Unit) => [number, string][]} */
function levels(most, unit) {
  /** @type {[size: number, suffix: string]} */
  let scale = unit === "share" ? [0.01, "%"] : [1, ""];
  if (unit === "seconds")
    scale = most < 120 ? [1, " s"] : most < 7200 ? [60, " min"] : [3600, " h"];
  const [size, suffix] = scale;
  const isWhole = unit === "count" && Number.isInteger(most);
  const rough = Math.max(most / size / 4, isWhole ? 1 : 0.01);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  const steps = Math.max(1, Math.ceil(most / size / step - 1e-9));
  return Array.from({ length: steps + 1 }, (_, at) => [
    at * step * size,
    `${amount(at * step, "count")}${suffix}`,
  ]);
}

/** A chart is one stop for Tab, and the arrow keys move among its links. @param {KeyboardEvent & { currentTarget: Element }} event */
function moveFocus(event) {
  const links = [...event.currentTarget.querySelectorAll("a")];
  const at = links.findIndex((link) => link.matches(":focus"));
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 }[event.key];
  if (to === undefined || event.altKey) return;
  event.preventDefault();
  links[to]?.focus();
}

/**
 * Values over time, as columns or as a line that breaks at each gap.
 * @param {object} chart
 * @param {string} chart.label
 * @param {Unit} chart.unit
 * @param {string[]} chart.series
 * @param {Point[]} chart.points In order.
 * @param {number} chart.places How many the axis has.
 * @param {(at: number) => string} chart.tick A place's short name.
 * @param {boolean} [chart.isLine]
 * @returns {Content}
 */
export function timeChart({ label, unit, series, points, places, tick, isLine }) {
  const grid = levels(Math.max(0, ...points.flatMap(({ values }) => values)), unit);
  const [top] = grid[grid.length - 1];
  /** @param {number} at */
  const x = (at) => percent(at / places);
  /** @param {number} value */
  const y = (value) => percent(1 - value / top);
  // A few columns would otherwise be as wide as the page.
  const width = Math.min(BAR_SHARE, places / 10) / series.length;
  const firstLink = points.find(({ href }) => href);

  /** @type {(at: number, value: number, which: number) => Content} */
  function mark(at, value, which) {
    if (isLine)
      return html`<circle class="series-${which}" cx=${x(at + 0.5)} cy=${y(value)} r=${places > 60 ? 2 : 4} />`;
    const shown = value && Math.max(value, top / 200); // A little must not look like none.
    return html`<rect class="series-${which}" x=${x(at + 0.5 + (which - series.length / 2) * width)}
      y=${y(shown)} width=${x(width)} height=${percent(shown / top)} />`;
  }

  /** @param {Point} point */
  function drawn(point) {
    const { at, name, values, href } = point;
    const said = `${name}: ${values.map((value, which) => `${series[which]} ${amount(value, unit)}`).join(", ")}`;
    const content = html`
      <title>${said}</title>
      <rect class="place" x=${x(at)} width=${x(1)} height="100%" />
      ${values.map((value, which) => mark(at, value, which))}`;
    return href
      ? html`<a href=${href} aria-label=${said} tabindex=${point === firstLink ? 0 : -1}>${content}</a>`
      : html`<g>${content}</g>`;
  }

  const joins = points.slice(1).flatMap(({ at, values }, before) =>
    isLine && points[before].at === at - 1
      ? values.map(
          (value, which) => html`<line class="series-${which}" x1=${x(at - 0.5)} x2=${x(at + 0.5)}
            y1=${y(points[before].values[which])} y2=${y(value)} />`,
        )
      : [],
  );
  const every = Math.ceil((places * tick(places - 1).length) / MOST_TICK_CHARACTERS);
  const ticks = Array.from(
    { length: Math.ceil(places / every) },
    (
      _,
      nth,
    ) => html`<text class="tick ${nth % 4 && places > 3 ? "minor" : ""}" x=${x(nth * every + 0.5)}
      y="100%" dy="18">${tick(nth * every)}</text>`,
  );
  const legend = series.map((name, which) => html`<span class="series-${which}">${name}</span>`);
  return html`
    <figure class="time-chart" data-series=${series.length}>
      ${series.length > 1 && html`<figcaption class="row small">${legend}</figcaption>`}
      <svg role=${firstLink ? "group" : "img"} aria-label=${label} onKeyDown=${moveFocus}>
        <g aria-hidden="true">
          ${grid.map(
            ([value, text]) => html`
              <line class="grid" x2="100%" y1=${y(value)} y2=${y(value)} />
              <text class="level" x="-8" y=${y(value)}>${text}</text>`,
          )}
          ${ticks}${joins}
        </g>
        ${points.map(drawn)}
      </svg>
    </figure>`;
}

/**
 * One bar for each name, from the side, so that a long name can be read.
 * @type {(label: string, unit: Unit, bars: { name: Content, value: number | null, href?: string }[]) => Content}
 */
export function barChart(label, unit, bars) {
  const top = unit === "share" ? 1 : Math.max(...bars.map(({ value }) => value ?? 0)) || 1;
  return html`
    <ul class="bar-chart plain" aria-label=${label}>
      ${bars.map(
        ({ name, value, href }) => html`
          <li>
            <${href ? "a" : "div"} href=${href}>
              ${words(name)}
              <svg aria-hidden="true"><rect width=${percent((value ?? 0) / top)} height="100%" rx="3" /></svg>
              <span class="number">${value === null ? "Unknown" : amount(value, unit)}</span>
            <//>
          </li>`,
      )}
    </ul>`;
}
