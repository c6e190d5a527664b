// Figures as text. One that is undefined shows as a dash.

const formats = new Map();

function formatted(n, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat("en", options));
  return formats.get(key).format(n);
}

const orDash =
  (format) =>
  (value, ...rest) =>
    Number.isFinite(value) ? format(value, ...rest).replaceAll("-", "−") : "–";
const whole = orDash((n) => formatted(n, { maximumFractionDigits: 0 }));
const fixed = orDash((n, digits = 2) => Number(n.toFixed(digits)).toFixed(digits));
const times = orDash((n) => (n > 0 && n < 0.05 ? "<0.1×" : `${n.toFixed(n < 10 ? 1 : 0)}×`));

/** Never rounds a part to none or to all. */
const percent = orDash((n, moreDigits = 0) => {
  if (n > 0 && n < 0.001 && !moreDigits) return "<0.1%";
  if (n > 0.999 && n < 1 && !moreDigits) return ">99.9%";
  const nearAnEnd = (n > 0 && n < 0.0995) || (n > 0.99 && n < 1);
  return `${(100 * n).toFixed(moreDigits + (nearAnEnd ? 1 : 0))}%`;
});

/** A feature's value. Four digits have no comma, since they may be a year. */
const amount = orDash((n, moreDigits = 0) => {
  const size = Math.abs(n);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return n.toExponential(2 + moreDigits);
  if (size >= 1e6 && !moreDigits) return formatted(n, { notation: "compact", maximumSignificantDigits: 3 });
  if (size >= 100) return formatted(n, { maximumFractionDigits: moreDigits, useGrouping: "min2" });
  return formatted(n, { maximumSignificantDigits: 3 + moreDigits });
});

/** Formats two figures that are compared, with enough digits to tell them apart if they differ. */
function apart(format, a, b) {
  const enough = [0, 1, 2, 3, 4].find((digits) => format(a, digits) !== format(b, digits)) ?? 0;
  return [format(a, enough), format(b, enough)];
}

function counted(n, noun, plural = `${noun}s`) {
  return `${whole(n)} ${n === 1 ? noun : plural}`;
}

/** Joins the first few texts, and counts the rest. */
function listed(texts, most = 6) {
  const rest = texts.length - most;
  return texts.slice(0, most).join(", ") + (rest > 0 ? ` and ${whole(rest)} more` : "");
}

function clipped(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

function sentence(text) {
  // A first word that is not plain may be a name, whose case matters.
  return text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
}

function fullStop(text) {
  return text.endsWith(".") ? text : `${text}.`;
}

const calendars = new Map();

/** The parts of a time on the spec's calendar. UTC stands in before a first report, or for a zone unknown here. */
function calendarParts(at) {
  const zone = app.report?.timezone ?? "UTC";
  if (!calendars.has(zone)) {
    const digits = { month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" };
    const options = { year: "numeric", ...digits, hourCycle: "h23", timeZoneName: "short" };
    try {
      calendars.set(zone, new Intl.DateTimeFormat("en", { ...options, timeZone: zone }));
    } catch {
      calendars.set(zone, new Intl.DateTimeFormat("en", { ...options, timeZone: "UTC" }));
    }
  }
  const parts = calendars.get(zone).formatToParts(new Date(at));
  return Object.fromEntries(parts.map(({ type, value }) => [type, value]));
}

function date(at) {
  const { year, month, day } = calendarParts(at);
  return `${year}-${month}-${day}`;
}

function dateAndTime(at) {
  if (!(new Date(at) > 0)) return "–";
  const { hour, minute, timeZoneName } = calendarParts(at);
  return `${date(at)} ${hour}:${minute} ${timeZoneName}`;
}

function timeOfDay(at) {
  return new Date(at).toLocaleTimeString("en-GB");
}

function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function age(at, now) {
  return duration(new Date(now) - new Date(at));
}

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const largestFirst = (list, size) => list.toSorted((a, b) => size(b) - size(a));

/** Those with the most users, in the order that they have in the list. */
function largestOf(list, most) {
  const kept = new Set(largestFirst(list, (each) => each.users).slice(0, most));
  return list.filter((each) => kept.has(each));
}

/** Reads a key that came from data, which may be a name such as "constructor". */
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
