// The filters `since` and `until`, which here also take a time in the browser's zone.

const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?))?$/;

/** @type {import("./controls.js").Field[]} */
export const TIME_FIELDS = [
  { name: "since", label: "Since", placeholder: "6h, 2d or a date" },
  { name: "until", label: "Until", placeholder: "2026-10-21 07:30" },
];

/**
 * Anything but a local time is left for the API to judge.
 * @param {string} text
 */
function withZone(text = "") {
  const [, day, time = "00:00"] = text.match(LOCAL_TIME) ?? [];
  return (day && new Date(`${day}T${time}`).toJSON()) || text;
}

/**
 * The filters of an address as the API takes them, without the empty ones.
 * @param {Record<string, string>} query
 */
export function apiFilters(query) {
  const filters = { ...query, since: withZone(query.since), until: withZone(query.until) };
  return Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
}
