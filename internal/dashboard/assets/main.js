// Starts the page: as report.html if it holds a report, and otherwise as the live dashboard.

function followTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (dark.matches ? "dark" : "light");
  // A file may be shown where storage is forbidden, as in a mail client's preview.
  const storage = app.live ? localStorage : null;
  const setTheme = (theme) => {
    app.theme = theme;
    redraw({ afresh: true });
  };
  app.theme = storage?.getItem("theme") ?? systemTheme();
  dark.addEventListener("change", () => setTheme(systemTheme()));
  document.getElementById("theme").addEventListener("click", () => {
    setTheme(app.theme === "dark" ? "light" : "dark");
    storage?.setItem("theme", app.theme);
  });
}

function followRoute() {
  readRoute();
  addEventListener("hashchange", () => {
    const before = app.route;
    readRoute();
    redraw({ afresh: true });
    if (["pipeline", "view", "name", "id"].some((key) => before[key] !== app.route[key])) scrollTo(0, 0);
  });
}

function start() {
  const embedded = document.getElementById("report").textContent;
  app.live = !embedded;
  if (app.live) {
    stayFresh();
  } else {
    app.report = JSON.parse(embedded);
    app.pipeline = app.report.name;
  }
  followTheme();
  followPrinting();
  followRoute();
  addEventListener("resize", markScrollers);
  addEventListener("pointerover", (event) => (app.touched = event.pointerType === "touch"));
  document.getElementById("skip").addEventListener("click", () => document.getElementById("main").focus());
  redraw({ afresh: true });
}

start();
