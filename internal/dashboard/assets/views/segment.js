// One segment: what sets it apart, and who is in it.

const membersPage = 60;

function segmentView({ name, id, cursor = "" }) {
  const s = segmentationNamed(name);
  const group = s?.groups.find((g) => g.value === segmentOf(s, id).group);
  const segment = (s && segmentsIn(s, group).find((other) => other.id === id)) ?? segmentOf(s, id);
  const back = h("p.back", link({ view: "segmentation", name, group: segment.group }, `← ${name}`));
  if (!segment.segmentation)
    return [
      back,
      heading(id ?? "Segment"),
      empty("There is no such segment now", "It may have been merged or retired. The Movement tab has the lineage."),
    ];
  const { detail } = segment;
  const among = s.split_by && group ? `${s.split_by} ${groupName(s, group.value)}` : "all";
  return [
    back,
    heading([chip(segment), " ", segment.name], meaningOf(segment), downloadButton(segment)),
    h(
      ".tiles",
      tile("Users", whole(segment.users), `${percent(segment.share)} of ${among}`),
      detail?.value &&
        tile(`Share of ${app.report.value}`, percent(detail.value.share), `${amount(detail.value.mean)} a user`),
      detail && tile("Spread", fixed(detail.spread), "1 is as varied as everyone"),
      detail?.stayed != null &&
        tile("Stayed", percent(detail.stayed), app.live ? "since the refit before" : "in the last step"),
    ),
    h(
      ".grid",
      detail?.traits.length > 0 && traitsCard(segment, group),
      detail?.nearest && contrastCard(s, segment),
      itemListsOf(segment).map((items) => itemsCard(items.feature, segment, items)),
      detail?.offers && wideCard("Best offers", "", offersTable(detail.offers)),
      app.live && membersCard(segment, cursor),
    ),
  ];
}

function traitsCard(segment, group) {
  const rows = segment.detail.traits.map((trait, i) => {
    const all = group.features[i];
    const { words, here, group: overall } = figureOf(trait, all);
    return [
      featureName(all),
      levelBadge(trait.level),
      `${words} ${here}`,
      overall,
      amount(trait.mean),
      quartiles(trait, all, segment.colour),
      amount(trait.sd_ratio),
      amount(trait.iqr_ratio),
    ];
  });
  return wideCard(
    "Features",
    "In original units. The bars span the middle half of the members, above that of everyone in grey. " +
      "A ratio under 1 means that members are more alike than everyone.",
    table(["Feature", "Level", ">Members", ">Everyone", ">Mean", "Middle half", ">SD ratio", ">IQR ratio"], rows),
  );
}

function quartiles(trait, all, colour) {
  const [low, high] = [Math.min(trait.q1, all.q1), Math.max(trait.q3, all.q3)];
  const place = (value) => (96 * (value - low)) / (high - low || 1);
  const bar = ({ q1, q3 }, background) =>
    h("i", { style: { background, "margin-left": `${place(q1)}%`, width: `${place(q3) - place(q1)}%` } });
  const text = `${amount(trait.q1)} to ${amount(trait.q3)}; everyone ${amount(all.q1)} to ${amount(all.q3)}`;
  return (
    trait.q1 != null &&
    h("span.quartiles", { role: "img", title: text, "aria-label": text }, bar(trait, colour), bar(all, grey))
  );
}

function contrastCard(s, segment) {
  const { id, name, contrasts, separation } = segment.detail.nearest;
  const rows = (contrasts ?? []).map(({ feature, key, here, there }) => [
    key ? `${feature}: ${key}` : feature,
    ...apart(key ? percent : amount, here, there),
  ]);
  return card(
    "Against its nearest",
    [segmentLink(segmentOf(s, id, name)), ` · separation ${fixed(separation)}`],
    rows.length ? table(["Differs in", `>${segment.id}`, `>${id}`], rows) : empty("Nothing clearly tells them apart"),
  );
}

function membersCard(segment, cursor) {
  const answer = ask(membersOf(segment), {
    query: { limit: membersPage, cursor },
    pace: paces.costly,
    version: app.status.generation,
  });
  const turnTo = (next, label) => link({ ...app.route, cursor: next }, label);
  const draw = ({ members, next }) => [
    members.length
      ? h(
          "ul.names.still",
          members.map((id) => h("li", userLink(id))),
        )
      : empty(next ? "None among the users searched so far" : "No more members"),
    next && turnTo(next, "Next page"),
  ];
  const dated = answer.at ? `, at ${timeOfDay(answer.at)}` : "";
  return wideCard("Members", `Some of them, in no particular order${dated}. The download has them all.`, [
    given(answer, draw),
    cursor && turnTo(null, "First page"),
  ]);
}
