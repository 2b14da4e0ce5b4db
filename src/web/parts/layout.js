// The pieces that views are laid out with.

import { html } from "../lib/dom.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * @param {Children} title
 * @param {Children} subtitle
 * @param {Children[]} actions
 */
export function heading(title, subtitle, ...actions) {
  return html(
    "header",
    { class: "heading" },
    html("div", {}, html("h1", {}, title), html("p", {}, subtitle)),
    html("div", { class: "actions" }, ...actions),
  );
}

/**
 * @param {Children} title
 * @param {Children} content
 * @param {Children[]} actions
 */
export function card(title, content, ...actions) {
  const tools = html("div", { class: "actions" }, ...actions);
  const header = html("header", {}, html("h2", {}, title), tools);
  return html("section", { class: "card" }, header, content);
}

/**
 * A row of headline numbers.
 * @param {{label: string, value: Children, note: Children}[]} items
 */
export function figures(items) {
  const cells = items.map(({ label, value, note }) =>
    html(
      "div",
      {},
      html("dt", {}, label),
      html("dd", { class: "value" }, value),
      html("dd", { class: "note" }, note),
    ),
  );
  return html("dl", { class: "figures" }, cells);
}

/**
 * Names and their values. Those with no value are left out.
 * @param {Record<string, Children>} values
 */
export function facts(values) {
  const rows = Object.entries(values).flatMap(([name, value]) =>
    value ? [html("dt", {}, name), html("dd", {}, value)] : [],
  );
  return html("dl", { class: "facts" }, rows);
}
