// The overview's table of the endpoints in the most trouble.

import { duration, NONE } from "../lib/format.js";
import { empty } from "../parts/notices.js";
import { table } from "../parts/table.js";
import { amount, answer, endpointLink, hindranceBadge, muted } from "../parts/values.js";

/** @import { Status, Trouble } from "../lib/types.js" */

const MAX_ROWS = 8;

/** A younger backlog that has met no failure is only work in progress. */
const LATE_MS = 10_000;

/** @type {import("../parts/table.js").Column<Trouble>[]} */
const COLUMNS = [
  { title: "Endpoint", kind: "main", cell: (row) => endpointLink(row.endpoint_id, row.url) },
  { title: "Breaker", cell: (row) => hindranceBadge(row) ?? muted("Closed") },
  {
    title: "Last failure",
    kind: "optional",
    cell: (row) => answer(row.last_status, row.last_error),
  },
  { title: "Backlog", kind: "number", cell: (row) => amount(row.pending ?? 0) },
  {
    title: "Oldest",
    kind: "number optional",
    cell: (row) => (row.oldest_age_ms ? duration(row.oldest_age_ms) : muted(NONE)),
  },
  { title: "Dead", kind: "number", cell: (row) => amount(row.count ?? 0) },
];

/** @param {Trouble} row */
const isTripped = (row) => (row.breaker ?? "closed") !== "closed";

/** @param {Trouble} row */
const undelivered = (row) => (row.pending ?? 0) + (row.count ?? 0);

/** @param {Trouble} row */
const isTroubled = (row) =>
  isTripped(row) ||
  Boolean(row.count || row.last_status || row.last_error) ||
  (row.oldest_age_ms ?? 0) > LATE_MS;

/** @param {Status} status */
export function worstEndpoints({ backlog, breakers, dead_letters }) {
  /** @type {Map<string, Trouble>} */
  const merged = new Map();
  for (const row of [dead_letters, breakers, backlog].flatMap((list) => list.by_endpoint)) {
    merged.set(row.endpoint_id, { ...merged.get(row.endpoint_id), ...row });
  }
  const rows = [...merged.values()]
    .filter(isTroubled)
    .sort((a, b) => Number(isTripped(b)) - Number(isTripped(a)) || undelivered(b) - undelivered(a));
  return rows.length > 0
    ? table(COLUMNS, rows.slice(0, MAX_ROWS))
    : empty("All clear", "No endpoint has an open breaker, a late backlog or dead letters.");
}
