// The first page: the segmentations at a glance and, when live, the pipeline's health.

function overviewView() {
  const all = segmentations();
  const glance = all.map((s) => glanceCard(s.name, all.length === 1 && !app.api));
  if (!app.api) {
    const { name, at, users, sample, notes } = app.report;
    const basis = sample < users ? ` Sizes count everyone; other figures come from a sample of ${whole(sample)}.` : "";
    return [heading(name, `${counted(users, "user")}${Date.parse(at) > 0 ? `, as of ${dateAndTime(at)}` : ""}.${basis}`), h(".grid", glance, notesCard(notes))];
  }
  return [
    heading(app.pipeline, live(h("span"), () => `Generation ${app.status.generation} · ${app.status.clock ? `clock ${dateAndTime(app.status.clock)}` : "waiting for events"}`)),
    live(h(".stack"), () => notices("alarm", alarms())),
    live(h(".tiles"), healthTiles),
    h(".grid",
      throughputCard(), feedCard(), glance,
      card("Processes", "Kafka spreads the shards among them.", live(h("div"), processes)),
      card("Records", "What became of all that was read.", live(h("div"), records)),
      notesCard(app.status.notes)),
  ];
}

function notesCard(notes) {
  return notes?.length > 0 && wideCard("Notes", "What waits, or was skipped or left out, and why.", h("ul.facts", notes.map((note) => h("li", h("span", note)))));
}

function throughputCard() {
  // On a linear scale, the burst of a first load would flatten all that follows it.
  const sorted = rates().map(({ y }) => y).sort((a, b) => a - b);
  const median = sorted[Math.floor((sorted.length - 1) / 2)];
  const bursty = median > 1 && sorted.at(-1) > 20 * median;
  const decades = (scale) => (scale.ticks = scale.ticks.filter(({ value }) => Number.isInteger(Math.log10(value))));
  const y = axis("", bursty ? { type: "logarithmic", min: 1, afterBuildTicks: decades } : { beginAtZero: true });
  const datasets = () => [series("Events a second", rates(), look(0), { fill: "start", backgroundColor: `${palette[0]}22` })];
  return card("Throughput", `Events folded in a second${bursty ? ", on a log scale" : ""}.`, timeChart("Events a second over time", datasets, y, false), { tools: spanSelect() });
}

function alarms() {
  return app.status.members.length ? app.status.alarms : ["no process holds a shard, so nothing is being folded", ...app.status.alarms];
}

function rates() {
  return app.history.slice(1).flatMap((moment, i) => {
    const before = app.history[i];
    const seconds = (Date.parse(moment.at) - Date.parse(before.at)) / 1000;
    // The last moment is now, and may follow the one before too closely to give a rate.
    return seconds < 2 ? [] : [{ x: Date.parse(moment.at), y: Math.max(0, moment.events - before.events) / seconds }];
  });
}

function healthTiles() {
  const { users, events, lag, members, records: tally, models, pinned, refitted_at: refitted } = app.status;
  const now = app.history.at(-1).at;
  const dead = sum(Object.values(tally.dead_letters ?? {}));
  return [
    tile("Users", whole(users), counted(events, "event")),
    tile("Throughput", amount(rates().at(-1)?.y), "events a second"),
    tile("Lag", whole(lag.records), `records, and ${counted(lag.batches, "batch", "batches")}`),
    tile("Processes", whole(members.length), counted(sum(members.map((member) => member.shards.length)), "shard")),
    tile("Dead letters", whole(dead), dead ? `${percent(dead / (dead + tally.accepted + tally.filtered + tally.skipped))} of records` : "nothing rejected"),
    tile("Model age", models.length ? age(models[0].at, now) : "–", pinned ? "pinned" : refitted && models.length ? `refitted ${age(refitted, now)} ago` : "no model yet"),
  ];
}

function glanceCard(name, alone) {
  const route = { view: "segmentation", name };
  const body = live(h(".stack"), () => {
    const s = segmentationNamed(name);
    if (s.affinity) return closestShows(s.affinity);
    if (!s.segments.length) return noModel();
    const segments = segmentsIn(s);
    const shown = segments.slice(0, alone ? 12 : 6);
    return [
      shareBar(segments),
      h("ul.legend", shown.map((segment) => h("li", segmentLink(segment), h("span.muted", whole(segment.users)), h("b", percent(segment.share))))),
      segments.length > shown.length && link(route, `and ${whole(segments.length - shown.length)} more`),
    ];
  });
  return card(link(route, name), summaryOf(segmentationNamed(name)), body, { kind: alone && "wide" });
}

function noModel() {
  return empty("No segments yet", app.api ? "They appear once enough users have sent events." : "There were too few users with these features.");
}

function processes() {
  const rows = app.status.members.map((member) => [h("span", { title: member.id }, clipped(member.id, 28)), member.host, whole(member.shards.length)]);
  return rows.length ? table(["Process", "Host", ">Shards"], rows) : empty("None has joined", "Start one with shoal run.");
}

function records() {
  const { accepted, filtered, skipped, dead_letters: dead = {} } = app.status.records;
  const rejected = largestFirst(Object.entries(dead), ([, n]) => n).map(([cause, n]) => [[badge("dead letter", "bad"), " ", cause], whole(n)]);
  return [
    table(["Outcome", ">Records"], [["Accepted", whole(accepted)], ["Filtered by the spec", whole(filtered)], ["Empty", whole(skipped)], ...rejected]),
    rejected.length > 0 && h("p.muted", "For examples, run ", h("code", "shoal dead-letters"), "."),
  ];
}
