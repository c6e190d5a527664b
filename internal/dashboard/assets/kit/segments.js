// The views' picture of a segmentation: the last report, with the live names and sizes where there are any.

const methodNames = new Map(
  Object.entries({
    kmeans: "K-means",
    spherical: "Spherical K-means",
    dbscan: "DBSCAN",
    classifier: "Classifier",
    bands: "Bands",
    affinity: "Affinity",
  }),
);

/** source is a status, or a report that has none beside it. */
function picture(source) {
  return (source.segmentations ?? []).map(({ name, method, segments }) => {
    const report = app.report?.segmentations.find((s) => s.name === name);
    const described = new Map(report?.segments?.map((segment) => [segment.id, segment]));
    const defined = (report?.groups ?? []).flatMap(({ rules, spans }) => rules ?? spans ?? []);
    const definitions = new Map(
      defined.map(({ segment, when }, place) => [segment, { definition: when || "everyone else", place }]),
    );
    const merged = (segments ?? []).map((segment) => ({
      ...described.get(segment.id),
      ...definitions.get(segment.id),
      id: segment.id,
      name: segment.name,
      users: segment.size ?? segment.users,
    }));
    const users = sum(merged.map((segment) => segment.users));
    for (const group of Map.groupBy(merged, (segment) => segment.group).values()) dress(group);
    for (const segment of merged) Object.assign(segment, { segmentation: name, share: segment.users / (users || 1) });
    return { ...report, name, method, users, segments: merged, groups: report?.groups ?? [] };
  });
}

function segmentationNamed(name) {
  return app.segmentations.find((s) => s.name === name);
}

/** A segment's look follows its id, and so lasts, unless an older segment has that look already. */
function dress(segments) {
  const looks = palette.length * Math.ceil(segments.length / palette.length);
  const taken = new Set();
  for (const segment of segments) {
    let index = (Number(segment.id.slice(1)) - 1) % looks;
    while (taken.has(index)) index = (index + 1) % looks;
    taken.add(index);
    Object.assign(segment, look(index), segment.noise && { colour: grey });
  }
}

/** Gives a stand-in for no segment, and for one that is retired, or is an empty band that the report leaves out. */
function segmentOf(s, id, name) {
  const standIn = { id, name: name ?? (id ? "not in use now" : "no segment"), colour: grey };
  return s?.segments.find((segment) => segment.id === id) ?? standIn;
}

/** A split by another segmentation has that one's ids as its values. */
function groupName(s, value) {
  const splitter = segmentationNamed(s.split_by);
  return value && splitter ? segmentOf(splitter, value, value).name : (value ?? "(none)");
}

/**
 * The segments of a group, or of the whole segmentation, with shares of that.
 * Those that the spec defines are in its order, and those that were learned have the largest first.
 * A segment born since the last report is in no known group, and is listed in each.
 */
function segmentsIn(s, group) {
  const belongs = (segment) => !group || segment.sampled === undefined || segment.group === group.value;
  const segments = inOrder(s.segments.filter(belongs));
  if (!group || !s.split_by) return segments;
  const total = (part) => sum(segments.map((segment) => part(segment) ?? 0));
  const users = total((segment) => segment.users);
  const worth = total((segment) => segment.detail?.value?.share);
  return segments.map((segment) => {
    const { detail, sampled } = segment;
    const share = worth > 0 ? detail?.value?.share / worth : null;
    const value = detail?.value && { ...detail.value, share, lift: share && share / (sampled / group.sampled) };
    return { ...segment, share: segment.users / (users || 1), detail: detail && { ...detail, value } };
  });
}

function inOrder(segments) {
  const place = (segment) => segment.place ?? Number.MAX_VALUE;
  return segments.toSorted((a, b) => place(a) - place(b) || b.users - a.users);
}

/** The rule or span that puts users in a segment, unless its name says it already. */
function definitionOf({ name, definition }) {
  return definition && !name.endsWith(definition) && definition;
}

/** Who is in a segment: what the spec says, or else what sets its members apart. */
function meaningOf(segment) {
  return segment.definition ? definitionOf(segment) : segment.detail?.description;
}

function fullLabel(segment) {
  return `${segment.id ?? ""} ${segment.name}`.trim();
}

function shortLabel(segment) {
  return clipped(fullLabel(segment), 30);
}

function chip(segment) {
  return h("span.chip", { style: { "--colour": segment.colour }, title: segment.name }, segment.id || "none");
}

function segmentLink(segment) {
  const content = h("span.named", { title: segment.name }, chip(segment), h("bdi", segment.name));
  return segment.segmentation
    ? link({ view: "segment", name: segment.segmentation, id: segment.id }, content)
    : content;
}

function userLink(id) {
  return app.live ? link({ view: "user", id }, h("bdi", id)) : h("bdi", id);
}

function shareBar(segments) {
  return h(
    ".shares",
    { role: "img", "aria-label": "The segments' shares of the users" },
    segments
      .filter((segment) => segment.users > 0)
      .map((segment) =>
        h("i", {
          title: `${fullLabel(segment)}: ${percent(segment.share)}`,
          style: { "flex-grow": segment.users, background: segment.colour },
        }),
      ),
  );
}

function summaryOf(s) {
  const method = methodNames.get(s.method) ?? s.method;
  if (s.affinity)
    return `${method} · ${counted(s.affinity.known, "show")} compared over ${counted(s.affinity.ads, "ad")}`;
  if (!s.segments.length) return `${method} · no model yet`;
  return [
    method,
    counted(s.segments.length, "segment"),
    counted(s.users, "user"),
    s.split_by && `one model for each ${s.split_by}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A trait's figure, which points the same way as its level: the segment's, then everyone's. */
function figureOf(trait, all) {
  // A report that an earlier version stored has no figures, and lasts until the next refit.
  const { figure = { statistic: "median", here: trait.median, group: all.median } } = trait;
  const format = ["above", "missing"].includes(figure.statistic) ? percent : amount;
  const [here, group] = apart(format, figure.here, figure.group);
  const words = { median: "median", mean: "mean", above: `above ${amount(all.median)}:`, missing: "missing for" };
  return { statistic: figure.statistic, words: words[figure.statistic], here, group };
}

function levelBadge(level) {
  return badge(level.toLowerCase(), level.endsWith("HIGH") ? "warm" : level.endsWith("LOW") ? "cool" : "");
}
