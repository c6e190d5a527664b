// One user: their segments, why they are in them, and their features.

const mostEntries = 12;

function userView({ id }) {
  return [
    heading("Look up a user", "Their segments, the reasons and their features, as they are now.",
      askFor({ name: "user", placeholder: "User id", value: id }, "Look up", (typed) => go({ view: "user", id: typed }))),
    id ? pending(h(".grid"), api.get(["users", id]), userCards) : empty("Type a user's id", "Or pick one from a segment's members, or from the live changes."),
  ];
}

function userCards(user) {
  const memberships = Object.entries(user.segments).map(([name, id]) => membershipCard(user, name, id));
  const features = Object.entries(user.features);
  const isVector = ([, value]) => value !== null && typeof value === "object";
  const scalars = features.filter((feature) => !isVector(feature)).map(([name, value]) => [name, typeof value === "string" ? h("bdi", value) : amount(value)]);
  return [
    h(".wide.toolbar", h("h2", h("bdi", user.user)), h("p.muted", `As of ${dateAndTime(user.at)}`)),
    memberships.length ? h(".cards.wide", memberships) : h(".card.wide", empty("In no segment", "There is no model for them yet, or they have been silent for too long.")),
    user.offers && wideCard("Best offers", "What they are likeliest to buy, and have not.", offersTable(user.offers)),
    scalars.length > 0 && wideCard("Features", "In original units.", h("dl.figures", scalars.map(([name, value]) => h("div", h("dt", name), h("dd", value))))),
    features.filter(isVector).map(([name, vector]) => vectorCard(name, vector)),
  ];
}

function membershipCard(user, name, id) {
  const segment = segmentOf(segmentationNamed(name), id, user.names[name]);
  const reasons = (own(user.why, name) ?? []).map(({ feature, value, typical }) => [feature, h("b", amount(value)), amount(typical)]);
  return h("section.card.segment", { style: { "--colour": segment.colour } },
    h("div", h("p.muted", name), h("h2", segmentLink(segment))), reasons.length > 0 && table(["Because of", ">Theirs", ">Typical"], reasons));
}

function vectorCard(name, vector) {
  const entries = largestFirst(Object.entries(vector), ([, value]) => value);
  const cut = entries.length > mostEntries ? `The ${mostEntries} highest of ${whole(entries.length)}.` : "";
  return entries.length > 0 && card(name, cut, table(["Key", "Value"],
    entries.slice(0, mostEntries).map(([key, value]) => [h("bdi", key), measured(value / entries[0][1], amount(value))])));
}
