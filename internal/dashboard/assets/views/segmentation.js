// One segmentation: its tabs, and the first of them.

const mostCards = 12;

function segmentationView({ name, tab, group: value }) {
  const s = segmentationNamed(name);
  if (!s) return [heading(name ?? "Segmentation"), empty("There is no such segmentation", "Choose one from the menu.")];
  const group = s.groups.find((g) => (g.value ?? "") === value) ?? largestFirst(s.groups, (g) => g.users)[0];
  const segments = segmentsIn(s, group);
  const described = segments.filter((segment) => segment.detail);
  const tabs = [
    s.affinity ? ["shows", "Shows", showsTab] : ["segments", "Segments", segmentsTab],
    group?.features?.length && described.length && ["features", "Features", featuresTab],
    described.some((segment) => segment.detail.items) && ["items", "Top items", itemsTab],
    group?.classifier && ["classifier", "Classifier", classifierTab],
    group?.relations && ["relations", "Relations", relationsTab],
    group?.pca && ["components", "Components", componentsTab],
    s.criteria && ["quality", "Quality", qualityTab],
    s.criteria && !s.affinity && ["movement", "Movement", movementTab],
  ].filter(Boolean);
  const [current, , draw] = tabs.find(([key]) => key === tab) ?? tabs[0];
  const groups = s.groups.map((g) => [g.value ?? "", `${g.value ?? "(none)"} · ${counted(g.users, "user")}`]);
  return [
    heading(s.name, summaryOf(s), groups.length > 1 && select(s.split_by, groups, group.value ?? "", (chosen) => go({ ...app.route, group: chosen }))),
    h("nav.tabs", { "aria-label": "Views" }, tabs.map(([key, label]) => link({ view: "segmentation", name, group: value, tab: key }, label, key === current))),
    h(".grid", draw({ s, group, segments, described })),
  ];
}

function segmentsTab({ s, group, segments }) {
  if (!segments.length) return [h(".card.wide", noModel()), notesCard((app.status ?? app.report).notes)];
  const rest = segments.slice(mostCards);
  return [
    h(".cards.wide", segments.slice(0, mostCards).map((segment) => segmentCard(segment, group))),
    group?.map && mapCard(group.map, segments),
    app.api && sizesCard(s, segments.slice(0, mostCards)),
    rest.length > 0 && wideCard("Smaller segments", "", table(["Segment", ">Users", ">Share"],
      rest.map((segment) => [segmentLink(segment), whole(segment.users), percent(segment.share)]))),
  ];
}

function segmentCard(segment, group) {
  const size = live(h(".size"), () => {
    const now = segmentOf(segmentationNamed(segment.segmentation), segment.id);
    return [h("strong", percent(now.share)), h("span.muted", counted(now.users, "user"))];
  });
  const value = segment.detail?.value;
  return h("section.card.segment", { style: { "--colour": segment.colour } },
    h("h2", segmentLink(segment)), size, highlights(segment, group),
    value?.share != null && h("p.worth", h("b", percent(value.share)), ` of all ${app.report.value}`, h("span.muted", ` · ${times(value.lift)} its share`)));
}

/** The few numbers, or else items, on which a segment is least like its group. */
function highlights({ detail, users }, group) {
  if (!detail) return h("p.muted", users ? "Not described in the last report." : "Nobody is in it now.");
  const traits = detail.traits.map((trait, i) => ({ trait, all: group.features[i] }))
    .filter(({ trait, all }) => !all.profile && !["AVERAGE", "MISSING"].includes(trait.level));
  const numbers = largestFirst(traits, ({ trait }) => trait.gap).slice(0, 3).map(({ trait, all }) => {
    const { words, here, group: overall } = figureOf(trait, all);
    return h("li", h("span", all.title ?? trait.name, " ", levelBadge(trait.level)),
      h("span", h("span.muted", `${words} `), h("b", here), h("span.muted", ` vs ${overall} overall`)));
  });
  const items = (detail.items ?? []).filter((list) => !list.profile && !list.expanded).flatMap((list) => list.top.slice(0, 3)).slice(0, 3).map((item) =>
    h("li", h("bdi", item.key), h("span", h("b", times(item.lift)), h("span.muted", " as likely"))));
  const lines = [...numbers, ...items];
  return lines.length ? h("ul.facts", lines) : h("p.muted", "Much like everyone else.");
}

function mapCard(map, segments) {
  const shown = segments.filter((segment) => map.segments.includes(segment.id));
  const labelled = shown.slice(0, mostCards).filter((segment) => segment.detail && !segment.noise);
  const side = (title, share) => axis(`${title} component, ${percent(share)} of the variance`, { ticks: { display: false }, grid: { display: false }, border: { color: cssValue("--line") }, bounds: "data", grace: "8%" });
  const options = {
    scales: { x: side("First", map.variance[0]), y: side("Second", map.variance[1]) },
    plugins: { legend: { display: shown.length <= mostCards }, tooltip: { callbacks: { label: (item) => ` ${fullLabel(shown[item.datasetIndex])}` } } },
  };
  const drawn = chart("A map of sampled users, by segment", "scatter", () => pointsBySegment(shown, map.segments, map.x, map.y, 3.5), options, { plugins: [centres(labelled)] });
  return card("Map", `${counted(map.x.length, "sampled user")}; near means alike. Rings mark the centroids.`, drawn, { kind: app.api ? "tall" : "tall.wide" });
}

/** A Chart.js plugin that writes each segment's id in a ring at its centre. */
function centres(segments) {
  const afterDatasetsDraw = ({ ctx, scales }) => {
    ctx.save();
    Object.assign(ctx, { font: `600 11px ${cssValue("font-family")}`, textAlign: "center", textBaseline: "middle", lineWidth: 2.5 });
    for (const { id, colour, detail } of segments) {
      const [x, y] = [scales.x.getPixelForValue(detail.centre[0]), scales.y.getPixelForValue(detail.centre[1])];
      Object.assign(ctx, { fillStyle: cssValue("--surface"), strokeStyle: colour });
      ctx.beginPath();
      ctx.arc(x, y, 13, 0, 2 * Math.PI);
      ctx.fill();
      ctx.stroke();
      ctx.fillStyle = cssValue("--ink");
      ctx.fillText(id, x, y);
    }
    ctx.restore();
  };
  return { id: "centres", afterDatasetsDraw };
}

function sizesCard(s, segments) {
  const sizes = (segment) => app.history.map((moment) => ({ x: Date.parse(moment.at), y: own(moment.sizes, s.name)?.[segment.id] ?? null }));
  const markLast = { pointRadius: ({ dataIndex, dataset }) => (dataIndex === dataset.data.length - 1 ? 4 : 0), clip: 8 };
  const datasets = () => segments.map((segment) => series(shortLabel(segment), sizes(segment), segment, markLast));
  return card("Sizes over time", "Users in each segment.", timeChart("Segment sizes over time", datasets, axis("", { beginAtZero: true }), segments.length > 1), { kind: "tall", tools: spanSelect() });
}
