// Predictions: how past ones fared, whether they are calibrated, their lift, and what drives them.

function formatOf({ kind }) {
  return kind === "chance" ? percent : amount;
}

function subjectOf({ kind, outcome, horizon_days: days }) {
  return `${kind === "chance" ? "The chance of" : "The expected"} ${outcome} within ${counted(days, "day")}`;
}

/** An AUC, as the share of pairs of users that were put in the right order, beside that of recency alone. */
function rankingOf({ auc, recency_auc: recency }) {
  return apart(percent, auc, recency);
}

/** The overview's card. */
function predictionsCard(predictions) {
  const rows = predictions.map((p) => [
    withDetail(link({ view: "predictions", prediction: p.name }, p.name), subjectOf(p)),
    formatOf(p)(p.mean),
    [p.verdict, p.alarms?.map(({ message }) => h("div", badge("alarm", "bad"), " ", fullStop(sentence(message))))],
  ]);
  return wideCard(
    "Predictions",
    "Each is checked against what happened once its time has run out.",
    table(["Prediction", ">Mean", "How it fared"], rows),
  );
}

function predictionsView({ prediction }) {
  const all = app.report?.predictions ?? [];
  if (!all.length)
    return [heading("Predictions"), empty("There is none yet", "The overview's notes say what they wait for.")];
  return chosen(all, ({ name }) => name === prediction).map((p) => {
    const choice =
      all.length > 1 &&
      routeSelect(
        "Prediction",
        "prediction",
        all.map(({ name }) => [name, name]),
        p.name,
      );
    const [latest] = p.validations;
    return [
      heading(p.name, `${subjectOf(p)}. Learned from events until ${p.learned_until}, with ${p.method}.`, choice),
      h(
        ".stack",
        notices(
          "warm",
          p.alarms?.map(({ message }) => message),
        ),
        notices("note", [p.verdict]),
      ),
      predictionTiles(p, latest),
      h(".grid", latest && [calibrationCard(p), liftCard(p, latest), recordCard(p)], driversCard(p)),
    ];
  });
}

function predictionTiles(p, latest) {
  const [predicted, actual] = apart(amount, latest?.predicted, latest?.actual);
  const [ranked, byRecency] = rankingOf(latest ?? {});
  return h(
    ".tiles",
    tile("Mean now", formatOf(p)(p.mean), `over ${counted(p.users, "user")}`),
    latest && tile("Top tenth", times(latest.deciles[0].lift), "the average user's outcome"),
    latest?.auc != null && tile("Pairs ranked right", ranked, `a guess gets 50%, and recency alone ${byRecency}`),
    latest && tile("Predicted in all", predicted, `against an actual ${actual}`),
  );
}

function calibrationCard(p) {
  const points = ({ deciles }) => deciles.map(({ predicted, actual }) => ({ x: predicted, y: actual }));
  const values = p.validations.flatMap(points).flatMap(({ x, y }) => [x, y]);
  const diagonal = [Math.min(0, ...values), Math.max(...values)].map((x) => ({ x, y: x }));
  const datasets = [
    ...p.validations.map((v, i) => series(`Made on ${v.made_on}`, points(v), look(i), { pointRadius: 4, clip: 8 })),
    series(
      "Perfect",
      diagonal,
      { colour: grey, marker: "line" },
      { pointRadius: 0, borderDash: [4, 4], borderWidth: 1 },
    ),
  ];
  const format = (n) => formatOf(p)(n);
  const side = (title) => axis(title, { ticks: { maxTicksLimit: 6, callback: format } });
  const label = ({ parsed }) => ` ${format(parsed.x)} predicted, ${format(parsed.y)} actual`;
  const options = {
    scales: { x: side("Predicted"), y: side("Actual") },
    plugins: { tooltip: { callbacks: { label } } },
  };
  return card(
    "Calibration",
    "Each point is a tenth of the users. On the dashed line, what was predicted is what happened.",
    chart("Actual against predicted outcomes", "line", datasets, options),
    { kind: "tall" },
  );
}

function liftCard(p, { deciles, made_on: madeOn }) {
  const highest = Math.max(...deciles.map(({ lift }) => lift));
  const rows = deciles.map(({ predicted, actual, lift }, i) => [
    whole(i + 1),
    ...apart(formatOf(p), predicted, actual),
    measured(lift / highest, times(lift)),
  ]);
  return card(
    "Lift",
    `Users in tenths by their prediction of ${madeOn}, the highest first. ` +
      `Lift compares each tenth's outcome with everyone's.`,
    table(["Tenth", ">Predicted", ">Actual", "Lift"], rows),
  );
}

function recordCard({ kind, validations }) {
  const rows = validations.map((v) => {
    const [error, baseError] = apart(amount, v.brier ?? v.rmse, v.base_brier ?? v.base_rmse);
    const [ranked, byRecency] = rankingOf(v);
    return [
      withDetail(h("span.unbroken", v.made_on), `until ${v.ended_on}`),
      whole(v.users),
      ...apart(amount, v.predicted, v.actual),
      withDetail(ranked, `recency ${byRecency}`),
      withDetail(error, `base rate ${baseError}`),
      v.beats_base_rate ? badge("beat the base rate", "good") : badge("no better", "bad"),
    ];
  });
  return wideCard(
    "How past predictions fared",
    "Each was made from nothing later than its own day. " +
      "A pair is a user who had the outcome and one who did not; the share ranked right is known as the AUC. " +
      `The error is the ${kind === "chance" ? "Brier score" : "root mean squared one"}, and lower is better. ` +
      "The base rate gives everyone the same number.",
    table(["Made on", ">Users", ">Predicted", ">Actual", ">Pairs ranked right", ">Error", "Result"], rows),
  );
}

function driversCard({ drivers }) {
  const tones = { raises: "warm", lowers: "cool" };
  const rows = drivers.map(({ input, effect, share }) => [
    input,
    badge(effect, tones[effect]),
    measured(share / drivers[0].share, percent(share)),
  ]);
  return (
    rows.length > 0 &&
    wideCard(
      "What drives it",
      "How much each input moves the prediction, and what a higher value does to it. " +
        'Those that start with "outcome." sum up the user\'s own past of what is predicted.',
      table(["Input", "Effect", "Share"], rows),
    )
  );
}
