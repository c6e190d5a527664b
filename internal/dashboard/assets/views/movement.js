// The tab on change: who joined, moved and left over any period, and how the segments themselves came and went.

function movementTab({ s, segments }) {
  const { steps = [], names } = own(app.report.movement, s.name) ?? {};
  if (steps.length < 2) {
    const advice = app.live
      ? "Movement appears after the next refit."
      : "Run shoal segment with --every to follow users through time.";
    return [wideCard("Flows", "", empty("Nothing to compare with yet", advice)), lineageCard(s)];
  }
  const [first, last] = chosenPeriod(steps);
  const period = steps.slice(first, last + 1);
  const label = stepLabel(steps);
  const dates = `from ${label(period[0].at)} to ${label(period.at(-1).at)}`;
  const named = (id) => segmentOf(s, id, own(names, id));
  // A retired segment's group is not known, so it is shown in each.
  const shown = (id) => id && (!named(id).segmentation || segments.some((segment) => segment.id === id));
  const moves = totalMoves(period.slice(1)).filter(({ from, to }) => shown(from) || shown(to));
  const ids = new Set([
    ...period.flatMap((step) => Object.keys(step.sizes)),
    ...moves.flatMap(({ from, to }) => [from, to]),
  ]);
  const involved = inOrder([...ids].filter(shown).map((id) => ({ ...named(id), users: period.at(-1).sizes[id] ?? 0 })));
  return [
    periodBar(steps, first, last, label),
    h(".wide.stack", notices("note", periodCaveats(period.slice(1), label))),
    card(
      "Sizes",
      `Users in each segment, ${dates}.`,
      sizesChart(involved, period, (step) => step.sizes, label),
      { kind: "tall.wide" },
    ),
    ledgerCard(involved, period, moves, label),
    flowsCard(moves, named, dates),
    movesCard(
      moves.filter(({ from, to }) => from && to),
      named,
      dates,
    ),
    lineageCard(s),
  ];
}

/** The route holds times, which outlast the merging of old steps. It returns the indexes of the first and last step. */
function chosenPeriod(steps) {
  const first = Math.max(
    0,
    steps.slice(0, -1).findLastIndex(({ at }) => Date.parse(at) <= Date.parse(app.route.from)),
  );
  const last = steps.findIndex(({ at }, i) => i > first && Date.parse(at) >= Date.parse(app.route.to));
  return [first, last < 0 ? steps.length - 1 : last];
}

/** Dates alone, unless two steps share one. */
function stepLabel(steps) {
  return new Set(steps.map(({ at }) => date(at))).size === steps.length ? date : dateAndTime;
}

function periodBar(steps, first, last, label) {
  const choices = steps.map(({ at }) => [at, label(at)]);
  const ends = [...choices.slice(first + 1, -1), ["", `${choices.at(-1)[1]} (latest)`]];
  return h(
    ".wide.toolbar.start",
    routeSelect("From", "from", choices.slice(0, -1), steps[first].at),
    routeSelect("To", "to", ends, last === steps.length - 1 ? "" : steps[last].at),
  );
}

function periodCaveats(steps, label) {
  const gaps = steps.filter((step) => step.gap).map(({ at }) => label(at));
  return [
    steps.some((step) => step.estimated) &&
      "These figures are scaled up from a sample, and joiners are net of leavers.",
    gaps.length > 0 &&
      `Some moves just before ${listed(gaps, 3)} were not counted, because of a restart or a promotion.`,
  ].filter(Boolean);
}

function totalMoves(steps) {
  const alike = Map.groupBy(
    steps.flatMap((step) => step.moves ?? []),
    ({ from, to }) => `${from} ${to}`,
  );
  return [...alike.values()].map((moves) => ({ ...moves[0], users: usersIn(moves) }));
}

function usersIn(moves) {
  return sum(moves.map((move) => move.users));
}

function ledgerCard(segments, period, moves, label) {
  const [start, end] = [period[0], period.at(-1)];
  const figures = segments.map(({ id }) => [
    start.sizes[id] ?? 0,
    usersIn(moves.filter(({ from, to }) => to === id && !from)),
    usersIn(moves.filter(({ from, to }) => to === id && from)),
    usersIn(moves.filter(({ from, to }) => from === id && to)),
    usersIn(moves.filter(({ from, to }) => from === id && !to)),
    end.sizes[id] ?? 0,
  ]);
  const headings = [label(start.at), "Joined", "Moved in", "Moved out", "Left", label(end.at)];
  const rows = segments.map((segment, i) => [segmentLink(segment), ...figures[i].map((n) => whole(n))]);
  const totals = headings.map((_, column) => h("b", whole(sum(figures.map((row) => row[column])))));
  return wideCard(
    "Joiners, movers and leavers",
    "A user joins on getting a first segment, and leaves on having none. One who moves twice counts twice.",
    table(["Segment", ...headings.map((text) => `>${text}`)], [...rows, [h("b", "All"), ...totals]]),
  );
}

function flowsCard(moves, named, dates) {
  const end = (id, outside) => (id ? named(id) : { name: outside, colour: grey });
  const flows = moves.map(({ from, to, users }) => ({ from: end(from, "joined"), to: end(to, "left"), users }));
  return wideCard(
    "Flows",
    `Every change of segment ${dates}.`,
    flows.length ? flowDiagram("Users moving between segments", flows) : empty("Nobody moved"),
  );
}

function movesCard(moves, named, dates) {
  const most = 24;
  const traffic = (id) => usersIn(moves.filter(({ from, to }) => from === id || to === id));
  const all = largestFirst([...new Set(moves.flatMap(({ from, to }) => [from, to]))], traffic);
  const ids = all.slice(0, most);
  const rows = Map.groupBy(moves, (move) => move.from);
  const cell = (r, c) => {
    const leaving = rows.get(ids[r]) ?? [];
    const users = leaving.find((move) => move.to === ids[c])?.users;
    const share = users / usersIn(leaving);
    return users ? { text: whole(users), detail: percent(share), heat: Math.sqrt(share) } : { text: "·" };
  };
  const explanation =
    `Where those who moved out of each row went, ` + `${dates}.${cutNote(most, all.length, "busiest", "segments")}`;
  return (
    moves.length > 0 &&
    wideCard(
      "Matrix of moves",
      explanation,
      heatTable(
        "From ↓ to →",
        ids.map((id) => segmentLink(named(id))),
        ids.map((id) => chip(named(id))),
        cell,
      ),
    )
  );
}

function lineageCard(s) {
  const words = {
    birth: ["born", "from"],
    split: ["split", "from"],
    merge: ["merged", "into"],
    retirement: ["retired", "into"],
  };
  const rows = (s.lineage ?? [])
    .toReversed()
    .map(({ at, model, kind, segment, name, related }) => [
      segmentLink(segmentOf(s, segment, name)),
      [badge(words[kind][0]), related && [` ${words[kind][1]} `, related.map((id) => [chip(segmentOf(s, id)), " "])]],
      dateAndTime(at),
      whole(model),
    ]);
  return wideCard(
    "Lineage",
    "Births, splits, merges and retirements, the latest first. An id is never reused.",
    rows.length ? table(["Segment", "Event", "When", ">Model"], rows) : empty("Nothing has happened yet"),
  );
}
