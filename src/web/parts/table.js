// A table of rows, described by its columns.

import { html } from "../lib/dom.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Children} cell
 * @property {string} [kind] Classes: "main" shares the spare width, "number" aligns right, and
 *   "optional" is hidden on a phone.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
export function tableRow(columns, row) {
  const cells = columns.map(({ cell, kind }) => html("td", { class: kind }, cell(row)));
  return html("tr", {}, cells);
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map(({ title, kind }) => html("th", { scope: "col", class: kind }, title));
  const body = rows.map((row) => tableRow(columns, row));
  return html("table", {}, html("thead", {}, html("tr", {}, titles)), html("tbody", {}, body));
}
