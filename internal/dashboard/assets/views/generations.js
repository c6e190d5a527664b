// The pipeline's generations, and how a candidate differs from the live one.

/** The server gives the same diff again for this many milliseconds. */
const diffKept = 10_000;

function generationsView({ diff }) {
  const generations = Object.entries(app.status.generations);
  const headings = ["Generation", "Progress", "Clock", ">Users", ">Events", ">Diff"];
  return [
    heading("Generations", "Each is one complete build of the pipeline. Only the live one publishes."),
    h(
      ".card",
      table(
        headings,
        generations.map(([name, role]) => generationRow(name, role)),
      ),
    ),
    diff
      ? h(".grid", diffOf(diff))
      : generations.length === 1 &&
        empty("There is no candidate to compare", ["Build one with ", h("code", "shoal replay"), "."]),
  ];
}

function askGeneration(name) {
  return ask([app.pipeline, "generations", name]);
}

function generationRow(name, role) {
  const title = [h("b", name), " ", badge(role, role === "live" && "good")];
  if (role === "dropping") return [title, "Being deleted"];
  const answer = askGeneration(name);
  const draw = ({ lag, members }) => {
    const { done, timeLeft } = progressOf(answer);
    const detail = [lagInWords(lag), timeLeft, !members.length && "no process is running it"]
      .filter(Boolean)
      .join("; ");
    return withDetail(measured(done, percent(done)), sentence(detail));
  };
  const { clock, users, events } = answer.value ?? {};
  return [
    title,
    given(answer, draw, (error) => sentence(error.message)),
    h("span.unbroken", dateAndTime(clock)),
    whole(users),
    whole(events),
    role === "candidate" && link({ view: "generations", diff: name }, "Compare with live"),
  ];
}

function diffOf(name) {
  const role = own(app.status.generations, name);
  if (role === "live")
    return h(".card.wide", empty(`${name} is live`, "A diff compares a candidate with the live generation."));
  if (!role || role === "dropping")
    return h(".card.wide", empty(`There is no generation ${name} now`, "It may have been dropped."));
  const candidate = askGeneration(name);
  const { building, buildingAt } = candidate.value ? progressOf(candidate) : {};
  const answer = ask([app.pipeline, "generations", name, "diff"], {
    pace: paces.costly,
    version: app.status.generation,
  });
  const unfinished = building || buildingAt > answer.at - diffKept;
  const warning =
    `Generation ${name} was still building when it was compared, ` +
    `so much of this difference is work that it had yet to do.`;
  return given(answer, (diff) => [
    unfinished && h(".wide", notices("warm", [warning])),
    diffSummaryCard(diff, answer.at),
    (diff.segmentations ?? []).map((s) => diffMovesCard(diff, s)),
  ]);
}

function diffSummaryCard(diff, at) {
  const differences = [
    [`Only in ${diff.from}`, diff.only_from],
    [`Only in ${diff.to}`, diff.only_to],
    ...(diff.features ?? []).map((count) => [`${count.feature} differs`, count]),
  ].filter(([, count]) => count.users);
  const rows = differences.map(([what, { users, examples }]) => [
    what,
    withDetail(whole(users), percent(users / diff.users)),
    examples?.map((id) => h("div", userLink(id))),
  ]);
  const clocks =
    `Their clocks differ: ${dateAndTime(diff.from_clock)} and ${dateAndTime(diff.to_clock)}. ` +
    `Users may move for that reason alone.`;
  return wideCard(`From ${diff.from} to ${diff.to}`, `${counted(diff.users, "user")} compared at ${timeOfDay(at)}.`, [
    !diff.clocks_agree && diff.to_clock && notices("note", [clocks]),
    diff.features_agree
      ? notices("good", ["Every feature that both have agrees, for every user."])
      : table(["Difference", ">Users", "Such as"], rows),
    diff.added_features && h("p", badge("added", "good"), " ", diff.added_features.join(", ")),
    diff.removed_features && h("p", badge("removed", "bad"), " ", diff.removed_features.join(", ")),
  ]);
}

function diffMovesCard(diff, { name, moved, moves }) {
  const current = segmentationNamed(name);
  const end = (id, label, colour) => ({ id, name: id ? label : "no segment", colour });
  const flows = largestFirst(moves ?? [], (move) => move.users).map((move) => ({
    from: end(move.from, move.from_name, segmentOf(current, move.from).colour),
    to: end(move.to, move.to_name, grey),
    users: move.users,
    same: move.same,
  }));
  const rows = flows
    .slice(0, flowLayout.most)
    .map(({ from, to, users, same }) => [
      segmentLink(from),
      segmentLink(to),
      badge(same ? "stay" : "move", !same && "warm"),
      whole(users),
    ]);
  const explanation =
    `${counted(moved, "user")} would change segment. ${diff.from} is on the left; ` +
    `the ids on the right are provisional.`;
  if (!flows.length) return wideCard(name, explanation, empty("Neither has segments"));
  return wideCard(name, explanation, [
    flowDiagram(`Segments of ${name} in both generations`, flows),
    table([`In ${diff.from}`, `In ${diff.to}`, "They would", ">Users"], rows),
  ]);
}
