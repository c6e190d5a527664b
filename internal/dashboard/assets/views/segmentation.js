// One segmentation: its tabs, and the first of them.

const mostCards = 24;

function segmentationView({ name, tab, group: value }) {
  const s = segmentationNamed(name);
  if (!s) return [heading(name ?? "Segmentation"), empty("There is no such segmentation", "Choose one from the menu.")];
  const groups = largestFirst(s.groups, (group) => group.users);
  const choices = groups.map((group) => [
    group.value ?? "",
    `${groupName(s, group.value)} · ${counted(group.users, "user")}`,
  ]);
  return chosen(groups.length ? groups : [undefined], (group) => (group?.value ?? "") === value).map((group) => {
    const shown = shownOf(s, group);
    const tabs = tabsOf(shown);
    const current = app.extent === "summary" ? tabs.slice(0, 1) : chosen(tabs, ({ key }) => key === tab);
    const tabLink = (each) =>
      link({ view: "segmentation", name, group: value, tab: each.key }, each.label, each === current[0]);
    return [
      heading(s.name, summaryOf(s), groups.length > 1 && routeSelect(s.split_by, "group", choices, group.value ?? "")),
      h(".stack", notices("warm", alarmsOf(s, group))),
      h("nav.tabs", { "aria-label": "Views" }, tabs.map(tabLink)),
      current.map(({ draw }) => h(".grid", draw(shown))),
    ];
  });
}

/** What a tab is given to draw. */
function shownOf(s, group) {
  const segments = segmentsIn(s, group);
  return { s, group, segments, described: segments.filter((segment) => segment.detail) };
}

function tabsOf({ s, group, described }) {
  return [
    s.affinity ? ["shows", "Shows", showsTab] : ["segments", "Segments", segmentsTab],
    group?.rules && ["audiences", "Audiences", audiencesTab],
    group?.features?.length && described.length && ["features", "Features", featuresTab],
    described.some((segment) => itemListsOf(segment).length) && ["items", "Top items", itemsTab],
    group?.classifier && ["classifier", "Classifier", classifierTab],
    group?.relations && ["relations", "Relations", relationsTab],
    group?.pca && ["components", "Components", componentsTab],
    s.criteria && ["quality", "Quality", qualityTab],
    s.criteria && !s.affinity && (!app.extent || app.report.movement) && ["movement", "Movement", movementTab],
  ]
    .filter(Boolean)
    .map(([key, label, draw]) => ({ key, label, draw }));
}

function segmentsTab({ s, group, segments }) {
  if (!segments.length) return [h(".card.wide", noModel()), notesCard((app.status ?? app.report).notes)];
  const carded = largestOf(segments, mostCards);
  const rest = segments.filter((segment) => !carded.includes(segment));
  const sizes = (moments) => sizesChart(segments, moments, (moment) => own(moment.sizes, s.name), wallClockLabel);
  return [
    h(
      ".cards.wide",
      carded.map((segment) => segmentCard(s, segment, group)),
    ),
    group?.map && !segments.some(({ definition }) => definition) && mapCard(group.map, segments),
    app.live && historyCard("Sizes over time", "Users in each segment.", sizes, "tall"),
    rest.length > 0 && wideCard("Smaller segments", "", segmentsTable(s, rest)),
  ];
}

function segmentCard(s, segment, group) {
  const value = segment.detail?.value;
  const whose = s.split_by ? `this ${s.split_by}'s` : "all";
  return h(
    "section.card.segment",
    { style: { "--colour": segment.colour } },
    h("h2", segmentLink(segment)),
    h(".size", h("strong", percent(segment.share)), h("span.muted", counted(segment.users, "user"))),
    definitionOf(segment) && h("p.muted", definitionOf(segment)),
    highlights(segment, group),
    value?.share != null &&
      h(
        "p.worth",
        h("b", percent(value.share)),
        ` of ${whose} ${app.report.value}`,
        h("span.muted", ` · ${times(value.lift)} its share`),
      ),
  );
}

/**
 * The few numbers and items on which a segment is least like its group.
 * A learned one is told by what shapes it. A defined one has its rule for that, so its profile counts too.
 */
function highlights({ detail, users, definition }, group) {
  if (!detail) return h("p.muted", users ? "Not described in the last report." : "Nobody is in it now.");
  const traits = detail.traits
    .map((trait, i) => ({ trait, all: group.features[i] }))
    .filter(({ trait, all }) => (definition || !all.profile) && !["AVERAGE", "MISSING"].includes(trait.level));
  const numbers = largestFirst(traits, ({ trait }) => trait.gap)
    .slice(0, 3)
    .map(({ trait, all }) => {
      const { words, here, group: overall } = figureOf(trait, all);
      return h(
        "li",
        h("span", featureName(all), " ", levelBadge(trait.level)),
        h("span", h("span.muted", `${words} `), h("b", here), h("span.muted", ` vs ${overall} overall`)),
      );
    });
  const items = (detail.items ?? [])
    .filter((list) => !list.profile && !list.expanded)
    .flatMap((list) => list.top.slice(0, 3))
    .slice(0, 3)
    .map((item) => h("li", h("bdi", item.key), h("span", h("b", times(item.lift)), h("span.muted", " as likely"))));
  const lines = definition && numbers.length ? numbers : [...numbers, ...items];
  return lines.length ? h("ul.facts", lines) : !definition && h("p.muted", "Much like everyone else.");
}

function mapCard(map, segments) {
  const shown = segments.filter((segment) => map.segments.includes(segment.id));
  const labelled = largestOf(shown, mostSeries).filter((segment) => segment.detail && !segment.noise);
  const rings = labelled.map(({ id, colour, detail }) => ({ id, colour, x: detail.centre[0], y: detail.centre[1] }));
  const side = (number, share) =>
    axis(`Component ${number}, ${percent(share)} of variance`, {
      ticks: { display: false },
      grid: { display: false },
      border: { color: cssValue("--line") },
      bounds: "data",
      grace: "8%",
    });
  const options = {
    scales: { x: side(1, map.variance[0]), y: side(2, map.variance[1]) },
    plugins: {
      centres: { rings },
      tooltip: { callbacks: { label: (item) => ` ${fullLabel(shown[item.datasetIndex])}` } },
    },
  };
  const drawn = chart(
    "A map of sampled users, by segment",
    "scatter",
    pointsBySegment(shown, map.segments, map.x, map.y, 3.5),
    options,
    { keyed: shown.length <= mostSeries },
  );
  return card("Map", `${counted(map.x.length, "sampled user")}; near means alike. Rings mark the centroids.`, drawn, {
    kind: app.live ? "tall" : "tall.wide",
  });
}
