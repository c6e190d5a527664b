// Tables. One that is too wide scrolls on a screen. On paper it is printed in blocks of columns, so none is lost.

/** Calls draw(columns) with the indexes of each block's columns. */
function inBlocks(count, mostOnPaper, draw) {
  const blocks = app.paper ? Math.ceil(count / mostOnPaper) : 1;
  const size = Math.ceil(count / blocks);
  const columns = [...Array(count).keys()];
  return Array.from({ length: blocks }, (_, block) => [
    blocks > 1 &&
      h("p.muted.block", `Columns ${block * size + 1} to ${Math.min((block + 1) * size, count)} of ${count}`),
    scroller(draw(columns.slice(block * size, (block + 1) * size))),
  ]);
}

function scroller(content) {
  return h(".scroller", content);
}

/** Has each scroller say so if some of it is out of sight, since a browser may show no scroll bar. */
function markScrollers() {
  for (const element of document.querySelectorAll(".scroller")) {
    element.toggleAttribute("data-more", !app.paper && element.scrollWidth > element.clientWidth + 4);
  }
}

/** Keeps a cell with much text from being squeezed to a word a line. */
function roomy(cell) {
  cell.classList.toggle("roomy", cell.textContent.length > 36);
  return cell;
}

/** A heading that starts with ">" is over figures, which line up on the right. Each block has the first column. */
function table(headings, rows) {
  const align = (i) => (headings[i].startsWith(">") ? ".figure" : "");
  return inBlocks(headings.length - 1, 7, (others) => {
    const columns = [0, ...others.map((i) => i + 1)];
    return h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((i) => h(`th${align(i)}`, { scope: "col" }, headings[i].replace(/^>/, ""))),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            columns.map((i) => roomy(h(`td${align(i)}`, copyOf(row[i])))),
          ),
        ),
      ),
    );
  });
}

/**
 * cell(row, column) gives {text, heat from -1 to 1, detail, title}. The text says all that the colour does.
 * A dense table has short labels over narrow columns.
 */
function heatTable(corner, rows, columns, cell, { dense } = {}) {
  const paint = ({ text, heat, detail, title }) => {
    const style = { "--heat": `${Math.round(62 * Math.min(1, Math.abs(heat || 0)))}%` };
    return h(heat < 0 ? "td.cool" : "td.warm", { title, style }, text, detail && h("small", detail));
  };
  return inBlocks(columns.length, dense ? 16 : 6, (block) =>
    h(
      dense ? "table.heat.dense" : "table.heat",
      { style: { "--columns": block.length } },
      h(
        "thead",
        h(
          "tr",
          h("td.muted", corner),
          block.map((c) => h("th", { scope: "col" }, h(".label", columns[c]))),
        ),
      ),
      h(
        "tbody",
        rows.map((label, r) =>
          h(
            "tr",
            h("th", { scope: "row" }, h(".label", copyOf(label))),
            block.map((c) => paint(cell(r, c))),
          ),
        ),
      ),
    ),
  );
}

/** An element can be in only one place, and each block on paper needs the rows' labels. */
function copyOf(content) {
  return app.paper ? [...h("div", content).childNodes].map((node) => node.cloneNode(true)) : content;
}

/** A figure with a smaller one beneath it. */
function withDetail(figure, detail) {
  return [figure, detail && h("small.muted.detail", detail)];
}
