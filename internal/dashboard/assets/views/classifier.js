// The classifier's tab: its mistakes, its costs and each retraining.

const mostImportant = 8;

function classifierTab({ group }) {
  const { learner, classes, costs, scores, caveat, importance, decisions = [], to_label: toLabel } = group.classifier;
  const highestCost = Math.max(...(costs ?? []).flat());
  return [
    caveat && h(".wide", notices("note", [caveat])),
    scores.confusion && scoreCards(learner, classes, scores),
    costs &&
      card(
        "Costs",
        "The price of each mistake. A user gets the class with the least expected cost.",
        heatTable("Actual ↓ predicted →", classes, classes, (r, c) => ({
          text: amount(costs[r][c]),
          heat: (0.7 * costs[r][c]) / highestCost,
        })),
      ),
    importance.length > 0 &&
      card(
        "What tells the classes apart",
        `Each feature's share.${importance.length > mostImportant ? ` The ${mostImportant} highest are shown.` : ""}`,
        table(
          ["Feature", "Importance"],
          importance
            .slice(0, mostImportant)
            .map(({ name, share }) => [name, measured(share / importance[0].share, percent(share))]),
        ),
      ),
    decisions.length > 0 && refitsCard(classes, decisions),
    toLabel &&
      wideCard(
        "Worth labelling next",
        "The users about whom it is least sure, mixed with random ones.",
        h(
          "ul.names",
          toLabel.map((id) => h("li", userLink(id))),
        ),
      ),
  ];
}

function scoreCards(learner, classes, scores) {
  const cell = (r, c) => {
    const share = scores.confusion[r][c] / sum(scores.confusion[r]);
    return { text: whole(scores.confusion[r][c]), detail: percent(share), heat: r === c ? -share : Math.sqrt(share) };
  };
  return [
    card(
      "Confusion matrix",
      "Held-out users. Blue is right; orange is wrong.",
      heatTable("Actual ↓ predicted →", classes, classes, cell),
    ),
    card(
      "Scores",
      `Learner: ${learner}.`,
      table(
        ["Class", ">Recall", ">Precision", ">F"],
        [
          ...classes.map((name, i) => [
            name,
            ...[scores.recall, scores.precision, scores.f].map((list) => fixed(list[i], 3)),
          ]),
          [h("b", "Mean"), h("b", fixed(scores.macro_recall, 3)), "", h("b", fixed(scores.macro_f, 3))],
        ],
      ),
    ),
  ];
}

function refitsCard(classes, decisions) {
  const kept = (decision) => (decision.adopted ? decision.challenger : decision.champion);
  const score = (decision, name, measure) => {
    const [scores, i] = [kept(decision), decision.classes?.indexOf(name)];
    return sum(scores?.confusion[i] ?? []) ? scores[measure][i] : null; // a class with no held-out labels has no score
  };
  const curves = classes.map((name, i) =>
    series(
      `F, ${name}`,
      decisions.map((decision, x) => ({ x: x + 1, y: score(decision, name, "f") })),
      look(i),
      { pointRadius: 4, clip: 8, spanGaps: true },
    ),
  );
  const rows = decisions.map((decision, i) => [
    whole(i + 1),
    h("span.unbroken", dateAndTime(decision.at)),
    [badge(decision.adopted ? "replaced" : "kept", decision.adopted && "good"), " ", decision.reason],
    fixed(decision.champion?.macro_f, 3),
    fixed(decision.challenger?.macro_f, 3),
    ...classes.map((name) =>
      h("span.unbroken", ["recall", "precision"].map((measure) => fixed(score(decision, name, measure))).join(" / ")),
    ),
  ]);
  return wideCard(
    "Scores at each refit",
    "The champion and a challenger are scored on the same held-out labels. " +
      "Each class has the recall / precision of the model that was kept.",
    [
      decisions.filter(kept).length > 2 &&
        curveChart("Each class's F-measure at each refit", "Refit", curves, { suggestedMin: 0.8, max: 1 }),
      table(
        [">Refit", "When", "Decision", ">Champion F", ">Challenger F", ...classes.map((name) => `>${name}`)],
        rows.toReversed(),
      ),
    ],
  );
}
