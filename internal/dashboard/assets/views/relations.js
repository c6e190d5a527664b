// The tabs on how features depend on one another: relevance, correlations, the scatter matrix and principal components.

function relationsTab({ group, segments }) {
  const { features, relevance, correlation, scatter } = group.relations;
  const count = group.feature_count - group.features.filter(({ profile }) => profile).length;
  const cut = cutNote(features.length, count, "most telling", "features");
  return [
    wideCard(
      "Correlations",
      "Pearson's. Orange features rise together; with blue, one falls as the other rises." + cut,
      heatTable("", features, features, (r, c) =>
        r === c ? {} : { text: fixed(correlation[r][c]), heat: correlation[r][c] },
      ),
    ),
    wideCard(
      "Relevance",
      "How well the other features predict each one (a regression tree's held-out R²). High means redundant." + cut,
      table(
        ["Feature", "R²"],
        features.map((name, i) => [name, measured(relevance?.[i], fixed(relevance?.[i]))]),
      ),
    ),
    scatter?.length > 1 &&
      group.map &&
      wideCard(
        "Scatter matrix",
        "The map's users, for each pair of features. Each axis runs from the least value to the greatest." +
          cutNote(scatter.length, count, "leading", "features"),
        [
          h("p.key", largestOf(segments, mostCards).map(segmentLink)),
          scatterMatrix(features, scatter, group.map, segments),
        ],
      ),
  ];
}

function scatterMatrix(features, values, map, segments) {
  const shown = segments.filter((segment) => map.segments.includes(segment.id));
  const hidden = () => ({ display: false, bounds: "data" });
  const options = () => ({
    events: [],
    layout: { padding: 6, autoPadding: false },
    scales: { x: hidden(), y: hidden() },
  });
  const pair = (row, column) =>
    chart(
      `${features[row]} against ${features[column]}`,
      "scatter",
      pointsBySegment(shown, map.segments, values[column], values[row], 1.8),
      options(),
      { keyed: false },
    );
  const columns = values.slice(0, -1).map((_, column) => column);
  return scroller(
    h(
      ".matrix",
      { style: { "--columns": columns.length } },
      columns.map((above) => [
        h("small.side", features[above + 1]),
        columns.map((column) => (column <= above ? pair(above + 1, column) : h("span"))),
      ]),
      h("span"),
      columns.map((column) => h("small", features[column])),
    ),
  );
}

function componentsTab({ group }) {
  const { columns, eigenvalues, kept, variance, loadings, communalities, weak } = group.pca;
  const points = eigenvalues.map((y, i) => ({ x: i + 1, y }));
  const cell = (row, column) =>
    column < loadings.length
      ? { text: fixed(loadings[column][row]), heat: loadings[column][row] }
      : { text: fixed(communalities[row]), detail: weak.includes(columns[row]) && "mostly lost" };
  return [
    wideCard(
      "Eigenvalues",
      `The first ${counted(kept, "component")} of ${eigenvalues.length} hold ${percent(variance)} of the variance.`,
      curveChart(
        "The components' eigenvalues",
        "Component",
        [
          series("Kept", points.slice(0, kept), look(0), { pointRadius: 5 }),
          series("Dropped", points.slice(kept), { ...look(1), colour: grey }, { pointRadius: 4 }),
        ],
        { beginAtZero: true },
      ),
    ),
    wideCard(
      "Loadings",
      "Each field's correlation with each component. " +
        "Its communality is the share of its variance that the kept components hold." +
        cutNote(loadings.length, kept, "leading", "components"),
      heatTable("Field", columns, [...loadings.map((_, i) => `PC${i + 1}`), "Communality"], cell),
    ),
  ];
}
