// The parts of a page that have no state. They are plain functions, so their arguments are checked.

import { PATHS } from "../icons.js";
import { html } from "./html.js";

/** @typedef {import("preact").ComponentChildren} Content */
/**
 * A heading, the content of a row's cell, and a class for both.
 * @template T
 * @typedef {[Content, (row: T) => Content, string?]} Column
 */

/** @param {string} name */
export const icon = (name) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;

/** Somebody's own words, which may run from right to left. @param {Content} text */
export const words = (text) => html`<bdi>${text}</bdi>`;

/** For screen readers only. @param {Content} text */
export const unseen = (text) => html`<span class="unseen">${text}</span>`;

/** @param {Content} text */
export const badge = (text, tone = "") => html`<span class="badge ${tone}">${text}</span>`;

/** A small line under something, if there is any text. @param {Content} text */
export const remark = (text, tone = "muted") =>
  text ? html`<p class="small ${tone}">${text}</p>` : null;

/** @type {(tone: string, ...content: Content[]) => Content} */
export const notice = (tone, ...content) =>
  html`<div class="notice ${tone}" role=${tone === "bad" ? "alert" : null}>${content}</div>`;

/**
 * Why data could not be loaded. That the server is down is said above the page, once.
 * @param {import("../api.js").Problem} [error]
 */
export const trouble = (error) => (error?.status ? notice("bad", error.message) : null);

/** @type {(title: Content, subtitle?: Content, ...actions: Content[]) => Content} */
export const pageHead = (title, subtitle, ...actions) => html`
  <div class="page-head">
    <div><h1 tabindex="-1">${title}</h1>${subtitle && html`<p class="muted">${subtitle}</p>`}</div>
    <div class="row">${actions}</div>
  </div>`;

/** @type {(picture: string, title: string, advice: Content, action?: Content) => Content} */
export const empty = (picture, title, advice, action) =>
  html`<div class="empty">${icon(picture)}<h2>${title}</h2><p>${advice}</p>${action}</div>`;

/** @type {(name: string, value: Content, note?: Content) => Content} */
export const figure = (name, value, note) => html`
  <div class="card figure" role="group" aria-label=${name}>
    <span class="muted">${name}</span><strong>${value}</strong>
    <span class="muted small">${note}</span>
  </div>`;

/** @type {(label: string, links: [text: string, href: string, isCurrent: boolean][]) => Content} */
export const tabs = (label, links) => html`
  <nav class="tabs" aria-label=${label}>
    ${links.map(
      ([text, href, isCurrent]) =>
        html`<a href=${href} aria-current=${isCurrent ? "page" : null}>${text}</a>`,
    )}
  </nav>`;

/** @type {(label: string, fraction: number) => Content} */
export const meter = (label, fraction) => html`
  <div class="meter">
    <progress max="1" value=${fraction} aria-label=${label} />
    <span class="muted small number" aria-hidden="true">${Math.floor(100 * fraction)}%</span>
  </div>`;

/** Terms and their content. Those without any are left out. @param {Content[][]} pairs */
export const facts = (pairs) => html`
  <dl class="facts">
    ${pairs.map(([term, content]) => (content ? html`<div><dt>${term}</dt><dd>${content}</dd></div>` : null))}
  </dl>`;

/** @type {(title: string, about: Content, action: Content, ...content: Content[]) => Content} */
export const section = (title, about, action, ...content) => html`
  <section class="card flush account">
    <header class="row spread"><div><h2>${title}</h2>${remark(about)}</div>${action}</header>
    ${content}
  </section>`;

/** What a section says in place of an empty table. @param {string} text */
export const quietly = (text) => html`<p class="muted nothing">${text}</p>`;

/** @type {(first: Content, second: Content) => Content} */
export const twoLines = (first, second) => html`<div>${first}</div>${remark(second)}`;

/** @type {<T extends object>(columns: Column<T>[], rows: T[]) => Content} */
const cells = (columns, rows) => html`
  <thead>
    <tr>${columns.map(([name, , kind]) => html`<th scope="col" class=${kind}>${name}</th>`)}</tr>
  </thead>
  <tbody>
    ${rows.map(
      (row) => html`
        <tr key=${"id" in row ? row.id : null}>
          ${columns.map(
            ([name, cell, kind]) =>
              html`<td class=${kind} data-label=${typeof name === "string" ? name : null}>${cell(row)}</td>`,
          )}
        </tr>`,
    )}
  </tbody>`;

/**
 * A table that scrolls sideways on a narrow screen. A row with an `id` keeps its elements.
 * @type {<T extends object>(label: string, rows: T[], columns: Column<T>[]) => Content}
 */
export const table = (label, rows, columns) => html`
  <div class="scrolls" role="region" aria-label=${label} tabindex="0">
    <table>${cells(columns, rows)}</table>
  </div>`;

/**
 * A table whose rows wrap on a narrow screen.
 * @type {<T extends object>(label: string, rows: T[], columns: Column<T>[]) => Content}
 */
export const listing = (label, rows, columns) => html`
  <div class="scrolls"><table class="listing" aria-label=${label}>${cells(columns, rows)}</table></div>`;

/**
 * A table that hides nothing on a narrow screen: each row becomes a block of labelled values.
 * @type {<T extends object>(label: string, rows: T[], columns: Column<T>[]) => Content}
 */
export const records = (label, rows, columns) =>
  html`<div class="records">${table(label, rows, columns)}</div>`;

/** The last column of `records`. @type {<T>(buttons: (row: T) => Content) => Column<T>} */
export const actionColumn = (buttons) => [
  unseen("Actions"),
  (row) => html`<div class="row">${buttons(row)}</div>`,
  "actions",
];
