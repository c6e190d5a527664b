// A diagram of users flowing from segments on the left to segments on the right.

const flowLayout = { width: 900, label: 270, bar: 8, gap: 14, height: 220, most: 150 };

/** Each flow is {from, to, users}, and each end is {id, name, colour}. */
function flowDiagram(description, all) {
  const { width, label, bar, gap, height, most } = flowLayout;
  const flows = largestFirst(all, (flow) => flow.users).slice(0, most);
  const scale = height / sum(flows.map((flow) => flow.users));
  const thickness = (flow) => Math.max(1, flow.users * scale);

  const stack = (end) => {
    const nodes = new Map();
    let y = gap / 2;
    for (const [id, through] of Map.groupBy(flows, (flow) => flow[end].id)) {
      const size = sum(through.map(thickness));
      nodes.set(id, {
        ...through[0][end],
        y,
        next: y,
        size,
        users: usersIn(all.filter((flow) => flow[end].id === id)),
      });
      y += size + gap;
    }
    return { nodes, bottom: y };
  };
  const [left, right] = [stack("from"), stack("to")];

  const order = (flow) => left.nodes.get(flow.from.id).y + right.nodes.get(flow.to.id).y;
  const ribbons = flows
    .toSorted((a, b) => order(a) - order(b))
    .map((flow) => {
      const size = thickness(flow);
      const [y0, y1] = [left.nodes.get(flow.from.id), right.nodes.get(flow.to.id)].map(
        (node) => (node.next += size) - size / 2,
      );
      const d = `M${label + bar},${y0} C${width / 2},${y0} ${width / 2},${y1} ${width - label - bar},${y1}`;
      return svg(
        "path",
        { d, stroke: flow.from.colour, "stroke-width": size },
        svg("title", `${fullLabel(flow.from)} → ${fullLabel(flow.to)}: ${counted(flow.users, "user")}`),
      );
    });
  const ends = ({ nodes }, x, textX, anchor) =>
    [...nodes.values()].map((node) => [
      svg("rect", { x, y: node.y, width: bar, height: node.size, rx: 2, fill: node.colour }),
      svg(
        "text",
        { x: textX, y: node.y + node.size / 2, "text-anchor": anchor },
        `${shortLabel(node)} · ${whole(node.users)}`,
        svg("title", fullLabel(node)),
      ),
    ]);
  const viewBox = `0 0 ${width} ${Math.max(left.bottom, right.bottom)}`;
  const cut = cutNote(most, all.length, "largest", "flows");
  return [
    scroller(
      svg(
        "svg",
        { class: "flows", role: "img", "aria-label": description, viewBox },
        ribbons,
        ends(left, label, label - 8, "end"),
        ends(right, width - label - bar, width - label + 8, "start"),
      ),
    ),
    cut && h("p.muted", cut),
  ];
}
