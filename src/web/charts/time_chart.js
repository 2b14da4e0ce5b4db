// A chart over time. Its legend hides series; the pointer or the arrow keys show a point's values.

import { fill, html, svg } from "../lib/dom.js";
import { clock, NONE } from "../lib/format.js";
import { frameFor, timeAxis, valueAxis } from "./axes.js";

/** @import { Activity, Point, Stats } from "../lib/types.js" */

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour A class in charts.css.
 * @property {(point: Point) => number | null} value
 * @property {(totals: Activity) => number | null} [total] Shown in the legend.
 *
 * @typedef {object} Design
 * @property {string} title
 * @property {string} whenEmpty
 * @property {import("./marks.js").Marks} marks
 * @property {Series[]} series
 * @property {(value: number) => string} format
 * @property {(value: number) => string} axisFormat
 */

/** @type {Record<string, number>} */
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** @param {Series} series */
const swatch = ({ colour }) => html("span", { class: `swatch ${colour}` });

export class TimeChart {
  /** @type {Stats | undefined} */
  #stats;
  /** @type {import("./axes.js").Frame | undefined} */
  #frame;
  /** @type {number | undefined} The index of the point whose values show. */
  #picked;
  /** @type {Set<Series>} */
  #hidden = new Set();
  #design;
  #totals;
  #canvas = svg("svg", { "aria-hidden": "true" });
  #cursor = svg("rect", { class: "cursor" });
  #tip = html("div", { class: "tip slot", role: "status" });
  #plot = html("div", { class: "plot", tabindex: 0, role: "group" }, this.#canvas, this.#tip);

  /**
   * @param {Design} design
   * @param {AbortSignal} signal
   */
  constructor(design, signal) {
    this.#design = design;
    this.#totals = design.series.map(() => html("b"));
    const keys = design.series.map((series, index) => this.#legendKey(series, this.#totals[index]));
    const legend = html("div", { class: "legend" }, keys);
    this.element = html("div", { class: "chart" }, legend, this.#plot);

    this.#plot.ariaLabel = `${design.title}. The arrow keys read out its values.`;
    this.#plot.addEventListener("pointermove", (event) => this.#onPointer(event));
    this.#plot.addEventListener("pointerdown", (event) => this.#onPointer(event));
    this.#plot.addEventListener("keydown", (event) => this.#onKey(event));
    this.#plot.addEventListener("mouseleave", () => this.#pick(undefined));
    this.#plot.addEventListener("blur", () => this.#pick(undefined));

    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.#plot);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** @param {Stats} stats */
  update(stats) {
    this.#stats = stats;
    this.#design.series.forEach(({ total }, index) => {
      fill(this.#totals[index], total && this.#text(total(stats.totals)));
    });
    this.#draw();
  }

  /** @param {number | null} value */
  #text(value) {
    return value === null ? NONE : this.#design.format(value);
  }

  #shownSeries() {
    return this.#design.series.filter((series) => !this.#hidden.has(series));
  }

  /**
   * @param {Series} series
   * @param {HTMLElement} total
   */
  #legendKey(series, total) {
    const key = html("button", { "aria-pressed": "true" }, swatch(series), series.name, total);
    key.addEventListener("click", () => {
      if (!this.#hidden.delete(series)) {
        this.#hidden.add(series);
      }
      key.ariaPressed = String(!this.#hidden.has(series));
      this.#draw();
    });
    return key;
  }

  #draw() {
    const size = this.#plot.getBoundingClientRect();
    if (!this.#stats?.points.length || size.width === 0) {
      return;
    }
    const { points, step_ms } = this.#stats;
    const { marks, axisFormat, whenEmpty } = this.#design;
    const series = this.#shownSeries();
    const peaks = points.map((point) => marks.peak(series.map(({ value }) => value(point) ?? 0)));
    const peak = Math.max(...peaks);
    const frame = frameFor(size, points.length, peak);
    const middle = { class: "note", x: "52%", y: "45%", "text-anchor": "middle" };
    const times = points.map((point) => Date.parse(point.at));
    const traces = series.map(({ colour, value }) => ({ colour, values: points.map(value) }));
    fill(
      this.#canvas,
      this.#cursor,
      valueAxis(frame, points.length, axisFormat),
      timeAxis(frame, times, step_ms),
      peak > 0 || this.#hidden.size > 0
        ? marks.draw(frame, traces)
        : svg("text", middle, whenEmpty),
    );
    this.#frame = frame;
    this.#pick(this.#picked);
  }

  /** @param {PointerEvent} event */
  #onPointer(event) {
    if (this.#frame) {
      const x = event.clientX - this.#plot.getBoundingClientRect().left;
      this.#pick(Math.floor((x - this.#frame.left) / this.#frame.slot));
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.key in KEY_STEPS && this.#stats) {
      event.preventDefault();
      this.#pick((this.#picked ?? this.#stats.points.length) + KEY_STEPS[event.key]);
    }
  }

  /** @param {number | undefined} wanted Is brought into range. */
  #pick(wanted) {
    if (wanted === undefined || !this.#stats || !this.#frame) {
      this.#picked = undefined;
      this.#cursor.removeAttribute("width");
      fill(this.#tip);
      return;
    }
    const { points, step_ms } = this.#stats;
    const { x, y, top, slot } = this.#frame;
    const index = Math.max(0, Math.min(wanted, points.length - 1));
    this.#picked = index;
    const area = { x: x(index), y: top, width: slot, height: y(0) - top };
    Object.entries(area).forEach(([name, value]) => this.#cursor.setAttribute(name, `${value}`));
    fill(this.#tip, this.#tipLines(points[index], step_ms));
    const leftOfCursor = x(index) - this.#tip.offsetWidth - 8;
    this.#tip.style.left = `${leftOfCursor > 0 ? leftOfCursor : x(index + 1) + 8}px`;
  }

  /**
   * @param {Point} point
   * @param {number} stepMs
   */
  #tipLines(point, stepMs) {
    const start = Date.parse(point.at);
    const lines = this.#shownSeries().map((series) =>
      html("p", {}, swatch(series), series.name, html("b", {}, this.#text(series.value(point)))),
    );
    return [html("strong", {}, `${clock(start)} – ${clock(start + stepMs)}`), ...lines];
  }
}
