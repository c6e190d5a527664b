// How far a generation is through its sources, and how long the rest should take.

/** The time left comes from the progress made over this many milliseconds. */
const progressWindow = 30_000;
/** A busy generation is always a little behind. With less than this share done, it is still building. */
const nearlyDone = 0.99;

/** For each answer that is a generation's status: the work left at recent times, and when it was last building. */
const trails = new WeakMap();

function rejectedOf(records) {
  return sum(Object.values(records.dead_letters ?? {}));
}

function readOf(records) {
  return records.accepted + records.filtered + records.skipped + rejectedOf(records);
}

/** Kafka counts what waits to be folded in batches, so the events in those are estimated from the totals. */
function backlogOf({ lag, records, events }) {
  return lag.records + (lag.batches ? Math.max(lag.batches, records.accepted - events) : 0);
}

function progressOf(answer) {
  const { records, lag, models, generation, generations } = answer.value;
  const backlog = backlogOf(answer.value);
  const done = Math.max(0, 1 - backlog / (readOf(records) + lag.records || 1));
  const building = done < nearlyDone || !models.length || own(generations, generation) === "loading";

  const { points = [], buildingAt } = trails.get(answer) ?? {};
  const recent = points.filter(({ at }) => at < answer.at && at > answer.at - progressWindow);
  const trail = { points: [...recent, { at: answer.at, backlog }], buildingAt: building ? answer.at : buildingAt };
  trails.set(answer, trail);

  const [first] = trail.points;
  const speed = (first.backlog - backlog) / (answer.at - first.at);
  const timeLeft = backlog > 0 && speed > 0 && `about ${duration(backlog / speed + 1000)} left`;
  return { backlog, done, building, buildingAt: trail.buildingAt, timeLeft };
}

function lagInWords({ records, batches }) {
  if (!records && !batches) return "nothing is waiting";
  return `${counted(records, "record")} to read, ${counted(batches, "batch", "batches")} to fold`;
}
