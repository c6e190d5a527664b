// Charts, drawn by Chart.js. Series differ in marker as well as colour.

// Okabe and Ito's colours (2008), then some of Paul Tol's: sets made for colour-blind readers.
const palette = [
  "#1f83c3",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#7b68c8",
  "#b5b03a",
  "#44aa99",
  "#aa4466",
  "#997044",
  "#7d93a8",
];
const markers = ["circle", "triangle", "rect", "rectRot"];
const markerSigns = { circle: "●", triangle: "▲", rect: "■", rectRot: "◆", line: "┄" };
const grey = "#9aa3ae";
/** More series than this cannot be told apart. */
const mostSeries = 20;

function cssValue(name) {
  return getComputedStyle(document.body).getPropertyValue(name).trim();
}

function styleCharts() {
  Object.assign(Chart.defaults, {
    color: cssValue("--muted"),
    borderColor: cssValue("--line"),
    animation: false,
    maintainAspectRatio: false,
  });
  Chart.defaults.devicePixelRatio = app.paper ? 2 : devicePixelRatio;
  Chart.defaults.font.family = cssValue("font-family");
  Chart.defaults.plugins.legend.display = false;
  Chart.defaults.plugins.tooltip.usePointStyle = true;
}

/** A colour that comes round again has another marker. */
function look(index) {
  const lap = Math.floor(index / palette.length);
  return { colour: palette[index % palette.length], marker: markers[(index + lap) % markers.length] };
}

function series(label, data, { colour, marker }, more) {
  return { label, data, borderColor: colour, backgroundColor: colour, pointStyle: marker, borderWidth: 2, ...more };
}

/** The series that the reader has hidden, each by its page, its chart's description and its own label. */
const hiddenSeries = new Set();

/** The chart appears once its canvas is in the page and drawCharts is called. */
function chart(description, type, all, options, { keyed = all.length > 1 } = {}) {
  const identity = ({ label }) => `${location.hash} ${description}: ${label}`;
  const datasets = all.map((dataset) => ({ ...dataset, hidden: hiddenSeries.has(identity(dataset)) }));
  const canvas = h("canvas", { role: "img", "aria-label": description });
  canvas.plan = { type, datasets, options, signature: JSON.stringify([datasets, options]) };
  const entries = datasets.map((dataset) => keyEntry(dataset, identity(dataset)));
  return [h(".chart", canvas), keyed && h("p.key", entries)];
}

/** A chart's key is text on the page. Chart.js's own takes the plot's room, and drops what does not fit. */
function keyEntry({ label, borderColor, pointStyle, hidden }, identity) {
  const onclick = () => {
    if (!hiddenSeries.delete(identity)) hiddenSeries.add(identity);
    redraw();
  };
  const marker = h("span", { style: { color: borderColor }, "aria-hidden": "true" }, markerSigns[pointStyle]);
  return h("button.series", { onclick, "aria-pressed": String(!hidden) }, marker, " ", h("bdi", label));
}

/** Makes, updates and destroys charts until they match the canvases in the page. */
function drawCharts() {
  for (const drawn of Object.values(Chart.instances)) {
    if (!drawn.canvas.isConnected || drawn.canvas.plan.type !== drawn.config.type) drawn.destroy();
  }
  for (const canvas of document.querySelectorAll("canvas")) {
    const { type, datasets, options, signature } = canvas.plan;
    const drawn = Chart.getChart(canvas);
    if (!drawn) {
      new Chart(canvas, { type, data: { datasets }, options, plugins: [centresPlugin] });
    } else if (canvas.drawnSignature !== signature) {
      drawn.data.datasets = datasets;
      drawn.options = options;
      drawn.update();
    }
    canvas.drawnSignature = signature;
  }
}

