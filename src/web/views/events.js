// The list of events, and the search for one.

import { itemAddress } from "../lib/address.js";
import { get } from "../lib/api.js";
import { fill, html } from "../lib/dom.js";
import { count, NONE } from "../lib/format.js";
import { filterBar, isFiltered } from "../parts/controls.js";
import { heading } from "../parts/layout.js";
import { empty } from "../parts/notices.js";
import { pagedTable } from "../parts/table.js";
import { apiFilters, TIME_FIELDS } from "../parts/time_filters.js";
import { clipped, eventLink, muted, stateBadge, timeAt } from "../parts/values.js";

/** @import { Delivery, Envelope, Page } from "../lib/types.js" */

const FILTERS = [
  { name: "id", label: "Id", placeholder: "evt_… or dlv_…" },
  { name: "idempotency_key", label: "Idempotency key" },
  { name: "correlation_id", label: "Correlation id" },
  { name: "tenant", label: "Tenant" },
  { name: "type", label: "Type" },
  ...TIME_FIELDS,
];

const WORST_FIRST = ["dead", "pending", "cancelled", "delivered"];

/** A wider fan-out is not summed up in the list. */
const MAX_DELIVERIES = 100;

/**
 * The worst state among the latest deliveries to each endpoint.
 * @param {Page<Delivery>} page
 */
function outcome({ data, next }) {
  const latest = new Map(data.toReversed().map((each) => [each.endpoint_id, each.state]));
  const worst = WORST_FIRST.find((state) => [...latest.values()].includes(state));
  return worst && !next ? stateBadge(worst) : muted(NONE);
}

/**
 * Fills itself in, since a list of events holds no states.
 * @param {Envelope} event
 */
function outcomeCell({ id, delivery_count }) {
  if (delivery_count === 0) {
    return muted("No endpoint");
  }
  const cell = html("span", { class: "outcome" });
  get("deliveries", { event_id: id, limit: MAX_DELIVERIES }).then(
    (page) => fill(cell, outcome(page)),
    () => fill(cell, muted("Unknown")),
  );
  return cell;
}

/** @type {import("../parts/table.js").Column<Envelope>[]} */
const COLUMNS = [
  { title: "Event", kind: "main", cell: (row) => eventLink(row.id, row.type) },
  { title: "State", cell: outcomeCell },
  { title: "Tenant", kind: "optional", cell: (row) => clipped(row.tenant) },
  { title: "Idempotency key", kind: "optional", cell: (row) => clipped(row.idempotency_key) },
  { title: "Endpoints", kind: "number optional", cell: (row) => count(row.delivery_count) },
  { title: "Accepted", kind: "number optional", cell: (row) => timeAt(row.created_at) },
];

/** @param {string} title */
export function noEventsYet(title) {
  const body = `{"url":"https://example.com/hook","payload":{"order":42}}`;
  const command = `curl ${new URL("../v1/events", location.href)} \\\n  -d '${body}'`;
  return empty(title, "Send an event, and follow it here.", html("pre", {}, command));
}

/** @param {import("../lib/address.js").Visit} visit */
export function eventsView({ query, signal }) {
  if (query.id) {
    location.replace(itemAddress("events", query.id));
    return [];
  }
  const whenEmpty = isFiltered(query)
    ? empty("No event matches", "Each filter takes an exact value. Retention removes old events.")
    : noEventsYet("No events yet");
  const filters = apiFilters(query);
  const list = pagedTable({ signal, path: "events", query: filters, columns: COLUMNS, whenEmpty });
  return [
    heading("Events", "What Hookline has accepted, newest first."),
    filterBar("events", FILTERS, query),
    html("div", { class: "card" }, list),
  ];
}
