// The live feed of changes.

const feedLength = 30;
const feedRate = 5;

/** The latest changes outlive a view, so that they are still there when the reader comes back. */
const feed = { pipeline: "", changes: [], paused: false };

function feedCard() {
  if (feed.pipeline !== app.pipeline) Object.assign(feed, { pipeline: app.pipeline, changes: [] });
  const list = h("ol.feed", feed.changes.map(changeRow));
  const state = h("span", "Connecting…");
  const label = () => (feed.paused ? "Resume" : "Pause");
  const onclick = (event) => {
    feed.paused = !feed.paused;
    fill(event.target, label());
  };
  const receive = (kind, data) => {
    if (kind === "skipped") fill(state, `Users as they move: a sample of about ${whole(data.count + feedRate)} a second.`);
    if (kind !== "change" || feed.paused || list.matches(":focus-within")) return;
    feed.changes = [data, ...feed.changes].slice(0, feedLength);
    list.prepend(changeRow(data));
    list.children[feedLength]?.remove();
  };
  const stop = new AbortController();
  scene.closing.push(() => stop.abort());
  listen(stop.signal, state, receive);
  return card("Live changes", state, [list, empty("Waiting for the next change", "A user shows here on moving to another segment.")], { tools: h("button", { onclick }, label()) });
}

async function listen(signal, state, receive) {
  while (!signal.aborted) {
    await api.changes(feedRate, signal, () => fill(state, "Users as they move between segments."), receive)
      .then(() => fill(state, "Reconnecting…"), (error) => fill(state, sentence(error.message)));
    await pause(pollPace);
  }
}

function changeRow(change) {
  const s = segmentationNamed(change.segmentation);
  const reason = change.why.find((why) => why.value != null);
  return h("li",
    h("div", userLink(change.user), h("small.muted", [change.segmentation, change.cause, reason && `${reason.feature} is ${amount(reason.value)}`].filter(Boolean).join(" · "))),
    h("div", change.from && [chip(segmentOf(s, change.from)), " → "], segmentLink(segmentOf(s, change.to, change.name))));
}