/** Writes an id in a ring at each of a chart's options.plugins.centres.rings. */
const centresPlugin = {
  id: "centres",
  afterDatasetsDraw({ ctx, scales }, _, { rings = [] }) {
    ctx.save();
    Object.assign(ctx, {
      font: `600 11px ${cssValue("font-family")}`,
      textAlign: "center",
      textBaseline: "middle",
      lineWidth: 2.5,
    });
    for (const ring of rings) {
      const [x, y] = [scales.x.getPixelForValue(ring.x), scales.y.getPixelForValue(ring.y)];
      Object.assign(ctx, { fillStyle: cssValue("--surface"), strokeStyle: ring.colour });
      ctx.beginPath();
      ctx.arc(x, y, 13, 0, 2 * Math.PI);
      ctx.fill();
      ctx.stroke();
      ctx.fillStyle = cssValue("--ink");
      ctx.fillText(ring.id, x, y);
    }
    ctx.restore();
  },
};

function axis(title, more) {
  const line = { color: cssValue("--line") };
  return {
    type: "linear",
    title: { display: Boolean(title), text: title },
    border: { display: false },
    grid: line,
    ticks: { maxTicksLimit: 6, callback: (n) => amount(n) },
    ...more,
  };
}

function lineOptions(x, y, titleOf) {
  const callbacks = {
    title: ([first]) => titleOf(first.parsed.x),
    label: (item) => ` ${clipped(item.dataset.label, 40)}: ${amount(item.parsed.y)}`,
  };
  return {
    scales: { x: { ...x, grid: { display: false } }, y },
    interaction: { mode: "nearest", axis: "x", intersect: false },
    plugins: { tooltip: { callbacks } },
  };
}

function timeChart(description, datasets, y, label) {
  const twoLines = (at) => label(at).split(/ (?=\d\d:)/);
  const x = axis("", {
    bounds: "data",
    ticks: { count: innerWidth < 600 ? 3 : 4, maxRotation: 0, align: "inner", callback: twoLines },
  });
  const options = { ...lineOptions(x, y, label), elements: { point: { radius: 0, hoverRadius: 4 } } };
  return chart(description, "line", datasets, options);
}

/** A line for each of the largest segments. sizesAt(moment) gives sizes by id, or nothing if they are not known. */
function sizesChart(segments, moments, sizesAt, label) {
  const points = ({ id }) =>
    moments.map((moment) => ({ x: Date.parse(moment.at), y: sizesAt(moment) ? (sizesAt(moment)[id] ?? 0) : null }));
  const markLast = {
    pointRadius: ({ dataIndex, dataset }) => (dataIndex === dataset.data.length - 1 ? 4 : 0),
    clip: 8,
  };
  const datasets = largestOf(segments, mostSeries).map((segment) =>
    series(fullLabel(segment), points(segment), segment, markLast),
  );
  const cut = cutNote(mostSeries, segments.length, "largest", "segments");
  if (!datasets.length) return empty("Nobody had a segment");
  if (Date.parse(moments[0].at) === Date.parse(moments.at(-1).at))
    return empty("Too soon to draw", "The line starts once the clock has moved.");
  return [
    timeChart("Segment sizes over time", datasets, axis("", { beginAtZero: true }), label),
    cut && h("p.muted", cut),
  ];
}

/** Lines over whole numbers, such as k or a refit's number. */
function curveChart(description, xTitle, datasets, y = {}) {
  const x = axis(xTitle, { bounds: "data", offset: true, ticks: { precision: 0, maxTicksLimit: 12 } });
  return chart(
    description,
    "line",
    datasets,
    lineOptions(x, axis("", y), (n) => `${xTitle} ${n}`),
  );
}

/** One series for each segment, of the points whose entry in ids is that segment. */
function pointsBySegment(segments, ids, xs, ys, radius) {
  return segments.map((segment) => {
    const points = ids.flatMap((id, i) =>
      id === segment.id && xs[i] != null && ys[i] != null ? [{ x: xs[i], y: ys[i] }] : [],
    );
    return series(fullLabel(segment), points, segment, {
      borderWidth: 0,
      backgroundColor: `${segment.colour}b0`,
      pointRadius: segment.marker === "circle" ? radius : 1.3 * radius,
    });
  });
}
