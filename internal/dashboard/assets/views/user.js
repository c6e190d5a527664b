// One user: their segments, why they are in them, and their features.

const mostEntries = 12;

function userView({ id }) {
  return [
    heading(
      "Look up a user",
      "Their segments, the reasons and their features, as they are now.",
      askFor({ name: "user", placeholder: "User id", value: id }, "Look up", (typed) =>
        go({ view: "user", id: typed }),
      ),
    ),
    id
      ? h(".grid", given(ask([app.pipeline, "users", id]), userCards))
      : empty("Type a user's id", "Or pick one from a segment's members, or from the live changes."),
  ];
}

function userCards(user) {
  const memberships = Object.keys({ ...user.segments, ...user.pending }).map((name) => membershipCard(user, name));
  const features = Object.entries(user.features);
  const isVector = ([, value]) => value !== null && typeof value === "object";
  const scalars = features
    .filter((feature) => !isVector(feature))
    .map(([name, value]) => [name, featureValue(name, value)]);
  return [
    h(
      ".wide.toolbar",
      h("h2", h("bdi", user.user)),
      h("p.muted", `As of ${dateAndTime(user.at)}, on the pipeline's clock`),
    ),
    memberships.length
      ? h(".cards.wide", memberships)
      : h(
          ".card.wide",
          empty("In no segment", "There is no model for them yet, or they have been silent for too long."),
        ),
    user.offers && wideCard("Best offers", "What they are likeliest to buy, and have not.", offersTable(user.offers)),
    scalars.length > 0 &&
      wideCard(
        "Features",
        "In original units.",
        h(
          "dl.figures",
          scalars.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
        ),
      ),
    features.filter(isVector).map(([name, vector]) => vectorCard(name, vector)),
  ];
}

function featureValue(name, value) {
  if (typeof value === "string") return h("bdi", value);
  const prediction = app.report?.predictions?.find((p) => p.name === name);
  return prediction ? [formatOf(prediction)(value), " ", badge("predicted")] : amount(value, 2);
}

function membershipCard(user, name) {
  const s = segmentationNamed(name);
  const segment = segmentOf(s, own(user.segments, name), own(user.names, name));
  const reasons = (own(user.why, name) ?? []).map(({ feature, value, typical }) => {
    const [theirs, usual] = apart(amount, value, typical);
    return [feature, h("b", theirs), usual];
  });
  const chances = largestFirst(Object.entries(own(user.probabilities, name) ?? {}), ([, chance]) => chance);
  return h(
    "section.card.segment",
    { style: { "--colour": segment.colour } },
    h("div", h("p.muted", name), h("h2", segmentLink(segment))),
    definitionOf(segment) && h("p", definitionOf(segment)),
    stayLine(s, own(user.entered, name), user.at),
    pendingLine(s, own(user.pending, name)),
    reasons.length > 0 && table(["Because of", ">Theirs", ">Typical member"], reasons),
    chances.length > 0 &&
      table(
        ["Class", "Chance"],
        chances.map(([label, chance]) => [label, measured(chance, percent(chance))]),
      ),
  );
}

function stayLine(s, entered, now) {
  if (!entered?.at) return null;
  const before = entered.previous && [
    ". Before that, ",
    segmentLink(segmentOf(s, entered.previous, entered.previous_name)),
  ];
  return h("p.muted", `Here for ${age(entered.at, now)}, since ${dateAndTime(entered.at)}`, before);
}

function pendingLine(s, move) {
  return (
    move &&
    h(
      ".notice.note",
      "Moves to ",
      segmentLink(segmentOf(s, move.to, move.name || undefined)),
      ` at ${dateAndTime(move.due)}, if that is still right then. It has waited since ${dateAndTime(move.since)}.`,
    )
  );
}

function vectorCard(name, vector) {
  const entries = largestFirst(Object.entries(vector), ([, value]) => value);
  const cut = cutNote(mostEntries, entries.length, "highest", "keys");
  return (
    entries.length > 0 &&
    card(
      name,
      cut,
      table(
        ["Key", "Value"],
        entries
          .slice(0, mostEntries)
          .map(([key, value]) => [h("bdi", key), measured(value / entries[0][1], amount(value))]),
      ),
    )
  );
}
