// Reasons to doubt a report. The page gives those that the terminal's summary does.

/** Under this adjusted Rand index against a resample, segments are not to be built on. */
const fragile = 0.5;
/** Above this R², the other features predict a feature. */
const redundant = 0.9;

/** What should stop a reader from acting on a segmentation, or on one of its groups. */
function alarmsOf(s, group) {
  const resample = (group?.criteria ?? s.criteria)?.stability.resample;
  const isFragile = !s.affinity && resample != null && resample < fragile;
  return [
    isFragile &&
      `These segments are unstable (${fixed(resample)} out of 1): ` +
        `another sample of users would give quite different segments.`,
    ...ofEachGroup(s, group, ({ classifier }) => classifier?.alarms?.map((alarm) => alarm.message) ?? []),
  ].filter(Boolean);
}

/** What is worth knowing about how a segmentation was made. */
function caveatsOf(s, group) {
  return ofEachGroup(s, group, ({ prepared = [], left_out: leftOut = [], relations, pca, choice, classifier }) => {
    const say = (names, text) => names?.length > 0 && `${text}: ${listed(names)}`;
    const shares = (shareOf) =>
      prepared.filter(shareOf).map((column) => `${column.name} (${percent(shareOf(column))})`);
    const predictable = relations?.features.filter((_, i) => relations.relevance?.[i] > redundant);
    return [
      choice?.usual && "The users form no clear number of groups, so any number of segments that suits you will do",
      classifier?.caveat,
      classifier?.unusable_labels && `${counted(classifier.unusable_labels, "label")} could not be used`,
      say(
        shares(({ clip }) => clip?.wild && clip.share),
        "Wild values are held to a fence, and shape no segment",
      ),
      say(
        shares(({ clip }) => !clip?.wild && clip?.share),
        "Extreme values are clipped",
      ),
      say(
        shares((column) => !column.long_ago && column.missing),
        "Users with a missing value are placed by their other features",
      ),
      say(
        shares((column) => column.long_ago && column.missing),
        "A missing age counts as long ago",
      ),
      say(
        leftOut.map(({ feature, reason }) => `${feature} (${reason})`),
        "Left out",
      ),
      say(predictable, "Redundant, as the other features predict them"),
      say(pca?.weak, "Mostly lost in the principal components"),
    ].filter(Boolean);
  });
}

function ofEachGroup(s, only, textsOf) {
  const prefix = (group) => (s.split_by && !only ? `For ${s.split_by} ${groupName(s, group.value)}: ` : "");
  return (only ? [only] : s.groups).flatMap((group) =>
    textsOf(group).map((text) => prefix(group) + fullStop(sentence(text))),
  );
}

/** What should make a reader doubt every figure of a report on files. */
function inputAlarms({ rejected, records, causes }) {
  if (!rejected) return [];
  const cause = causes?.[0] ? ` The commonest cause: ${fullStop(causes[0].detail)}` : "";
  return [
    `${whole(rejected)} of ${counted(records, "record")} (${percent(rejected / records)}) could not be read, ` +
      `and are missing from every figure.${cause}`,
  ];
}
