// Figures as text. One that is undefined shows as a dash.

const formats = {
  whole: new Intl.NumberFormat("en", { maximumFractionDigits: 0 }),
  short: new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }),
  small: new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }),
};

const orDash = (format) => (value, ...rest) => (Number.isFinite(value) ? format(value, ...rest).replace(/^-/, "−") : "–");
const whole = orDash((n) => formats.whole.format(n));
const fixed = orDash((n, digits = 2) => Number(n.toFixed(digits)).toFixed(digits));
const times = orDash((n) => `${n.toFixed(n < 10 ? 1 : 0)}×`);
const percent = orDash((n) => `${(100 * n).toFixed(n > 0 && n < 0.0995 ? 1 : 0)}%`);
const amount = orDash((n) => {
  const size = Math.abs(n);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return n.toExponential(2);
  return formats[size >= 1e6 ? "short" : size >= 100 ? "whole" : "small"].format(n);
});

function counted(n, noun, plural = `${noun}s`) {
  return `${whole(n)} ${n === 1 ? noun : plural}`;
}

function sentence(text) {
  // A first word that is not plain may be a name, whose case matters.
  return text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
}

function dateAndTime(at) {
  return at ? `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC` : "–";
}

function timeOfDay(at) {
  return new Date(at).toLocaleTimeString("en-GB");
}

function age(at, now) {
  const seconds = Math.max(0, (new Date(now) - new Date(at)) / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
const largestFirst = (list, size) => list.toSorted((a, b) => size(b) - size(a));

/** Reads a key that came from data, which may be a name such as "constructor". */
const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
