// A report's rows, in the order of any of its columns.

import { useState } from "preact/hooks";
import { number } from "../format.js";
import { amount } from "../view/amounts.js";
import { html } from "../view/html.js";
import { pager } from "../view/paging.js";
import { icon, remark, unseen, words } from "../view/parts.js";
import { groupName, groupTitle, PERIODS } from "./groups.js";
import { CALLS } from "./measures.js";

/** @import { ReportRow } from "../types.js" */
/** @import { Content } from "../view/parts.js" */
/** @import { Measure } from "./measures.js" */

const ROWS_A_PAGE = 50;
export const GROUP = "group";
const { compare } = new Intl.Collator(undefined, { numeric: true });

/**
 * `order` is a measure's name or `GROUP`, after a minus for descending. Unknown values come last.
 * @type {(rows: ReportRow[], measures: Measure[], order: string) => ReportRow[]}
 */
export function sorted(rows, measures, order) {
  const sign = order.startsWith("-") ? -1 : 1;
  const measure = measures.find(({ name }) => name === order.replace(/^-/, ""));
  return rows.toSorted((...pair) => {
    const [one, other] = pair.map((row) => (measure ? measure.value(row) : row.group));
    if (one === null || other === null) return Number(one === null) - Number(other === null);
    return sign * (measure ? Number(one) - Number(other) : compare(`${one}`, `${other}`));
  });
}

/** @type {(measure: Measure, row: ReportRow) => Content} */
function cell(measure, row) {
  const value = measure.value(row);
  const text =
    value === null
      ? [html`<span aria-hidden="true">–</span>`, unseen("Unknown")]
      : amount(value, measure.unit);
  const href = measure.basis && measure.href(row);
  const waiting =
    measure === CALLS && row.unevaluated > 0 && `${number(row.unevaluated)} not yet evaluated`;
  return html`
    <td class="number">
      ${href ? html`<a href=${href}>${text}</a>` : text}${remark(measure.basis?.(row) ?? waiting)}
    </td>`;
}

/**
 * @param {object} props
 * @param {string} props.by
 * @param {ReportRow[]} props.rows In their order.
 * @param {ReportRow} props.total
 * @param {Measure[]} props.measures
 * @param {string} props.order
 * @param {(order: string) => void} props.onOrder
 */
export function ReportTable({ by, rows, total, measures, order, onOrder }) {
  const [wanted, setFirst] = useState(0);
  const first = wanted < rows.length ? wanted : 0;
  const last = Math.min(first + ROWS_A_PAGE, rows.length);

  /** @type {(column: { name: string, title: string }) => Content} */
  function heading({ name, title }) {
    const direction = { [name]: "ascending", [`-${name}`]: "descending" }[order];
    const isAscendingNext = direction ? direction === "descending" : name === GROUP;
    function turn() {
      setFirst(0);
      onOrder(isAscendingNext ? name : `-${name}`);
    }
    return html`
      <th scope="col" key=${name} class=${name === GROUP ? null : "number"} aria-sort=${direction}>
        <button class="quiet small" onClick=${turn}>
          ${words(title)}${direction && icon(direction === "ascending" ? "up" : "down")}
        </button>
      </th>`;
  }
  /** @type {(row: ReportRow, name: string) => Content} */
  const line = (row, name) => html`
    <tr key=${row.filter}>
      <th scope="row"><a href=${CALLS.href(row)}>${words(name)}</a></th>
      ${measures.map((measure) => cell(measure, row))}
    </tr>`;
  return html`
    <div class="card flush">
      <div class="scrolls" role="region" aria-label="Table of the report" tabindex="0">
        <table class="report">
          <thead><tr>${[{ name: GROUP, title: PERIODS.get(by) ?? groupTitle(by) }, ...measures].map(heading)}</tr></thead>
          <tbody>${rows.slice(first, last).map((row) => line(row, groupName(by, row)))}</tbody>
          <tfoot>${line(total, "Total")}</tfoot>
        </table>
      </div>
      ${pager(
        [
          ["Previous page", first > 0 && (() => setFirst(first - ROWS_A_PAGE))],
          ["Next page", last < rows.length && (() => setFirst(last))],
        ],
        `Rows ${number(first + 1)} to ${number(last)} of ${number(rows.length)}`,
      )}
    </div>`;
}
