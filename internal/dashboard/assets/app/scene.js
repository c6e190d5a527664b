// What is on the screen, and how to get from one view to another. The address's fragment holds the route.

const app = { api: null, pipelines: [], pipeline: "", route: {}, span: "10m", status: null, report: null, history: [] };

/** What the current view wants done once it is in the page, on each piece of news, and when it goes. */
let scene = { mounted: [], updates: [], closing: [] };

function href(route) {
  const all = { pipeline: app.api ? app.pipeline : undefined, ...route };
  return `#${new URLSearchParams(Object.entries(all).filter(([, value]) => value != null))}`;
}

function go(route) {
  location.hash = href(route);
}

function link(route, content, current) {
  return h("a", { href: href(route), "aria-current": current && "page" }, content);
}

/** Keeps element filled with what draw returns, except while the reader's focus is inside it. */
function live(element, draw) {
  scene.updates.push(() => element.contains(document.activeElement) || fill(element, draw()));
  return fill(element, draw());
}

/** The pages besides those of the segmentations. A steady one holds the reader's own work, so news never redraws it. */
function pages() {
  return [
    { view: "overview", draw: overviewView },
    { view: "segmentation", draw: segmentationView },
    { view: "segment", draw: segmentView, steady: true },
    { view: "crosses", draw: crossesView, label: app.report?.crosses && "Cross-tables" },
    { view: "offers", draw: offersView, label: app.report?.offers && "Offers" },
    app.api && { view: "user", draw: userView, label: "Look up a user", steady: true },
    app.api && { view: "generations", draw: generationsView, label: "Generations", steady: true },
  ].filter(Boolean);
}

function currentPage() {
  return pages().find(({ view }) => view === app.route.view) ?? pages()[0];
}

function menu() {
  const { view } = currentPage();
  const others = pages().filter(({ label }) => label);
  return [
    app.pipelines.length > 1 && select("Pipeline", app.pipelines.map((name) => [name, name]), app.pipeline, (pipeline) => go({ pipeline })),
    h("nav", { "aria-label": "Pages" },
      link({}, "Overview", view === "overview"),
      segmentations().length > 0 && h("h2", "Segmentations"),
      segmentations().map(({ name }) => link({ view: "segmentation", name }, name, app.route.name === name)),
      others.length > 0 && h("h2", "Explore"),
      others.map((page) => link({ view: page.view }, page.label, view === page.view))),
  ];
}

/** Replaces the view with what draw returns, and leaves the focus on the same control. */
function show(draw) {
  const identity = (element) => element.getAttribute("href") ?? element.getAttribute("name");
  const focused = document.activeElement && identity(document.activeElement);
  const main = document.getElementById("main");
  main.style.minHeight = `${main.offsetHeight}px`; // or the page would scroll as its charts go
  scene.closing.forEach((close) => close());
  scene = { mounted: [], updates: [], closing: [] };
  styleCharts();
  fill(document.getElementById("menu"), app.pipeline && menu());
  fill(main, draw()).removeAttribute("aria-busy");
  scene.mounted.forEach((mount) => mount());
  main.style.minHeight = "";
  document.title = [...new Set([main.querySelector("h1")?.textContent, app.pipeline, "Shoal"])].filter(Boolean).join(" · ");
  if (focused) ([...document.querySelectorAll("a, select, input")].find((element) => identity(element) === focused) ?? main).focus({ preventScroll: true });
}

function showPage() {
  show(() => currentPage().draw(app.route));
}

function readRoute() {
  app.route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  app.span = app.route.span ?? "10m";
}
