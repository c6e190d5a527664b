// The tab on change: who moved between segments, and how the segments themselves came and went.

function movementTab({ s, segments }) {
  const here = new Set(segments.map((segment) => segment.id));
  const elsewhere = (id) => !here.has(id) && s.segments.some((segment) => segment.id === id);
  const moves = (s.moves ?? []).filter(({ from, to }) => here.has(from) || here.has(to) || !(elsewhere(from) || elsewhere(to)));
  return [flowsCard(s, moves), moves.length > 0 && movesCard(s, moves), lineageCard(s)];
}

function flowsCard(s, moves) {
  const end = (id, outside) => ({ ...segmentOf(s, id), label: id ? fullLabel(segmentOf(s, id)) : outside });
  const flows = moves.filter(({ from, to }) => from !== to).map(({ from, to, users }) => ({ from: end(from, "had no segment"), to: end(to, "left"), users }));
  const none = moves.length ? empty("Nobody moved")
    : empty("Nothing to compare with yet", app.api ? "Flows appear after the next refit." : "Run shoal segment with --every to follow users through time.");
  return wideCard("Flows", "The sampled users who changed segment between the last two reports.", flows.length ? flowDiagram("Users moving between segments", flows) : none);
}

function movesCard(s, moves) {
  const ids = (end) => largestFirst([...Map.groupBy(moves, (move) => move[end])], ([, list]) => sum(list.map((move) => move.users))).slice(0, mostColumns).map(([id]) => id);
  const rows = ids("from");
  const columns = [...new Set([...rows.filter((id) => ids("to").includes(id)), ...ids("to")])];
  const cell = (r, c) => {
    const leaving = moves.filter((move) => move.from === rows[r]);
    const users = leaving.find((move) => move.to === columns[c])?.users;
    const share = users / sum(leaving.map((move) => move.users));
    return users ? { text: whole(users), detail: percent(share), heat: rows[r] === columns[c] ? -0.4 * share : Math.sqrt(share) } : { text: "·" };
  };
  return wideCard("Matrix of moves", "Where each row's users are now. Blue stayed; orange moved.",
    heatTable("From ↓ to →", rows.map((id) => segmentLink(segmentOf(s, id))), columns.map((id) => chip(segmentOf(s, id))), cell));
}

function lineageCard(s) {
  const words = { birth: ["born", "from"], split: ["split", "from"], merge: ["merged", "into"], retirement: ["retired", "into"] };
  const rows = (s.lineage ?? []).toReversed().map(({ at, model, kind, segment, name, related }) => [
    segmentLink(segmentOf(s, segment, name)),
    [badge(words[kind][0]), related && [` ${words[kind][1]} `, related.map((id) => [chip(segmentOf(s, id)), " "])]],
    dateAndTime(at), whole(model),
  ]);
  return wideCard("Lineage", "Births, splits, merges and retirements, the latest first. An id is never reused.",
    rows.length ? table(["Segment", "Event", "When", ">Model"], rows) : empty("Nothing has happened yet"));
}
