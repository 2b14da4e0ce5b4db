// Draws series inside a frame, as stacked bars or as lines.

import { svg } from "../lib/dom.js";

/**
 * @typedef {{colour: string, values: (number | null)[]}} Trace Null is a gap.
 *
 * @typedef {object} Marks
 * @property {(values: number[]) => number} peak How high one point's values reach.
 * @property {(frame: import("./axes.js").Frame, traces: Trace[]) => SVGElement[]} draw
 */

/**
 * The first series is on top, so that the later, smaller ones start from the axis.
 * @type {Marks}
 */
export const BARS = {
  peak: (values) => values.reduce((sum, value) => sum + value, 0),

  draw(frame, traces) {
    const width = frame.slot * 0.72;
    /** @type {number[]} */
    const stacked = [];
    return traces.toReversed().map(({ colour, values }) => {
      const bars = values.map((value, index) => {
        const base = stacked[index] ?? 0;
        stacked[index] = base + (value ?? 0);
        const x = frame.x(index + 0.5) - width / 2;
        return value
          ? `M${x} ${frame.y(base)}V${frame.y(base + value)}h${width}V${frame.y(base)}z`
          : "";
      });
      return svg("path", { class: `bars ${colour}`, d: bars.join("") });
    });
  },
};

/** @type {Marks} */
export const LINES = {
  peak: (values) => Math.max(0, ...values),

  draw(frame, traces) {
    return traces.toReversed().map(({ colour, values }) => {
      const steps = values.map((value, index) => {
        if (value === null) {
          return "";
        }
        const place = `${frame.x(index + 0.5)} ${frame.y(value)}`;
        // A stroke of no length shows a lone point as a dot.
        return (values[index - 1] ?? null) === null ? `M${place}h0` : `L${place}`;
      });
      return svg("path", { class: `line ${colour}`, d: steps.join("") });
    });
  },
};
