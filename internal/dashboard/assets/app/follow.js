// Keeps the live dashboard current.

const pollPace = 2000;

/** Counts the spells of following, so that an answer which comes after a change of route is dropped. */
let spell = 0;

/** Follows the route's pipeline until the route changes. */
async function follow() {
  const mine = ++spell;
  let drawn = null;
  if (app.status && (app.route.pipeline ?? app.pipelines[0]) === app.pipeline) {
    showPage();
    drawn = shape();
  } else {
    document.getElementById("main").setAttribute("aria-busy", "true");
  }
  for (let first = true; mine === spell; first = false) {
    try {
      if (first || !document.hidden) drawn = await poll(mine, drawn);
    } catch (error) {
      if (mine !== spell) return;
      if (error.status === 401) return askForToken();
      if (drawn) setTrouble(`${sentence(error.message)} The figures below may be out of date.`);
      else show(() => [heading(app.pipeline || "Shoal"), empty(sentence(error.message), "This page keeps trying.")]);
    }
    await pause(pollPace);
  }
}

/** Reads the news, and returns the shape that is now drawn. */
async function poll(mine, drawn) {
  if (!app.pipelines.length) app.pipelines = await api.pipelines();
  const pipeline = app.route.pipeline ?? app.pipelines[0];
  if (pipeline !== app.pipeline) Object.assign(app, { pipeline, status: null, report: null, history: [] });

  const [status, { moments }] = await Promise.all([api.get([]), api.get(["history"], { span: app.span })]);
  const stale = status.refitted_at !== app.status?.refitted_at;
  const report = stale ? status.refitted_at && await api.get(["report"]) : app.report;
  if (mine !== spell) return drawn;
  Object.assign(app, { status, report, history: moments });
  setTrouble("");
  const inUse = currentPage().steady || document.activeElement?.matches("input");
  if (drawn && (drawn === shape() || inUse)) {
    scene.updates.forEach((update) => update());
    return drawn;
  }
  showPage();
  return shape();
}

/** A view is drawn again only when this changes. Its figures and charts change in place. */
function shape() {
  // An affinity model's segments change with every neighbour, and its views come from the report.
  const names = (s) => (s.method === "affinity" ? [] : s.segments.map((segment) => [segment.id, segment.name]));
  return JSON.stringify([app.status.refitted_at, app.status.segmentations.map((s) => [s.name, names(s)])]);
}

function setTrouble(text) {
  const banner = document.getElementById("trouble");
  if (banner.textContent !== text) fill(banner, text).hidden = !text;
}

function askForToken() {
  const refused = sessionStorage.getItem("token");
  sessionStorage.removeItem("token");
  app.status = null;
  show(() => h(".gate", heading("Enter the token", "It is this server's SHOAL_TOKEN, and is kept only until this tab closes."),
    refused && failure(new Error("That token was refused.")),
    askFor({ type: "password", name: "token", placeholder: "Token", pattern: "[ -~]+" }, "Open", (token) => {
      sessionStorage.setItem("token", token);
      follow();
    })));
  document.querySelector(".gate input").focus();
}
