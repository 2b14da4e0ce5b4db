// What each of the overview's charts shows.

import { BARS, LINES } from "../charts/marks.js";
import { compact, count, duration } from "../lib/format.js";

/**
 * @import { Design, Series } from "../charts/time_chart.js"
 * @import { Activity } from "../lib/types.js"
 */

/**
 * @param {string} name
 * @param {string} colour
 * @param {string[]} outcomes
 * @returns {Series}
 */
function outcomeSeries(name, colour, ...outcomes) {
  /** @param {Activity} activity */
  const value = (activity) => outcomes.reduce((sum, each) => sum + activity.outcomes[each], 0);
  return { name, colour, value, total: value };
}

/**
 * @param {string} name
 * @param {string} colour
 * @param {"mean" | "p95" | "p99"} measure
 * @returns {Series}
 */
function responseSeries(name, colour, measure) {
  /** @param {Activity} activity */
  const value = (activity) => activity.response_ms?.[measure] ?? null;
  return { name, colour, value, total: value };
}

/** @type {Design} */
export const OUTCOMES = {
  title: "Delivery attempts",
  whenEmpty: "No attempts in this period",
  marks: BARS,
  format: count,
  axisFormat: compact,
  series: [
    outcomeSeries("2xx", "soft", "2xx"),
    outcomeSeries("4xx", "amber", "4xx", "429"),
    outcomeSeries("5xx", "red", "5xx"),
    outcomeSeries("Timeout", "purple", "timeout"),
    outcomeSeries("Other failure", "grey", "3xx", "network", "tls", "blocked"),
  ],
};

/** @type {Design} */
export const RESPONSE_TIME = {
  title: "Response time",
  whenEmpty: "No responses in this period",
  marks: LINES,
  format: duration,
  axisFormat: duration,
  series: [
    responseSeries("Mean", "blue", "mean"),
    responseSeries("p95", "teal", "p95"),
    responseSeries("p99", "grey", "p99"),
  ],
};

/** @type {Design} */
export const QUEUES = {
  title: "Backlog and dead letters",
  whenEmpty: "Both were empty in this period",
  marks: LINES,
  format: count,
  axisFormat: compact,
  series: [
    { name: "Backlog", colour: "blue", value: (point) => point.backlog },
    { name: "Dead letters", colour: "red", value: (point) => point.dlq },
  ],
};
