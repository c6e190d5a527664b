// Which views there are, and how to get from one to another. The address's fragment holds the route.

function readRoute() {
  app.route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function href(route) {
  const all = { pipeline: app.live ? app.pipeline : undefined, ...route };
  return `#${new URLSearchParams(Object.entries(all).filter(([, value]) => value != null))}`;
}

function go(route) {
  location.hash = href(route);
  refreshNow(); // the reader may be asking for the same thing again
}

function link(route, content, current) {
  return h("a", { href: href(route), "aria-current": current && "page" }, content);
}

/** A list of [value, label] choices that sets one key of the route. */
function routeSelect(label, key, choices, current) {
  return select(label, choices, current, (value) => go({ ...app.route, [key]: value }));
}

/** The choices to draw: the one that the route names, or else the first. A printed report has them all. */
function chosen(choices, isNamed) {
  return app.extent ? choices : [choices.find(isNamed) ?? choices[0]];
}

/** Those with a label are in the menu, and those that are `printed` are in the whole report. */
function pages() {
  const { predictions, crosses, offers } = app.report ?? {};
  return [
    { view: "overview", draw: overviewView },
    { view: "segmentation", draw: segmentationView },
    { view: "segment", draw: segmentView },
    { view: "predictions", draw: predictionsView, label: predictions && "Predictions", printed: true },
    { view: "crosses", draw: crossesView, label: crosses && "Cross-tables", printed: true },
    { view: "offers", draw: offersView, label: offers && "Offers", printed: true },
    app.live && { view: "user", draw: userView, label: "Look up a user" },
    app.live && { view: "generations", draw: generationsView, label: "Generations" },
  ].filter(Boolean);
}

function currentPage() {
  return pages().find(({ view }) => view === app.route.view) ?? pages()[0];
}

function menu() {
  const { view } = currentPage();
  const others = pages().filter(({ label }) => label);
  const pipelines = app.pipelines.map((name) => [name, name]);
  return [
    pipelines.length > 1 && select("Pipeline", pipelines, app.pipeline, (pipeline) => go({ pipeline })),
    h(
      "nav",
      { "aria-label": "Pages" },
      link({}, "Overview", view === "overview"),
      app.segmentations.length > 0 && h("h2", "Segmentations"),
      app.segmentations.map(({ name }) => link({ view: "segmentation", name }, name, app.route.name === name)),
      others.length > 0 && h("h2", "Explore"),
      others.map((page) => link({ view: page.view }, page.label, view === page.view)),
    ),
  ];
}
