// Starts the page: as report.html if it holds a report, and otherwise as the live dashboard.

function navigate() {
  readRoute();
  if (app.api) follow();
  else showPage();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  if (app.status ?? app.report) showPage();
}

function start() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (dark.matches ? "dark" : "light");
  const embedded = document.getElementById("report").textContent;
  // A file may be shown where storage is forbidden, as in a mail client's preview.
  const storage = embedded ? null : localStorage;
  setTheme(storage?.getItem("theme") ?? systemTheme());
  dark.addEventListener("change", () => setTheme(systemTheme()));
  document.getElementById("theme").addEventListener("click", () => {
    setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    storage?.setItem("theme", document.documentElement.dataset.theme);
  });
  document.getElementById("skip").addEventListener("click", () => document.getElementById("main").focus());

  if (embedded) {
    app.report = JSON.parse(embedded);
    app.pipeline = app.report.name;
  } else {
    app.api = api;
  }
  addEventListener("hashchange", () => {
    const before = app.route;
    navigate();
    if (["pipeline", "view", "name", "id"].some((key) => before[key] !== app.route[key])) scrollTo(0, 0);
  });
  navigate();
}

start();
