// Numbers, durations and times in words. Times are in the browser's zone.

export const NONE = "–";

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "short", hourCycle: "h23" });
const MOMENT = new Intl.DateTimeFormat("en", {
  dateStyle: "medium",
  timeStyle: "medium",
  hourCycle: "h23",
});

const UNITS = [
  { name: "d", ms: 86_400_000 },
  { name: "h", ms: 3_600_000 },
  { name: "min", ms: 60_000 },
  { name: "s", ms: 1000 },
];

const PERIODS = [
  { name: "a second", seconds: 1 },
  { name: "a minute", seconds: 60 },
  { name: "an hour", seconds: 3600 },
];

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

/** @param {number} value */
export const compact = (value) => COMPACT.format(value);

/**
 * @param {number} value
 * @param {string} one
 */
export const plural = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/**
 * Rounds down, so that only a faultless record reads 100%.
 * @param {number | null} share From 0 to 1.
 */
export function percent(share) {
  if (share === null) {
    return NONE;
  }
  return share > 0 && share < 0.001 ? "<0.1%" : `${Math.floor(share * 1000) / 10}%`;
}

/** @param {number | null | undefined} ms */
export function duration(ms) {
  if (ms === null || ms === undefined) {
    return NONE;
  }
  const unit = UNITS.find((each) => ms >= each.ms) ?? { name: "ms", ms: 1 };
  const amount = ms / unit.ms;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${unit.name}`;
}

/** @param {number} perSecond Above 0. */
export function pace(perSecond) {
  const period = PERIODS.find((each) => perSecond * each.seconds >= 1) ?? PERIODS[2];
  return `${count(perSecond * period.seconds)} ${period.name}`;
}

/** @param {string} time */
export function relative(time) {
  const ago = Date.now() - Date.parse(time);
  const unit = UNITS.find((each) => Math.abs(ago) >= each.ms);
  if (!unit) {
    return "now";
  }
  const amount = `${Math.floor(Math.abs(ago) / unit.ms)} ${unit.name}`;
  return ago > 0 ? `${amount} ago` : `in ${amount}`;
}

/** @param {number} ms Since 1970. */
export const clock = (ms) => CLOCK.format(ms);

/** @param {string} time */
export const moment = (time) => MOMENT.format(Date.parse(time));

/**
 * Turns a name or a message of the API into the start of a sentence.
 * @param {string} text
 */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
