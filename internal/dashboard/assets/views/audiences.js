// The tab of a segmentation made of rules: each audience, and one set against another such as its holdout.

function audiencesTab({ s, group, segments, described }) {
  const rows = group.rules.map(({ segment: id, when }) => {
    const segment = segments.find((other) => other.id === id) ?? { ...segmentOf(s, id), users: 0, share: 0 };
    return [
      withDetail(segmentLink(segment), when ? h("code", when) : "everyone else"),
      withDetail(h("b", whole(segment.users)), percent(segment.share)),
      segment.segmentation && downloadButton(segment),
    ];
  });
  const explanation = [
    "A user is in the first audience whose rule holds. ",
    !app.live && "assignments.csv lists the members.",
  ];
  return [
    wideCard("Audiences", explanation, table(["Audience", ">Users", app.live && ">Members"].filter(Boolean), rows)),
    described.length > 1 && group.features.length > 0 && holdoutCard(group, described),
  ];
}

/** At first it compares a rule named like a holdout with the rule after it, which takes the rest of those users. */
function holdoutCard(group, described) {
  const find = (id) => described.find((segment) => segment.id === id);
  const holdout = described.find(({ name }) => /hold.?out|control/i.test(name));
  const control = find(app.route.against) ?? holdout ?? described[1];
  const audience = find(app.route.audience) ?? described[(described.indexOf(control) + 1) % described.length];
  const rows = group.features.map((feature, i) => {
    const [here, there] = [audience, control].map((segment) => meanOf(segment, i));
    const [difference, margin] = [here.mean - there.mean, 1.96 * Math.hypot(here.error, there.error)];
    const clear = Math.abs(difference) > margin;
    return [
      featureName(feature),
      ...apart(amount, here.mean, there.mean),
      withDetail(amount(difference), `± ${amount(margin)}`),
      badge(clear ? "differs" : "within chance", clear && "warm"),
    ];
  });
  const choices = described.map((segment) => [segment.id, shortLabel(segment)]);
  const explanation =
    `${control.name} has ${percent(control.users / (control.users + audience.users))} of the ` +
    `${counted(control.users + audience.users, "user")} in the two. ` +
    "These are their means, with a 95% margin on the difference. " +
    "One comparison in twenty differs by chance alone. Only a holdout drawn at random shows a campaign's effect.";
  const warning =
    "These are today's members. A user who responds to a campaign, and so no longer meets the rules, " +
    "leaves both groups, which hides its effect. To measure a campaign, keep both lists from the day that you send it.";
  return wideCard(holdout ? "Against a holdout" : "One audience against another", explanation, [
    holdout && notices("warm", [warning]),
    h(
      ".toolbar.start",
      routeSelect("Audience", "audience", choices, audience.id),
      routeSelect("Against", "against", choices, control.id),
    ),
    table(["Feature", `>${audience.name}`, `>${control.name}`, ">Difference", "Verdict"], rows),
  ]);
}

/** A trait's mean with its standard error. Its deviation has the divisor n. */
function meanOf({ detail, sampled }, feature) {
  const { mean, sd, missing } = detail.traits[feature];
  return { mean: mean ?? NaN, error: sd / Math.sqrt(sampled * (1 - (missing ?? 0)) - 1) };
}
