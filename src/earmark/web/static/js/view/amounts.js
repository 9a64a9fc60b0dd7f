// Numbers with their unit.

import { number, span } from "../format.js";

/** @import { Unit } from "../types.js" */

/** A share is from 0 to 1. @type {(value: number | null | undefined, unit: Unit) => string} */
export function amount(value, unit) {
  if (value == null) return "–";
  if (unit === "share") return `${number(100 * value)}%`;
  if (unit === "per_minute") return `${Math.round(value)} words/min`;
  if (unit === "seconds") return value < 60 ? `${number(value)} s` : span(value);
  return value.toLocaleString(undefined, { maximumFractionDigits: 2 });
}
