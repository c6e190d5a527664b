// Charts, drawn by Chart.js. Series differ in marker as well as colour.

// Okabe and Ito's colours (2008), then some of Paul Tol's: sets made for colour-blind readers.
const palette = ["#1f83c3", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b68c8", "#b5b03a", "#44aa99", "#aa4466", "#997044", "#7d93a8"];
const markers = ["circle", "triangle", "rect", "rectRot"];
const grey = "#9aa3ae";

function cssValue(name) {
  return getComputedStyle(document.body).getPropertyValue(name).trim();
}

function styleCharts() {
  Object.assign(Chart.defaults, { color: cssValue("--muted"), borderColor: cssValue("--line"), animation: false, maintainAspectRatio: false });
  Chart.defaults.font.family = cssValue("font-family");
  Object.assign(Chart.defaults.plugins.legend, { position: "bottom", align: "start" });
  Object.assign(Chart.defaults.plugins.legend.labels, { usePointStyle: true, boxWidth: 7, boxHeight: 7 });
  Chart.defaults.plugins.tooltip.usePointStyle = true;
}

function look(index) {
  return { colour: palette[index % palette.length], marker: markers[index % markers.length] };
}

function series(label, data, { colour, marker }, more) {
  return { label, data, borderColor: colour, backgroundColor: colour, pointStyle: marker, borderWidth: 2, ...more };
}

/** datasets is a function, which a live chart calls again whenever there is news. */
function chart(description, type, datasets, options, { isLive, plugins } = {}) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  scene.mounted.push(() => {
    const drawn = new Chart(canvas, { type, data: { datasets: datasets() }, options, plugins });
    scene.closing.push(() => drawn.destroy());
    if (!isLive) return;
    scene.updates.push(() => {
      // Keeping each dataset's identity keeps what the reader has hidden through the legend.
      drawn.data.datasets = datasets().map((next, i) => Object.assign(drawn.data.datasets[i] ?? {}, next));
      drawn.update();
    });
  });
  return h(".chart", canvas);
}

function axis(title, more) {
  const line = { color: cssValue("--line") };
  return { type: "linear", title: { display: Boolean(title), text: title }, border: { display: false }, grid: line, ticks: { maxTicksLimit: 6, callback: (n) => amount(n) }, ...more };
}

function lineOptions(x, y, legend, titleOf) {
  const callbacks = { title: ([first]) => titleOf(first.parsed.x), label: (item) => ` ${item.dataset.label}: ${amount(item.parsed.y)}` };
  return {
    scales: { x: { ...x, grid: { display: false } }, y }, interaction: { mode: "nearest", axis: "x", intersect: false },
    plugins: { legend: { display: legend }, tooltip: { callbacks } },
  };
}

function timeChart(description, datasets, y, legend) {
  const fine = app.span === "10m";
  const label = (at) => (fine ? timeOfDay(at) : new Date(at).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" }));
  const x = axis("", { bounds: "data", ticks: { count: 4, maxRotation: 0, align: "inner", callback: label } });
  const options = { ...lineOptions(x, y, legend, label), elements: { point: { radius: 0, hoverRadius: 4 } } };
  return chart(description, "line", datasets, options, { isLive: true });
}

/** Lines over whole numbers, such as k or a refit's number. */
function curveChart(description, xTitle, datasets, y = {}) {
  const x = axis(xTitle, { bounds: "data", offset: true, ticks: { precision: 0, maxTicksLimit: 12 } });
  return chart(description, "line", () => datasets, lineOptions(x, axis("", y), datasets.length > 1, (n) => `${xTitle} ${n}`));
}

/** One series for each segment, of the points whose entry in ids is that segment. */
function pointsBySegment(segments, ids, xs, ys, radius) {
  return segments.map((segment) => {
    const points = ids.flatMap((id, i) => (id === segment.id && xs[i] != null && ys[i] != null ? [{ x: xs[i], y: ys[i] }] : []));
    return series(shortLabel(segment), points, segment, { borderWidth: 0, backgroundColor: `${segment.colour}b0`, pointRadius: segment.marker === "circle" ? radius : 1.3 * radius });
  });
}

function spanSelect() {
  return select("Last", [["10m", "10 minutes"], ["24h", "24 hours"], ["30d", "30 days"]], app.span, (span) => go({ ...app.route, span }));
}
