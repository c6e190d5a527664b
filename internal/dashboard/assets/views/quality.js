// The tab that judges a segmentation: the five criteria, and the curves behind k.

function qualityTab({ s, group, described }) {
  const caveats = caveatsOf(s, group);
  return [
    h(
      ".criteria.wide",
      (s.affinity ? showCriteria : segmentCriteria)(group?.criteria ?? s.criteria).map(
        ([name, question, value, meaning, others = []]) =>
          h(
            "section.card",
            h("h2", name),
            h("p.muted", question),
            h("strong", value),
            h("p", meaning),
            h(
              "ul.facts",
              others
                .filter(([, figure]) => figure !== "–")
                .map(([label, figure]) => h("li", h("span.muted", label), h("b", figure))),
            ),
          ),
      ),
    ),
    caveats.length > 0 &&
      wideCard(
        "Caveats",
        "",
        h(
          "ul.facts",
          caveats.map((text) => h("li", h("span", text))),
        ),
      ),
    described.length > 0 &&
      wideCard(
        "Segment by segment",
        "Lower spread is tighter. Above a separation of 1, two segments barely touch. " +
          "Resample is how well a fit on other users finds the segment again.",
        table(
          ["Segment", ">Spread", "Nearest", ">Separation", ">Item overlap", ">Stayed", ">Resample", ">Value lift"],
          described.map((segment) => {
            const { spread, nearest, stayed, resample, value } = segment.detail;
            return [
              segmentLink(segment),
              fixed(spread),
              nearest && chip(segmentOf(s, nearest.id)),
              fixed(nearest?.separation),
              percent(nearest?.overlap),
              percent(stayed),
              fixed(resample),
              times(value?.lift),
            ];
          }),
        ),
      ),
    group?.choice?.curve?.length > 1 && choiceCards(group.choice),
    s.affinity?.held_out && heldOutCard(s.affinity),
  ];
}

function segmentCriteria({ understandability, homogeneity, independence, stability, actionability }) {
  return [
    [
      "Understandability",
      "Can they be described?",
      percent(understandability.described),
      "of users are in a segment that stands out",
    ],
    ["Homogeneity", "Are members alike?", fixed(homogeneity.spread), "spread: 0 is identical, 1 as varied as everyone"],
    [
      "Independence",
      "Do the segments differ?",
      fixed(independence.silhouette),
      "silhouette: 1 is far apart, 0 overlapping",
      [
        ["Davies-Bouldin", fixed(independence.davies_bouldin)],
        ["Separation", fixed(independence.separation)],
        ["Item overlap", percent(independence.overlap)],
      ],
    ],
    [
      "Stability",
      "Do they last?",
      fixed(stability.resample ?? stability.previous),
      `agreement with ${stability.resample == null ? "the report before" : "a fit on a resample"}: 1 is the same`,
      [
        ["Step before", fixed(stability.previous)],
        ["Moved in that step", percent(stability.moved)],
      ],
    ],
    [
      "Actionability",
      "Worth treating differently?",
      times(actionability.value_lift ?? actionability.top_lift),
      actionability.value_lift == null ? "lift of a segment's best item" : "the average value, in the best segment",
      [
        ["Smallest segment", percent(actionability.smallest)],
        ["Largest segment", percent(actionability.largest)],
        ["Best item's lift", times(actionability.top_lift)],
      ],
    ],
  ];
}

function showCriteria({ understandability, homogeneity, independence, stability, actionability }) {
  return [
    ["Understandability", "Are any shows alike?", percent(understandability.described), "of shows have a neighbour"],
    ["Homogeneity", "Are neighbours alike?", fixed(homogeneity.spread), "of the distance between any two shows"],
    ["Independence", "Do they stand apart?", times(independence.separation), "as far to the next nearest show"],
    [
      "Stability",
      "Do they last?",
      fixed(stability.resample),
      "agreement with a fit on fewer cells",
      [
        ["Previous report", fixed(stability.previous)],
        ["Shows that changed", percent(stability.moved)],
      ],
    ],
    ["Actionability", "Do they predict?", times(actionability.top_lift), "less error than a plain mean"],
  ];
}

function choiceCards({ k, curve }) {
  const one = (key, title, explanation) =>
    card(
      title,
      explanation,
      curveChart(`${title} for each k`, "k", [
        series(
          title,
          curve.map((candidate) => ({ x: candidate.k, y: candidate[key] })),
          look(0),
          {
            clip: 8,
            pointRadius: curve.map((candidate) => (candidate.k === k ? 7 : 3)),
            pointBorderWidth: 0,
            pointBackgroundColor: curve.map((candidate) => palette[candidate.k === k ? 1 : 0]),
          },
        ),
      ]),
    );
  return [
    h(
      ".wide.toolbar",
      h("h2", "How many segments?"),
      h("p.muted", `The large dot marks k = ${k}, the number in use.`),
    ),
    one("cost", "Elbow", "Mean squared distance to a centroid. Look for the bend."),
    one("silhouette", "Silhouette", "Higher is better."),
    one("davies_bouldin", "Davies-Bouldin", "Lower is better."),
    one("agreement", "Agreement across seeds", "The adjusted Rand index. Higher is better."),
  ];
}
