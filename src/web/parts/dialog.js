// Modal dialogs. The browser keeps the focus inside, and closes them on Escape.

import { fill, html } from "../lib/dom.js";
import { form } from "./controls.js";
import { banner, messageOf } from "./notices.js";

/** @import { Children } from "../lib/dom.js" */

/**
 * @param {string} title
 * @param {Children} content
 */
function open(title, content) {
  const dialog = html("dialog", { "aria-label": title }, html("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} title
 * @param {Children} content
 */
export function tell(title, content) {
  const done = html("button", { class: "primary", click: () => dialog.close() }, "Done");
  const dialog = open(title, html("div", { class: "stack" }, content, html("footer", {}, done)));
}

/**
 * Stays open, with what was typed, until `act` succeeds.
 * @param {object} question
 * @param {string} question.title
 * @param {Children} question.content
 * @param {string} question.verb The label of the button that goes ahead.
 * @param {boolean} [question.dangerous]
 * @param {(values: Record<string, string>) => Promise<unknown>} question.act
 */
export function ask({ title, content, verb, dangerous, act }) {
  const problem = html("div", { class: "slot", role: "alert" });
  const back = html("button", { type: "button", click: () => dialog.close() }, "Go back");
  const ahead = html("button", { class: dangerous ? "danger" : "primary" }, verb);

  /** @param {Record<string, string>} values */
  async function submit(values) {
    ahead.disabled = true;
    try {
      await act(values);
      dialog.close();
    } catch (error) {
      fill(problem, banner("bad", messageOf(error)));
    }
    ahead.disabled = false;
  }

  const footer = html("footer", {}, back, ahead);
  const dialog = open(title, form({ class: "stack" }, submit, content, problem, footer));
}
