// The pipeline's generations, and how a candidate differs from the live one.

function generationsView({ diff }) {
  const figure = (status, read) => pending(h("span"), status, read);
  const rows = Object.entries(app.status.generations).map(([name, role]) => {
    const status = api.get(["generations", name]);
    return [
      h("b", name), badge(role, role === "live" && "good"), figure(status, (s) => dateAndTime(s.clock)),
      figure(status, (s) => whole(s.users)), figure(status, (s) => whole(s.events)), figure(status, (s) => whole(s.lag.records)),
      role === "candidate" && link({ view: "generations", diff: name }, "Compare with live"),
    ];
  });
  return [
    heading("Generations", "Each is one complete build of the pipeline. Only the live one publishes."),
    h(".card", table(["Generation", "Role", "Clock", ">Users", ">Events", ">Lag", ">Diff"], rows)),
    rows.length === 1 && empty("There is no candidate to compare", ["Build one with ", h("code", "shoal replay"), "."]),
    diff && pending(h(".grid"), api.get(["generations", diff, "diff"]), diffCards),
  ];
}

function diffCards(diff) {
  const examples = (count) => count.examples?.map((id) => h("div", userLink(id)));
  const differences = [
    [`Only in ${diff.from}`, diff.only_from], [`Only in ${diff.to}`, diff.only_to], ...(diff.features ?? []).map((count) => [`${count.feature} differs`, count]),
  ].filter(([, count]) => count.users).map(([what, count]) => [what, whole(count.users), examples(count)]);
  return [
    wideCard(`From ${diff.from} to ${diff.to}`, `${counted(diff.users, "user")} compared.`, [
      diff.features_agree ? h(".notice.good", "Every feature that both have agrees, for every user.") : table(["Difference", ">Users", "Such as"], differences),
      diff.added_features && h("p", badge("added", "good"), " ", diff.added_features.join(", ")),
      diff.removed_features && h("p", badge("removed", "bad"), " ", diff.removed_features.join(", ")),
    ]),
    (diff.segmentations ?? []).map((s) => diffMovesCard(diff, s)),
  ];
}

function diffMovesCard(diff, { name, moved, moves }) {
  const current = segmentationNamed(name);
  const end = (id, label, colour) => ({ id, label: id ? `${id} ${label}` : "no segment", colour });
  const flows = (moves ?? []).map((move) => ({
    from: end(move.from, move.from_name, segmentOf(current, move.from).colour), to: end(move.to, move.to_name, grey), users: move.users,
  }));
  return wideCard(name, `${counted(moved, "user")} would change segment. ${diff.from} is on the left; the ids on the right are provisional.`,
    flows.length ? flowDiagram(`Segments of ${name} in both generations`, flows) : empty("Neither has segments"));
}
