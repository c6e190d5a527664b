// The one rule for freshness.
//
// A view asks for what it needs each time that it is drawn, and keeps nothing. Whatever the last drawing asked for
// is fetched again and again while the tab is visible, and each answer draws the view again. Everything else is
// forgotten, so coming back to a view never shows an old answer. An answer that is overdue raises the banner.

/**
 * An answer is fetched again after `every` milliseconds, or after `rest` times as long as it took if that is more.
 * It is overdue once a request has waited for `patience`, and the request is given up at `limit`.
 */
const paces = {
  usual: { every: 2000, rest: 0, patience: 3000, limit: 10_000 },
  /** For an answer that reads many users. */
  costly: { every: 12_000, rest: 5, patience: 130_000, limit: 130_000 },
  /** For one that changes only with its version. */
  versioned: { every: Infinity, rest: 0, patience: 10_000, limit: 60_000 },
};

/** By path: {value, error, at} as last answered, and the state of asking. */
const answers = new Map();

/** By path, the event streams that are open or waiting to be. */
const streams = new Map();

let wanted = new Set();

/** Returns the latest answer, which has neither a value nor an error at first. A new version makes it due at once. */
function ask(parts, { query, pace = paces.usual, version } = {}) {
  const path = pathOf(parts, query);
  wanted.add(path);
  if (!answers.has(path)) answers.set(path, { path, pace, due: 0 });
  return Object.assign(answers.get(path), { version });
}

/** Keeps a stream open for as long as the view goes on asking for it. It has `open` and `error`. */
function listen(parts, query, receive) {
  const path = pathOf(parts, query);
  wanted.add(path);
  if (!streams.has(path)) streams.set(path, { path, receive, due: 0 });
  return streams.get(path);
}

/** Draws an answer's value, or else why there is none. */
function given(answer, draw, drawError = failure) {
  if (answer.value) return draw(answer.value);
  return answer.error ? drawError(answer.error) : h("p.muted", { "aria-busy": "true" }, "Loading…");
}

/** Calls draw, and from then on keeps fresh what it asked for. */
function keepingFresh(draw) {
  wanted = new Set();
  const content = draw();
  for (const held of [answers, streams]) {
    for (const [path, { stop }] of held) {
      if (wanted.has(path)) continue;
      stop?.abort();
      held.delete(path);
    }
  }
  fetchWhatIsDue();
  return content;
}

function fetchWhatIsDue() {
  if (document.hidden) {
    // A browser allows a site six connections, and each open stream holds one.
    streams.forEach(({ stop }) => stop?.abort());
    return;
  }
  for (const answer of answers.values()) {
    const due = Date.now() >= answer.due || answer.version !== answer.askedVersion;
    if (due && !answer.waitingSince) refresh(answer);
  }
  for (const stream of streams.values()) {
    if (Date.now() >= stream.due && !stream.stop) connect(stream);
  }
}

async function refresh(answer) {
  const { every, rest, limit } = answer.pace;
  const began = Date.now();
  Object.assign(answer, { waitingSince: began, askedVersion: answer.version });
  try {
    const value = await getJSON(answer.path, limit);
    const due = Date.now() + Math.max(every, rest * (Date.now() - began));
    Object.assign(answer, { value, error: null, at: began, due });
  } catch (error) {
    // A refusal, as of a user who has been erased, is itself news. After any other failure the old value stays.
    if (error.status < 500) answer.value = null;
    Object.assign(answer, { error, due: Date.now() + paces.usual.every });
  }
  answer.waitingSince = null;
  redrawSoon();
}

async function connect(stream) {
  const stop = new AbortController();
  stream.stop = stop;
  try {
    const response = await request(stream.path, stop.signal);
    Object.assign(stream, { open: true, error: null });
    redrawSoon();
    await readEvents(response, stream.receive);
  } catch (error) {
    stream.error = error.status ? error : null;
  }
  Object.assign(stream, { open: false, stop: null, due: stop.signal.aborted ? 0 : Date.now() + paces.usual.every });
  redrawSoon();
}

function refreshNow() {
  answers.forEach((answer) => (answer.due = 0));
  fetchWhatIsDue();
}

/** Shows the age of the figures, and the banner if any is overdue. */
function showFreshness() {
  const shown = [...answers.values()].filter(({ value }) => value);
  const isOverdue = ({ error, waitingSince, pace }) =>
    error || (waitingSince && Date.now() - waitingSince > pace.patience);
  const overdue = shown.filter(isOverdue);
  const dated = shown.filter((answer) => answer.pace === paces.usual || overdue.includes(answer));
  const oldest = Math.min(...dated.map(({ at }) => at));
  const reason = overdue.find(({ error }) => error)?.error.message ?? silence;
  const warning =
    overdue.length > 0 && `${fullStop(sentence(reason))} The figures below are from ${timeOfDay(oldest)}.`;
  patchChildren(document.getElementById("trouble"), warning);
  patchChildren(document.getElementById("age"), dated.length > 0 && `Updated ${age(oldest, Date.now())} ago`);
}

function stayFresh() {
  const tick = () => {
    fetchWhatIsDue();
    showFreshness();
  };
  setInterval(tick, 500);
  document.addEventListener("visibilitychange", tick);
}
