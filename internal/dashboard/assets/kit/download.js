// A segment's members as a CSV file. The page gathers them, since a plain link could not send the token.

const downloadPage = 10_000;

/** By the path of their members, the downloads that are under way or have failed. */
const downloads = new Map();

function membersOf(segment) {
  return [app.pipeline, "segmentations", segment.segmentation, "segments", segment.id, "members"];
}

function downloadButton(segment) {
  if (!app.live) return null;
  const { read, error } = downloads.get(pathOf(membersOf(segment))) ?? {};
  const busy = read !== undefined;
  const options = { disabled: busy, onclick: () => download(segment), title: `The members of ${fullLabel(segment)}` };
  return h(
    ".download",
    h("button", options, busy ? `${whole(read)} so far…` : "Download CSV"),
    error && failure(error),
  );
}

async function download(segment) {
  const parts = membersOf(segment);
  const show = (state) => {
    downloads.set(pathOf(parts), state);
    redraw();
  };
  const [name, rest] = [
    `${app.pipeline}-${segment.segmentation}-${segment.id}.csv`,
    [segment.segmentation, segment.id, segment.name],
  ];
  const pieces = [csvLine(["user", "segmentation", "segment", "name"])];
  try {
    let read = 0;
    let cursor = "";
    do {
      show({ read });
      const { members, next } = await getJSON(pathOf(parts, { limit: downloadPage, cursor }), paces.usual.limit);
      pieces.push(members.map((user) => csvLine([user, ...rest])).join(""));
      read += members.length;
      cursor = next;
    } while (cursor);
    saveFile(name, new Blob(pieces, { type: "text/csv" }));
    show({});
  } catch (error) {
    show({ error });
  }
}

function saveFile(name, blob) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** As in Shoal's other CSV files, text that a spreadsheet would run goes behind an apostrophe. */
function csvLine(cells) {
  const isNumber = (text) => /^ *[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  const isFormula = (text) => /^ *[=@+\-\t\r\n]/.test(text) && !isNumber(text);
  const quoted = (text) => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return `${cells.map((text) => quoted(isFormula(text) ? `'${text}` : text)).join(",")}\n`;
}
