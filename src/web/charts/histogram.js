// Counts as labelled horizontal bars, each with its share of the whole.

import { html, svg } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";

/** So that a count of one in a million still shows. */
const LEAST_PERCENT = 0.6;

/** Beyond these, empty buckets at the end are left out. */
const LEAST_ROWS = 6;

/** @param {import("../lib/types.js").Bucket[]} buckets */
export function histogram(buckets) {
  const total = buckets.reduce((sum, bucket) => sum + bucket.count, 0);
  const used = buckets.findLastIndex((bucket) => bucket.count > 0) + 1;
  const rows = buckets.slice(0, Math.max(used, LEAST_ROWS)).flatMap((bucket) => {
    const share = total > 0 ? bucket.count / total : null;
    const width = share ? Math.max(share * 100, LEAST_PERCENT) : 0;
    const bar = svg("rect", { class: "bars blue", width: `${width}%`, height: "100%" });
    return [
      html("dt", {}, bucket.label),
      html("dd", { "aria-hidden": "true" }, svg("svg", {}, bar)),
      html("dd", {}, count(bucket.count)),
      html("dd", { class: "muted" }, percent(share)),
    ];
  });
  return html("dl", { class: "histogram" }, rows);
}
