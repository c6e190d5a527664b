// The tabs on features and items: how each segment differs from everyone, and how the features were prepared.

function featureName(feature) {
  return [
    feature.title ?? feature.name,
    feature.profile && [" ", h("span.badge", { title: "Describes the segments without shaping them" }, "profile")],
  ];
}

function featuresTab({ group, described: segments }) {
  const cell = (row, column) => {
    if (column === 0) return { text: amount(group.features[row].median) };
    const trait = segments[column - 1].detail.traits[row];
    const { level, percentile, q1, q3 } = trait;
    const { statistic, words, here, group: overall } = figureOf(trait, group.features[row]);
    const text = statistic === "median" ? here : `${words} ${here} vs ${overall}`;
    return {
      text,
      detail: level.toLowerCase(),
      heat: percentile == null ? 0 : (percentile - 0.5) / 0.45,
      title: `Middle half: ${amount(q1)} to ${amount(q3)}`,
    };
  };
  const cut = cutNote(group.features.length, group.feature_count, "most telling", "features");
  return [
    wideCard(
      "Features against everyone",
      `Each segment's median, in original units. Orange is above most users and blue is below.${cut}`,
      heatTable("Feature", group.features.map(featureName), ["Everyone", ...segments.map(segmentLink)], cell),
    ),
    card(
      "What shapes the segments",
      "How well the segments sort the users on each feature: " +
        "the share of the variance of its ranks that lies between them.",
      table(
        ["Feature", "Rank variance explained"],
        largestFirst(group.features, (f) => f.explained).map((f) => [
          featureName(f),
          measured(f.explained, percent(f.explained)),
        ]),
      ),
    ),
    preparationCard(group),
  ];
}

function preparationCard({ prepared = [], left_out: leftOut = [], bands, density }) {
  const steps = ({ clip, log, bins, missing, long_ago: longAgo }) =>
    [
      missing &&
        `missing for ${percent(missing)}, ` +
          `who ${longAgo ? `count as ${amount(longAgo)} days` : "are placed by their other features"}`,
      clip && `held between ${amount(clip.low)} and ${amount(clip.high)} (${percent(clip.share)} clipped)`,
      log && "logarithm",
      bins && `${bins.length + 1} bins`,
    ]
      .filter(Boolean)
      .join(", ") || "as it is";
  const rows = [
    ...prepared.map((column) => [column.name, steps(column)]),
    ...leftOut.map(({ feature, reason }) => [feature, [badge("left out", "bad"), " ", reason]]),
    ...(bands?.edges ?? []).map((edges, i) => [
      bands.features[i],
      `cut at ${(edges ?? []).map((edge) => amount(edge)).join(" · ")}`,
    ]),
  ];
  const settings = density ? ` DBSCAN uses eps ${density.epsilon} and ${counted(density.min_points, "point")}.` : "";
  return (
    rows.length > 0 &&
    card(
      "Preparation",
      `What is done to each feature before it is scaled or compared.${settings}`,
      table(["Feature", "Treatment"], rows),
    )
  );
}

/** A feature that no member has a value of gives an empty list. */
function itemListsOf({ detail }) {
  return detail?.items?.filter(({ top, common }) => top?.length || common?.length) ?? [];
}

function itemsTab({ described }) {
  const features = [...new Set(described.flatMap((segment) => itemListsOf(segment).map((items) => items.feature)))];
  const explanation =
    "An item's importance is the share of a segment's users who have it, divided by that share among everyone.";
  const itemsOf = (segment, feature) => segment.detail.items?.find((items) => items.feature === feature);
  return chosen(features, (feature) => feature === app.route.feature).map((feature) => [
    h(
      ".wide.toolbar",
      h("p.muted", explanation + cutNote(mostCards, described.length, "largest", "segments")),
      routeSelect(
        "Feature",
        "feature",
        features.map((name) => [name, name]),
        feature,
      ),
    ),
    largestOf(described, mostCards).map((segment) =>
      itemsCard(segmentLink(segment), segment, itemsOf(segment, feature)),
    ),
  ]);
}

function itemsCard(title, segment, items) {
  const top = items?.top ?? [];
  const shown = top.length ? top : (items?.common ?? []);
  const highest = Math.max(...shown.map((item) => item.lift));
  const rows = shown.map((item) => [
    h("bdi", item.key),
    measured(item.lift / highest, times(item.lift), segment.colour),
    ...apart(percent, item.share, item.group_share),
  ]);
  return card(
    title,
    !top.length && rows.length > 0 && "Nothing stands out, so these are the commonest.",
    rows.length ? table(["Item", "Importance", ">Members", ">Everyone"], rows) : empty("Its members have none"),
  );
}
