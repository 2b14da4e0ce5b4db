// Small values as they look everywhere: states, answers, times and links.

import { itemAddress } from "../lib/address.js";
import { html } from "../lib/dom.js";
import { capitalised, count, moment, NONE, relative } from "../lib/format.js";
import { reasonName } from "../lib/words.js";

/** @import { Children } from "../lib/dom.js" */

/** @type {Record<string, string>} */
export const STATE_TONES = { delivered: "good", pending: "warn", dead: "bad", cancelled: "plain" };

/** A failure this close to the last success, and this share of failures in all. */
const UNSTEADY = { withinMs: 300_000, share: 0.05 };

/**
 * @param {string} tone
 * @param {string} text
 */
export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

/** @param {Children} text */
export const muted = (text) => html("span", { class: "muted" }, text);

/** @param {string} text */
export const code = (text) => html("code", {}, text);

/**
 * One line, cut short if need be.
 * @param {string | null} text
 */
export const clipped = (text) =>
  text ? html("span", { class: "clipped", title: text }, text) : muted(NONE);

/** @param {number} value */
export const amount = (value) => (value > 0 ? count(value) : muted("0"));

/** @param {string} state */
export const stateBadge = (state) => badge(STATE_TONES[state], capitalised(state));

/** @param {string} reason */
export const reasonBadge = (reason) => badge("plain", capitalised(reasonName(reason)));

/**
 * What keeps an endpoint from being sent to, or null.
 * @param {{state?: string, breaker?: string, hold_until?: string | null}} endpoint
 */
export function hindranceBadge({ state, breaker, hold_until }) {
  const found = [
    { holds: state === "disabled", tone: "bad", text: "Disabled" },
    { holds: state === "paused", tone: "plain", text: "Paused" },
    { holds: breaker === "open", tone: "bad", text: "Breaker open" },
    { holds: breaker === "half_open", tone: "warn", text: "Breaker half-open" },
    { holds: Boolean(hold_until), tone: "warn", text: "On hold" },
  ].find((each) => each.holds);
  return found ? badge(found.tone, found.text) : null;
}

/** @param {import("../lib/types.js").EndpointStats} stats */
function recordBadge({ successes, failures, last_success_at, last_failure_at }) {
  const success = last_success_at ? Date.parse(last_success_at) : -Infinity;
  const failure = last_failure_at ? Date.parse(last_failure_at) : -Infinity;
  if (failure > success) {
    return badge("warn", "Failing");
  }
  if (success - failure < UNSTEADY.withinMs && failures > (successes + failures) * UNSTEADY.share) {
    return badge("warn", "Unsteady");
  }
  return last_success_at ? badge("good", "Healthy") : badge("plain", "Unused");
}

/** @param {import("../lib/types.js").Endpoint} endpoint */
export const healthBadge = (endpoint) => hindranceBadge(endpoint) ?? recordBadge(endpoint.stats);

/**
 * A receiver's status, or why none came.
 * @param {number | null | undefined} status
 * @param {string | null | undefined} error
 */
export const answer = (status, error) => (status ? `HTTP ${status}` : clipped(error ?? null));

/** @param {string} time */
export const timeAt = (time) => html("time", { datetime: time, title: time }, moment(time));

/** @param {string} time */
export const timeAgo = (time) =>
  html("time", { class: "relative", datetime: time, title: moment(time) }, relative(time));

export function refreshTimesAgo() {
  for (const element of document.querySelectorAll("time.relative")) {
    const text = relative(element.getAttribute("datetime") ?? "");
    if (element.textContent !== text) {
      element.textContent = text;
    }
  }
}

/** @param {Record<string, string>} headers */
export const headerLines = (headers) =>
  Object.entries(headers)
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");

/**
 * @param {string} address
 * @param {string} title
 * @param {string} detail
 */
function twoLines(address, title, detail) {
  const link = html("a", { href: address }, clipped(title));
  return html("div", { class: "two-lines" }, link, muted(clipped(detail)));
}

/**
 * @param {string} id
 * @param {string} url
 */
export const endpointLink = (id, url) => twoLines(itemAddress("endpoints", id), id, url);

/**
 * @param {string} id
 * @param {string | null} type
 */
export const eventLink = (id, type) => twoLines(itemAddress("events", id), type ?? "No type", id);
