// The frame of a chart over time: its scales, grid lines and labels.

import { svg } from "../lib/dom.js";
import { clock } from "../lib/format.js";

/**
 * @typedef {object} Frame
 * @property {number} left
 * @property {number} top
 * @property {number} slot The width of one point.
 * @property {number[]} levels The values that have a grid line.
 * @property {(index: number) => number} x Where a point's slot starts.
 * @property {(value: number) => number} y
 */

const MARGIN = { top: 10, right: 4, bottom: 24, left: 52 };
const MAX_GAPS = 4;
const LABEL_WIDTH = 64;
const TICK_MINUTES = [5, 10, 15, 30, 60, 120, 180, 360, 720];
const MINUTE_MS = 60_000;

/**
 * Round, whole values from zero to at least `peak`.
 * @param {number} peak
 */
function levelsUpTo(peak) {
  const least = Math.max(peak / MAX_GAPS, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const gaps = Math.ceil(peak / gap);
  return Array.from({ length: gaps + 1 }, (_, index) => index * gap);
}

/**
 * @param {{width: number, height: number}} size
 * @param {number} points
 * @param {number} peak
 * @returns {Frame}
 */
export function frameFor({ width, height }, points, peak) {
  const levels = levelsUpTo(peak);
  const slot = (width - MARGIN.left - MARGIN.right) / points;
  const floor = height - MARGIN.bottom;
  const scale = (floor - MARGIN.top) / Math.max(...levels, 1);
  return {
    left: MARGIN.left,
    top: MARGIN.top,
    slot,
    levels,
    x: (index) => MARGIN.left + index * slot,
    y: (value) => floor - value * scale,
  };
}

/**
 * @param {Frame} frame
 * @param {number} points
 * @param {(value: number) => string} format
 */
export function valueAxis(frame, points, format) {
  return frame.levels.flatMap((level) => {
    const y = Math.round(frame.y(level)) + 0.5;
    const label = level === 0 ? "0" : format(level);
    return [
      svg("line", { class: "grid", x1: frame.left, x2: frame.x(points), y1: y, y2: y }),
      svg("text", { x: frame.left - 8, y: y + 4, "text-anchor": "end" }, label),
    ];
  });
}

/**
 * Labels round times of the local clock, as many as fit.
 * @param {Frame} frame
 * @param {number[]} times
 * @param {number} stepMs
 */
export function timeAxis(frame, times, stepMs) {
  const leastMinutes = ((LABEL_WIDTH / frame.slot) * stepMs) / MINUTE_MS;
  const every = TICK_MINUTES.find((minutes) => minutes >= leastMinutes) ?? 1440;
  const lastX = frame.x(times.length) - LABEL_WIDTH / 4;
  return times.map((time, index) => {
    const localMinute = time / MINUTE_MS - new Date(time).getTimezoneOffset();
    const place = { x: frame.x(index), y: frame.y(0) + 18, "text-anchor": "middle" };
    return localMinute % every === 0 && place.x < lastX && svg("text", place, clock(time));
  });
}
