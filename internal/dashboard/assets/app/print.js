// Printing. The overview prints as a summary of the report that names what it leaves out, or else as all of it.

function followPrinting() {
  addEventListener("beforeprint", () => {
    app.paper = true;
    redraw({ afresh: true });
  });
  addEventListener("afterprint", () => {
    Object.assign(app, { paper: false, wantsWhole: false });
    redraw({ afresh: true });
  });
}

const printWhole = "Print every view";

function printButtons() {
  const button = (label, wantsWhole) => {
    const onclick = () => {
      app.wantsWhole = wantsWhole;
      print();
    };
    return h("button", { onclick }, label);
  };
  return h(".buttons", button("Print a summary", false), button(printWhole, true));
}

function printedReport() {
  const others = pages().filter(({ label, printed }) => label && printed);
  const drawn = (segmentations) => segmentations.map(({ name }) => segmentationView({ name }));
  if (app.extent === "whole") return [overviewView(), drawn(app.segmentations), others.map(({ draw }) => draw({}))];
  const summarised = app.segmentations.filter((s) => s.segments.length <= mostListed);
  return [overviewView(), drawn(summarised), omissionsCard(summarised, others)];
}

function omissionsCard(summarised, otherPages) {
  const rows = app.segmentations.map((s) => {
    const tabs = (s.groups.length ? s.groups : [undefined]).flatMap((group) => tabsOf(shownOf(s, group)));
    const labels = [...new Set(tabs.map(({ label }) => label))];
    return [s.name, labels.slice(summarised.includes(s) ? 1 : 0)];
  });
  const omitted = [...rows, ["The whole report", otherPages.map(({ label }) => label)]]
    .filter(([, labels]) => labels.length)
    .map(([part, labels]) => [part, labels.join(", ")]);
  return (
    omitted.length > 0 &&
    wideCard(
      "Not in this summary",
      `These views are on the screen. Print any one from there, or all with "${printWhole}" on the overview.`,
      table(["Of", "Views"], omitted),
    )
  );
}
