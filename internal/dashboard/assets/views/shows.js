// An affinity segmentation: which shows are alike, and how an ad would fare on one.

function showsTab({ s }) {
  const { shows, table: distances } = s.affinity;
  const show =
    shows.find(({ name }) => name === app.route.show) ?? shows.find(({ neighbours }) => neighbours.length) ?? shows[0];
  return [
    show && neighboursCard(s.affinity, show),
    show && app.live && adCard(s, show),
    distanceCard(distances, s.affinity.known),
  ];
}

function closestShows({ shows }) {
  const pairs = shows.flatMap(({ name, neighbours: [nearest] }) =>
    nearest ? [[[name, nearest.show].sort().join(" and "), nearest.distance]] : [],
  );
  const closest = largestFirst([...new Map(pairs)], ([, distance]) => -distance).slice(0, 6);
  return closest.length
    ? table(
        ["Most alike", ">Distance"],
        closest.map(([pair, distance]) => [pair, amount(distance)]),
      )
    : empty("No two shows are alike yet");
}

function neighboursCard({ shows, known }, show) {
  const rows = show.neighbours.map((n) => [
    link({ ...app.route, show: n.show }, n.show),
    amount(n.distance),
    amount(n.offset),
    amount(n.deviation),
    whole(n.shared),
  ]);
  return card(
    "Similar shows",
    `${counted(show.ads, "ad")}, with a mean of ${amount(show.mean)}.` +
      cutNote(shows.length, known, "busiest", "shows"),
    rows.length
      ? table(["Show", ">Distance", ">Offset", ">Deviation", ">Shared ads"], rows)
      : empty("It has no neighbours", "No other show shares enough ads, steadily enough."),
    {
      kind: !app.live && "wide",
      tools: routeSelect(
        "Show",
        "show",
        shows.map(({ name }) => [name, name]),
        show.name,
      ),
    },
  );
}

function adCard(s, show) {
  const { ad } = app.route;
  const draw = ({ value, method, observed, from }) => [
    h(
      ".size",
      h("strong", amount(value)),
      h(
        "span.muted",
        `predicted (${method})${observed == null ? "; it has not run there" : `, and ${amount(observed)} observed`}`,
      ),
    ),
    from.length
      ? table(
          ["Rests on", ">Distance", ">The ad there"],
          from.map((e) => [e.show, amount(e.distance), amount(e.value)]),
        )
      : h("p.muted", "It ran on none of the similar shows, so this is the baseline."),
  ];
  return card("Predict an ad", `How it should fare on ${show.name}.`, [
    askFor({ name: "ad", placeholder: "Ad id", value: ad }, "Predict", (id) => go({ ...app.route, ad: id })),
    ad
      ? given(ask([app.pipeline, "segmentations", s.name, "shows", show.name, "predictions", ad]), draw)
      : empty("Type an ad's id", "The prediction comes from how it did on the similar shows."),
  ]);
}

/** Puts each show after the nearest one not yet placed, so that alike shows form blocks. */
function alikeOrder(cells) {
  const [order, left] = [[], new Set(cells.keys())];
  const distance = (i) => (cells[order.at(-1)]?.[i].shared ? cells[order.at(-1)][i].distance : Number.MAX_VALUE);
  while (left.size) {
    const next = [...left].reduce((best, i) => (distance(i) < distance(best) ? i : best));
    left.delete(next);
    order.push(next);
  }
  return order;
}

function distanceCard({ shows, cells }, count) {
  if (!shows?.length) return null;
  const order = alikeOrder(cells);
  const known = cells.flatMap((row, r) => row.filter((cell, c) => r !== c && cell.shared).map((cell) => cell.distance));
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const cell = (r, c) => {
    const { shared, distance, kept } = cells[order[r]][order[c]];
    if (r === c || !shared) return { text: r === c ? "0" : "·" };
    const text = most < 10 ? fixed(distance, 1) : whole(distance);
    const title = `${shows[order[r]]} and ${shows[order[c]]}: ${amount(distance)} over ${counted(shared, "ad")}`;
    return { text: kept ? h("b", text) : text, heat: -(((most - distance) / (most - least || 1)) ** 2), title };
  };
  return wideCard(
    "Distance table",
    "The mean absolute difference over the ads that ran on both. Deeper blue is more alike, " +
      "and bold pairs are steady enough to keep." +
      cutNote(shows.length, count, "busiest", "shows"),
    heatTable(
      "",
      order.map((i, r) => [h("bdi", shows[i]), h("span.index", whole(r + 1))]),
      order.map((_, c) => whole(c + 1)),
      cell,
      { dense: true },
    ),
  );
}

function heldOutCard({ held_out: held, method }) {
  const names = {
    nearest: "Mean on the nearest shows",
    corrected: "Corrected by their offsets",
    blended: "Blended with the baseline",
    ad_mean: "The ad's own mean",
    show_mean: "The show's own mean",
  };
  const worst = Math.max(...Object.keys(names).map((key) => held[key].rmse));
  return wideCard(
    "Prediction error",
    `On ${counted(held.cells, "held-out cell")}, of which ${percent(held.covered)} had a similar show to go by. ` +
      `Lower is better.`,
    table(
      ["Method", "Root mean squared", ">Mean absolute"],
      Object.entries(names).map(([key, name]) => [
        [name, key === method && [" ", badge("in use", "good")]],
        measured(held[key].rmse / worst, amount(held[key].rmse)),
        amount(held[key].mae),
      ]),
    ),
  );
}
