// Tables, of rows at hand or of a list that the API gives in pages.

import { get, news } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { failure, loading } from "./notices.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Children} cell
 * @property {string} [kind] Classes: "main" shares the spare width, "number" aligns right, and
 *   "optional" is hidden on a phone.
 */

const PAGE_ROWS = 25;

/** A search of long history gives short pages. After this many, the user decides. */
const MAX_REQUESTS = 40;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
function tableRow(columns, row) {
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

/**
 * Starts again from the first page after each change made from this page.
 *
 * @template Row
 * @param {object} list
 * @param {AbortSignal} list.signal
 * @param {string} list.path
 * @param {import("../lib/address.js").Query} list.query
 * @param {Column<Row>[]} list.columns
 * @param {Children} list.whenEmpty
 */
export function pagedTable({ signal, path, query, columns, whenEmpty }) {
  const grid = table(columns, []);
  const [body] = grid.tBodies;
  const footer = html("div", { class: "slot table-end" });
  let latest = 0;

  /** @param {string | null} cursor */
  function showEnd(cursor) {
    const label = body.rows.length > 0 ? "Show more" : "Nothing yet: search further back";
    if (cursor) {
      fill(footer, html("button", { type: "button", click: () => load(cursor) }, label));
    } else {
      fill(footer, body.rows.length === 0 && whenEmpty);
    }
  }

  /** @param {string | null} cursor Null for the first page. */
  async function load(cursor) {
    const turn = ++latest;
    let wanted = PAGE_ROWS;
    let requests = 0;
    fill(footer, loading());
    try {
      do {
        /** @type {import("../lib/types.js").Page<Row>} */
        const page = await get(path, { ...query, limit: wanted, cursor });
        if (turn !== latest || signal.aborted) {
          return;
        }
        if (!cursor) {
          fill(body);
        }
        body.append(...page.data.map((row) => tableRow(columns, row)));
        fill(footer, loading("Searching further back…"));
        wanted -= page.data.length;
        cursor = page.next;
      } while (cursor && wanted > 0 && ++requests < MAX_REQUESTS);
      showEnd(cursor);
    } catch (error) {
      const retry = () => load(cursor);
      fill(footer, failure(error, retry));
    }
  }

  news.addEventListener("change", () => load(null), { signal });
  load(null);
  return html("div", {}, grid, footer);
}
