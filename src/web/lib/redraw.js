// Swaps content under a user who may be clicking, tabbing or selecting there.

import { fill } from "./dom.js";

const FOCUSABLE = "a, button, [tabindex]";

/** A menu that opens on a press may swallow the release. */
const LONGEST_PRESS_MS = 2000;

let pressing = Promise.resolve();

addEventListener("pointerdown", () => {
  pressing = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});

/** Await this before redrawing: a click is lost if its target goes between press and release. */
export const clickFinished = () => pressing;

/**
 * Whether a redraw can wait, as nobody is looking or it would undo a selection of text.
 * @param {HTMLElement} region
 */
export function shouldRest(region) {
  const selection = getSelection();
  return document.hidden || (selection?.type === "Range" && region.contains(selection.anchorNode));
}

/**
 * Replaces the content, and leaves the keyboard where it was.
 * @param {HTMLElement} region
 * @param {import("./dom.js").Children} content
 */
export function replace(region, content) {
  if (content === region.firstChild) {
    return;
  }
  const focused = [...region.querySelectorAll(FOCUSABLE)].findIndex((each) =>
    each.matches(":focus"),
  );
  fill(region, content);
  const successor = region.querySelectorAll(FOCUSABLE)[focused];
  if (successor instanceof HTMLElement) {
    successor.focus({ preventScroll: true });
  }
}
