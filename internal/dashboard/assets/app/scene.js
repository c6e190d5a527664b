// What is on the screen: the route's view of the latest answers, or of the report that the page holds.

const app = {
  live: false,
  route: {},
  pipelines: [],
  pipeline: "",
  status: null,
  report: null,
  segmentations: [],
  theme: "light",
  /** The page is being printed. */
  paper: false,
  /** The reader has asked to print every view. */
  wantsWhole: false,
  /** While the overview is printed, how much of the report comes with it: "summary" or "whole". */
  extent: null,
  /** The reader last pointed with a finger. */
  touched: false,
};

function view() {
  app.segmentations = picture(app.status ?? app.report);
  const printsReport = app.paper && currentPage().view === "overview";
  app.extent = printsReport ? (app.wantsWhole ? "whole" : "summary") : null;
  return printsReport ? printedReport() : currentPage().draw(app.route);
}

function liveView() {
  Object.assign(app, { status: null, report: null, segmentations: [] });
  const list = ask([], { pace: paces.versioned });
  app.pipelines = list.value?.pipelines ?? [];
  app.pipeline = app.route.pipeline ?? app.pipelines[0] ?? "";
  const withStatus = (status) => {
    const version = `${status.generation} ${status.refitted_at}`;
    const report = status.refitted_at && ask([app.pipeline, "report"], { pace: paces.versioned, version });
    const draw = () => {
      Object.assign(app, { status, report: report?.value });
      return view();
    };
    return report ? given(report, draw, draw) : draw();
  };
  return given(list, () => given(ask([app.pipeline]), withStatus, unavailable), unavailable);
}

function unavailable(error) {
  if (error.status === 401) return tokenGate();
  return [heading(app.pipeline || "Shoal"), empty(sentence(error.message), "This page keeps trying.")];
}

function tokenGate() {
  const submit = (token) => {
    sessionStorage.setItem("token", token);
    answers.clear();
    redraw();
  };
  return h(
    ".gate",
    heading("Enter the token", "It is this server's SHOAL_TOKEN, and is kept only until this tab closes."),
    askFor(
      { type: "password", name: "token", placeholder: "Token", pattern: "[ -~]+", autofocus: true },
      "Open",
      submit,
    ),
    sessionStorage.getItem("token") && failure(new Error("That token was refused.")),
  );
}

/** Draws the view again. Only what has changed is touched, unless it is drawn afresh. */
function redraw({ afresh } = {}) {
  const main = document.getElementById("main");
  document.documentElement.dataset.theme = app.paper ? "light" : app.theme;
  document.documentElement.classList.toggle("paper", app.paper);
  styleCharts();
  const content = app.live ? keepingFresh(liveView) : view();
  patchChildren(document.getElementById("menu"), app.pipeline && menu());
  if (afresh) replaceView(main, content);
  else patchChildren(main, content);
  drawCharts();
  markScrollers();
  showFreshness();
  const names = new Set([main.querySelector("h1")?.textContent, app.pipeline, "Shoal"]);
  document.title = [...names].filter(Boolean).join(" · ");
}

/** Leaves the focus on the same control. */
function replaceView(main, content) {
  const identity = (element) => element.getAttribute("href") ?? element.getAttribute("name");
  const focused = main.contains(document.activeElement) && identity(document.activeElement);
  fill(main, content);
  if (!focused) return;
  const same = [...main.querySelectorAll("a, select, input")].find((element) => identity(element) === focused);
  (same ?? main).focus({ preventScroll: true });
}

let redrawTimer = null;

/** Lets answers that come together share one drawing. */
function redrawSoon() {
  redrawTimer ??= setTimeout(() => {
    redrawTimer = null;
    redraw();
  }, 100);
}
