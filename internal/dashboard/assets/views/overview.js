// The first page: who the segments are, what they are worth, and how far to trust them.

/** Of more segments than this, such as a grid of scores, a few are enough to show what they are like. */
const mostListed = 40;
const fewListed = 5;

function overviewView() {
  return app.live ? pipelineOverview() : reportOverview();
}

function reportOverview() {
  const { name, at, users, sample, notes, input } = app.report;
  const asOf = Date.parse(at) > 0 ? `, as of ${dateAndTime(at)}` : "";
  const basis = sample < users ? ` Sizes count everyone; other figures come from a sample of ${whole(sample)}.` : "";
  return [
    heading(name, `${population(users)}${asOf}.${basis}`, printButtons()),
    h(".stack", input && notices("alarm", inputAlarms(input)), notices("note", input?.hints)),
    h(".grid", glanceCards(), input && inputCard(input), notesCard(notes)),
  ];
}

function pipelineOverview() {
  const { generation, clock, hints, notes, complete_from: completeFrom = {} } = app.status;
  const partial = Object.entries(completeFrom).map(
    ([feature, at]) => `${feature} lacks the events before ${dateAndTime(at)}`,
  );
  return [
    heading(
      app.pipeline,
      `Generation ${generation} · ${clock ? `clock ${dateAndTime(clock)}` : "waiting for events"}`,
      printButtons(),
    ),
    h(".stack", notices("alarm", pipelineAlarms()), notices("note", hints)),
    healthTiles(),
    h(
      ".grid",
      throughputCard(),
      feedCard(),
      glanceCards(),
      processesCard(),
      recordsCard(),
      notesCard([...notes, ...partial]),
    ),
  ];
}

/** In a pipeline that only compares shows, the rows are those of ads and shows. */
function onlyShows() {
  return app.segmentations.every((s) => s.affinity) ? app.segmentations[0]?.affinity : null;
}

function population(users) {
  const shows = onlyShows();
  return shows ? `${counted(shows.ads, "ad")} on ${counted(shows.known, "show")}` : counted(users, "user");
}

function populationTile(users, detail) {
  const shows = onlyShows();
  return shows
    ? tile("Ads", whole(shows.ads), `on ${counted(shows.known, "show")}; ${detail}`)
    : tile("Users", whole(users), detail);
}

function glanceCards() {
  return [app.segmentations.map(glanceCard), app.report?.predictions && predictionsCard(app.report.predictions)];
}

function glanceCard(s) {
  const most = s.segments.length > mostListed ? fewListed : mostListed;
  const route = { view: "segmentation", name: s.name };
  const glance = () => {
    if (s.affinity) return closestShows(s.affinity);
    if (!s.segments.length) return noModel();
    const segments = segmentsIn(s);
    return [
      notices("warm", alarmsOf(s)),
      shareBar(segments),
      segmentsTable(s, largestOf(segments, most)),
      segments.length > most && link(route, `and ${counted(segments.length - most, "smaller segment")}`),
      trustList(s),
    ];
  };
  return wideCard(link(route, s.name), summaryOf(s), glance());
}

/** Who each segment is, how large, and what it is worth. */
function segmentsTable(s, segments) {
  const valued = segments.some((segment) => segment.detail?.value);
  const row = (segment) => {
    const { value } = segment.detail ?? {};
    const group = s.split_by && `${s.split_by} ${groupName(s, segment.group)}`;
    const meaning = meaningOf(segment);
    const about = [group, meaning !== segment.name && meaning].filter(Boolean).join(" · ");
    return [
      withDetail(segmentLink(segment), about),
      withDetail(h("b", percent(segment.share)), whole(segment.users)),
      withDetail(h("b", percent(value?.share)), value && `${amount(value.mean)} each`),
    ];
  };
  return h(
    ".legend",
    table(["Segment", ">Users", valued && `>Share of ${app.report.value}`].filter(Boolean), segments.map(row)),
  );
}

function trustList(s) {
  const { resample } = s.criteria?.stability ?? {};
  const learned = s.method !== "bands" && resample != null && resample >= fragile;
  const verdict = resample >= 0.8 ? "much the same" : "only partly the same";
  const texts = [
    learned && `Another sample of users would give ${verdict} segments (${fixed(resample)} out of 1).`,
    ...caveatsOf(s),
  ].filter(Boolean);
  return (
    texts.length > 0 &&
    h(
      ".trust",
      h("h3", "How far to trust them"),
      h(
        "ul",
        texts.map((text) => h("li", text)),
      ),
    )
  );
}

function noModel() {
  return empty(
    "No segments yet",
    app.live ? "They appear once enough users have sent events." : "There were too few users with these features.",
  );
}

function notesCard(notes) {
  return (
    notes?.length > 0 &&
    wideCard(
      "Notes",
      "What waits, or was skipped or left out, and why.",
      h(
        "ul.facts",
        notes.map((note) => h("li", h("span", note))),
      ),
    )
  );
}

/** Each outcome is [label, count]. Those after the first are left out if they never happened. */
function outcomesTable(outcomes) {
  const total = sum(outcomes.map(([, count]) => count ?? 0));
  const rows = outcomes
    .filter(([, count], i) => count || i === 0)
    .map(([label, count]) => [label, whole(count), percent(count / total)]);
  return table(["Outcome", ">Records", ">Share"], rows);
}

function inputCard({
  records,
  used,
  replaced,
  filtered,
  skipped,
  later,
  rejected,
  inactive,
  causes,
  categories,
  left_out: leftOut,
}) {
  const example = ({ file, line, detail }) => withDetail(h("bdi", detail), `${file ? `${file}, ` : ""}line ${line}`);
  const facts = [
    inactive > 0 && `${counted(inactive, "user")} left out, as none of their events counts any more.`,
    categories && `Read as categories, not amounts: ${categories.join(", ")}.`,
    leftOut && `Columns left out: ${leftOut.map(({ column, reason }) => `${column} (${reason})`).join(", ")}.`,
  ];
  return wideCard("What became of the input", `${counted(records, "record")} read.`, [
    outcomesTable([
      ["Used", used],
      ["Replaced by another version", replaced],
      ["Filtered by the spec", filtered],
      ["Empty", skipped],
      ["Later than the report's date", later],
      [badge("rejected", "bad"), rejected],
    ]),
    causes?.length > 0 &&
      table(
        ["Why rejected", "First example", ">Records"],
        causes.map((c) => [withDetail(c.cause, c.field), example(c), whole(c.count)]),
      ),
    facts.filter(Boolean).map((fact) => h("p", fact)),
  ]);
}
