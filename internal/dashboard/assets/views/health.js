// The parts of the overview that tell of a running pipeline's health.

const spans = [
  ["10m", "10 minutes"],
  ["24h", "24 hours"],
  ["30d", "30 days"],
];

function chosenSpan() {
  return spans.some(([span]) => span === app.route.span) ? app.route.span : spans[0][0];
}

function askHistory(span) {
  return ask([app.pipeline, "history"], { query: { span } });
}

/** A card over the history's chosen span. */
function historyCard(title, explanation, draw, kind) {
  const body = given(askHistory(chosenSpan()), ({ moments }) => draw(moments));
  return card(title, explanation, body, { kind, tools: routeSelect("Last", "span", spans, chosenSpan()) });
}

function ratesOf(moments) {
  return moments.slice(1).flatMap((moment, i) => {
    const before = moments[i];
    const seconds = (Date.parse(moment.at) - Date.parse(before.at)) / 1000;
    // The last moment is now, and may follow the one before too closely. Each generation counts its own events.
    if (seconds < 2 || moment.generation !== before.generation) return [];
    return [{ x: Date.parse(moment.at), y: Math.max(0, moment.events - before.events) / seconds, seconds }];
  });
}

function throughputCard() {
  return historyCard("Throughput", "Events folded in a second.", (moments) => {
    const rates = ratesOf(moments);
    if (rates.length < 2) return empty("Too soon to draw", "The line starts once there are two readings.");
    // On a linear scale, the burst of a first load would flatten all that follows it.
    const sorted = rates.map(({ y }) => y).sort((a, b) => a - b);
    const median = sorted[Math.floor((sorted.length - 1) / 2)];
    const bursty = median > 1 && sorted.at(-1) > 20 * median;
    const decades = (scale) => (scale.ticks = scale.ticks.filter(({ value }) => Number.isInteger(Math.log10(value))));
    const y = bursty
      ? axis("Log scale", { type: "logarithmic", min: 1, afterBuildTicks: decades })
      : axis("", { beginAtZero: true });
    const line = series("Events a second", rates, look(0), { fill: "start", backgroundColor: `${palette[0]}22` });
    return timeChart("Events a second over time", [line], y, wallClockLabel);
  });
}

function wallClockLabel(at) {
  if (chosenSpan() === spans[0][0]) return timeOfDay(at);
  return new Date(at).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
}

function pipelineAlarms() {
  const { members, alarms } = app.status;
  return members.length ? alarms : ["no process holds a shard, so nothing is being folded", ...alarms];
}

function healthTiles() {
  const { users, events, lag, members, records, models, pinned, refitted_at: refitted } = app.status;
  // The finest span, whichever the chart shows. Its last moment has the server's time.
  const moments = askHistory(spans[0][0]).value?.moments ?? [];
  const now = moments.at(-1)?.at ?? Date.now();
  const rate = ratesOf(moments).at(-1);
  const { backlog, timeLeft } = progressOf(ask([app.pipeline]));
  const dead = rejectedOf(records);
  const fitted = models.length > 0 && refitted ? `refitted ${age(refitted, now)} ago` : "no model yet";
  return h(
    ".tiles",
    populationTile(users, counted(events, "event")),
    tile(
      "Throughput",
      amount(rate?.y),
      `events a second${rate ? `, over ${duration(1000 * rate.seconds)} to ${timeOfDay(rate.x)}` : ""}`,
    ),
    tile("Lag", `${lag.batches ? "≈ " : ""}${whole(backlog)}`, [lagInWords(lag), timeLeft && `; ${timeLeft}`]),
    tile("Processes", whole(members.length), counted(sum(members.map((member) => member.shards.length)), "shard")),
    tile("Dead letters", whole(dead), dead ? `${percent(dead / readOf(records))} of records` : "nothing rejected"),
    tile("Model age", models.length ? age(models[0].at, now) : "–", pinned ? "pinned" : fitted),
  );
}

function processesCard() {
  const rows = app.status.members.map(({ id, host, shards }) => [
    h("span", { title: id }, clipped(id, 28)),
    host,
    whole(shards.length),
  ]);
  return card(
    "Processes",
    "Kafka spreads the shards among them.",
    rows.length ? table(["Process", "Host", ">Shards"], rows) : empty("None has joined", "Start one with shoal run."),
  );
}

function recordsCard() {
  const { accepted, filtered, skipped, dead_letters: dead = {} } = app.status.records;
  const rejected = largestFirst(Object.entries(dead), ([, n]) => n).map(([cause, n]) => [
    [badge("dead letter", "bad"), " ", cause],
    n,
  ]);
  return card("Records", "What became of all that was read.", [
    outcomesTable([["Accepted", accepted], ["Filtered by the spec", filtered], ["Empty", skipped], ...rejected]),
    rejected.length > 0 && h("p.muted", "For examples, run ", h("code", "shoal dead-letters"), "."),
  ]);
}
