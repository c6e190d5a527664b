// The live feed of changes.

const feedLength = 30;
const feedRate = 5;
/** The server counts what it skipped once a second, so an older count no longer holds. */
const skippedKept = 2500;

/** The latest changes outlive a view, so that they are still there when the reader comes back. */
const feed = { pipeline: "", changes: [], paused: false, skipped: null };

function feedCard() {
  if (feed.pipeline !== app.pipeline) Object.assign(feed, { pipeline: app.pipeline, changes: [], skipped: null });
  const stream = listen([app.pipeline, "changes"], { rate: feedRate }, receiveChange);
  const onclick = () => {
    feed.paused = !feed.paused;
    redraw();
  };
  const body = feed.changes.length
    ? h("ol.feed.still", feed.changes.map(changeRow))
    : empty("Waiting for the next change", "A move to another segment shows here.");
  return card("Live changes", feedState(stream), body, {
    kind: "unprinted",
    tools: h("button", { onclick }, feed.paused ? "Resume" : "Pause"),
  });
}

function receiveChange(kind, data) {
  if (kind === "skipped") feed.skipped = { count: data.count, at: Date.now() };
  if (kind === "change" && !feed.paused)
    feed.changes = [{ ...data, seen: Date.now() }, ...feed.changes].slice(0, feedLength);
  redrawSoon();
}

function feedState({ open, error }) {
  if (!open) return error ? sentence(error.message) : "Connecting…";
  if (feed.paused) return "Paused.";
  const sampled = Date.now() - feed.skipped?.at < skippedKept;
  const sample = sampled ? `, a sample of about ${whole(feed.skipped.count + feedRate)} a second` : "";
  return `Moves as they happen${sample}. The list waits while you point at it.`;
}

function changeRow(change) {
  const s = segmentationNamed(change.segmentation);
  const reason = change.why.find((why) => why.value != null);
  const details = [
    timeOfDay(change.seen),
    change.segmentation,
    change.cause,
    reason && `${reason.feature} is ${amount(reason.value)}`,
  ];
  return h(
    "li",
    h("div", userLink(change.user), h("small.muted", details.filter(Boolean).join(" · "))),
    h(
      "div",
      change.from && [chip(segmentOf(s, change.from)), " → "],
      segmentLink(segmentOf(s, change.to, change.name)),
    ),
  );
}
