package web_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// markCells runs after the page has drawn itself for paper. It adds a serial number to each cell of every table's
// first row, since that is the only way to know a cell again in a PDF's text.
const markCells = `addEventListener("beforeprint", () => {
	const cells = [...document.querySelectorAll("tbody tr:first-child > *")];
	cells.forEach((cell, i) => cell.append(h("small.detail.unbroken", "z" + i + "z")));
	const edge = document.querySelector("main").getBoundingClientRect().right + 1;
	window.printed = {
		cells: cells.length,
		tables: document.querySelectorAll("table").length,
		tooWide: [...document.querySelectorAll("table")].filter((t) => t.getBoundingClientRect().right > edge).length,
		segments: document.querySelectorAll(".heat thead .chip").length,
		ink: getComputedStyle(document.body).color,
	};
}), true`

// print returns the text of the page as a PDF, with a form feed after each sheet.
func (b *browser) print() string {
	t := b.t
	reader, err := exec.LookPath("pdftotext")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("pdftotext is not on PATH")
	}
	ok(t, err)
	command := exec.CommandContext(t.Context(), reader, "-", "-")
	pdf := must(chromedp.Run(b.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4))))(t)
	command.Stdin = bytes.NewReader(pdf)
	return string(must(command.Output())(t))
}

func (b *browser) wantPrintedWhole(leastTables int) {
	t := b.t
	evaluate[bool](b, markCells)
	evaluate[bool](b, `window.print = () => {}, true`) // the test prints in the dialogue's place
	b.do(chromedp.Click(chromedp.CSS(".buttons button:last-child")))
	text := b.print()
	printed := evaluate[struct {
		Cells, Tables, TooWide, Segments int
		Ink                              string
	}](b, "printed")
	const darkInk = "rgb(23, 28, 38)"
	if printed.Tables < leastTables || printed.TooWide > 0 || printed.Segments < 20 || printed.Ink != darkInk {
		t.Errorf("on paper: %+v", printed)
	}
	for i := range printed.Cells {
		if !strings.Contains(text, fmt.Sprintf("z%dz", i)) {
			t.Errorf("column %d of %d is not in the PDF", i, printed.Cells)
		}
	}
}

func TestTheRetailSummaryIsShortAndNamesWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	report := reportOn(t, `
extends: retail
sources: {orders: {user: {from: customer}, time: {from: day}}}`, orders, 0)
	b := newBrowser(t)
	b.open(reportPage(t, report))
	text := b.print()
	if pages := strings.Count(text, "\f"); pages > 10 {
		t.Errorf("the summary has %d pages", pages)
	}
	text = strings.Join(strings.Fields(text), " ")
	wanted := []string{
		fmt.Sprintf("and %d smaller segments", len(report.Segmentation("score").Segments)-5),
		"Not in this summary", "Segments, Features, Relations, Quality", "Predictions, Cross-tables", "next_spend",
	}
	for _, segment := range report.Segmentation("rfm").Segments {
		wanted = append(wanted, segment.Name)
	}
	for _, phrase := range wanted {
		if !strings.Contains(text, phrase) {
			t.Errorf("the summary lacks %q", phrase)
		}
	}
}
