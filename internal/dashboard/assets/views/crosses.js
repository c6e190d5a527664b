// Views across segmentations: cross-tables and offers.

const mostRules = 100;

function crossesView({ pair }) {
  const crosses = largestFirst(app.report?.crosses ?? [], (cross) => cross.association);
  if (!crosses.length)
    return [heading("Cross-tables"), empty("Nothing to cross", "It takes two segmentations with segments.")];
  const label = (cross) =>
    `${cross.rows.segmentation} × ${cross.columns.segmentation}${cross.group ? ` (${cross.group})` : ""}`;
  const shown = chosen(crosses, (cross) => label(cross) === pair);
  const choice = routeSelect(
    "Pair",
    "pair",
    crosses.map((cross) => [label(cross), label(cross)]),
    label(shown[0]),
  );
  return [
    heading("Cross-tables", "How one segmentation's users fall in another.", !app.extent && choice),
    shown.map((cross) => crossCard(label(cross), cross)),
  ];
}

function crossCard(title, cross) {
  const side = ({ segmentation, ids, names }) => {
    const s = segmentationNamed(segmentation);
    return ids.map((id, i) => segmentLink(segmentOf(s, id, names[i])));
  };
  const cell = (r, c) =>
    cross.users[r][c]
      ? {
          text: percent(cross.share[r][c]),
          detail: times(cross.lift[r][c]),
          heat: Math.log2(cross.lift[r][c]) / 2.5,
          title: counted(cross.users[r][c], "sampled user"),
        }
      : { text: "·" };
  const cut = ({ segmentation, ids }) => {
    const s = segmentationNamed(segmentation);
    const segments = s ? segmentsIn(s, cross.group && { value: cross.group }) : [];
    return cutNote(
      ids.length,
      segments.filter(({ sampled }) => sampled).length,
      "largest",
      `segments of ${segmentation}`,
    );
  };
  const explanation =
    "The share of each row's users, and its lift: orange is more than chance, blue less. " +
    `Cramér's V is ${fixed(cross.association)}, ` +
    `over ${counted(cross.sampled, "user")}.${cut(cross.rows)}${cut(cross.columns)}`;
  return wideCard(
    title,
    explanation,
    heatTable(
      `${cross.rows.segmentation} ↓ ${cross.columns.segmentation} →`,
      side(cross.rows),
      side(cross.columns),
      cell,
    ),
  );
}

function offersView({ product = "" }) {
  const all = app.report?.offers?.rules ?? [];
  const products = [...new Set(all.map((rule) => rule.product))].sort();
  const rules = all.filter((rule) => !product || rule.product === product);
  const choice = routeSelect("Product", "product", [["", "All"], ...products.map((name) => [name, name])], product);
  return [
    heading("Offers", "What the users in a segment, or in several at once, tend to buy.", choice),
    wideCard(
      rules.length > mostRules
        ? `The surest ${mostRules} of ${whole(rules.length)} rules`
        : counted(rules.length, "rule"),
      "Confidence is the share of those users who bought. Lift compares it with everyone, " +
        "and support is the buyers' share of all users.",
      rules.length ? offersTable(rules.slice(0, mostRules)) : empty("No rule is strong enough yet"),
    ),
  ];
}

function offersTable(offers) {
  const condition = ({ segmentation, segment, name }) =>
    h(
      "div",
      h("span.muted", `${segmentation} `),
      segmentLink(segmentOf(segmentationNamed(segmentation), segment, name)),
    );
  return table(
    ["Product", "Users in", "Confidence", ">Lift", ">Support"],
    offers.map((offer) => [
      h("b", offer.product),
      offer.when.map(condition),
      measured(offer.confidence, percent(offer.confidence)),
      times(offer.lift),
      percent(offer.support),
    ]),
  );
}
