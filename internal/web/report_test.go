package web_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"shoal/internal/batch"
	"shoal/internal/files"
	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/internal/summary"
	"shoal/internal/testenv"
	"shoal/stages/describe"
)

func tempFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	ok(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// reportOn does what `shoal segment` does, as a walk if every is not zero.
func reportOn(t *testing.T, specText, path string, every time.Duration) *describe.Report {
	s := must(spec.Parse("spec.yaml", []byte(specText), nil))(t)
	out := must(results.Create(t.TempDir(), results.CSV))(t)
	inputs := must(files.Resolve(s, []string{path}))(t)
	run := must(batch.Events(t.Context(), batch.Job{Job: files.Job{Spec: s, Inputs: inputs}, Every: every, Out: out}))(t)
	report := must(run.Write(t.Context(), out))(t)
	must(out.Commit())(t)
	return report
}

// wideReport has 20 arbitrary segments over 40 features with long names, and a tenth of its records rejected.
func wideReport(t *testing.T) *describe.Report {
	var names, fields, features []string
	for i := range 40 {
		name := fmt.Sprintf("monthly_spend_category_number_%02d", i)
		names = append(names, name)
		fields = append(fields, name+": number")
		features = append(features, fmt.Sprintf("%s: {op: sum, of: %[1]s}", name))
	}
	random := rand.New(rand.NewPCG(1, 2))
	var file strings.Builder
	file.WriteString("user,day," + strings.Join(names, ",") + "\n")
	for user := range 1000 {
		fmt.Fprintf(&file, "u%d,2024-05-01", user)
		for i := range names {
			if user%10 == 0 && i == 0 {
				file.WriteString(",lots")
			} else {
				fmt.Fprintf(&file, ",%d", random.IntN(900))
			}
		}
		file.WriteString("\n")
	}
	const wide = `
name: wide
sources: {orders: {topic: orders, user: user, time: day, fields: {%s}}}
features: {%s}
segmentations: {many: {features: [%s], k: 20}}`
	text := fmt.Sprintf(wide, strings.Join(fields, ", "), strings.Join(features, ", "), strings.Join(names, ", "))
	return reportOn(t, text, tempFile(t, "orders.csv", file.String()), 0)
}

func TestAWideReport(t *testing.T) {
	t.Parallel()
	report := wideReport(t)
	b := newBrowser(t)
	b.open(reportPage(t, report))

	t.Run("warns of what the terminal does", func(t *testing.T) {
		const unstable = "another sample of users would give quite different segments"
		var terminal bytes.Buffer
		ok(t, summary.Write(&terminal, report))
		if !strings.Contains(terminal.String(), unstable) {
			t.Fatalf("the terminal does not warn:\n%s", &terminal)
		}
		b.sees(".notice", unstable)
		b.sees(".notice", "100 of 1,000 records (10%) could not be read")
		b.sees("td", `"lots"`)
	})

	t.Run("states what it cuts, and cuts no name on a phone", func(t *testing.T) {
		b.do(chromedp.EmulateViewport(390, 800))
		b.visit("#view=segmentation&name=many&tab=relations")
		b.sees(".card p", "The 24 most telling of 40 features are shown.")
		b.visit("#view=segmentation&name=many&tab=features")
		b.until(`document.querySelectorAll(".heat thead .chip").length === 20`)
		b.until(`[...document.querySelectorAll(".heat th")].every((th) => th.scrollWidth <= th.clientWidth + 1)`)
	})

	t.Run("prints every column of every table", func(t *testing.T) {
		b.visit("#")
		b.do(chromedp.Click(chromedp.CSS("#theme")))
		b.wantPrintedWhole(6)
	})
}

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

func (b *browser) wantPrintedWhole(leastTables int) {
	t := b.t
	reader, err := exec.LookPath("pdftotext")
	if err != nil && os.Getenv("CI") != "true" {
		t.Log("pdftotext is not on PATH, so the PDF is not read")
		return
	}
	ok(t, err)
	evaluate[bool](b, markCells)
	command := exec.CommandContext(t.Context(), reader, "-", "-")
	pdf := must(chromedp.Run(b.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4))))(t)
	command.Stdin = bytes.NewReader(pdf)
	text := string(must(command.Output())(t))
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

const ordersSpec = `
name: shop
sources: {orders: {topic: orders, user: customer, time: day, fields: {amount: number}}}
features:
  recency: {op: days_since_last}
  orders: {op: count}
  spend: {op: sum, of: amount}
  draw: {expr: 'bucket(user, "spring")'}
report: {value: spend}
`

var orders = filepath.Join(testenv.Checkout, "examples", "orders.csv")

func TestAWalkShowsAnyPeriod(t *testing.T) {
	t.Parallel()
	const walked = `
name: shop
sources: {orders: {topic: orders, user: customer, time: day, fields: {amount: number}}}
features:
  orders: {op: count, window: 90 days}
  spend: {op: sum, of: amount, window: 90 days}
segmentations:
  grid: {method: bands, features: [orders, spend], bins: 6, settle: 0s}`
	report := reportOn(t, walked, orders, 14*24*time.Hour)
	steps := report.Movement["grid"].Steps
	if len(steps) != 53 {
		t.Fatalf("the walk has %d steps", len(steps))
	}
	for _, segment := range report.Segmentations[0].Segments {
		if got := steps[52].Sizes[segment.ID]; got != segment.Users {
			t.Errorf("the moves leave %d in %s, which has %d", got, segment.ID, segment.Users)
		}
	}

	b := newBrowser(t)
	b.open(reportPage(t, report))
	for _, period := range [][2]int{{0, 52}, {10, 30}} {
		first, last := steps[period[0]], steps[period[1]]
		joined, left := 0, 0
		for _, step := range steps[period[0]+1 : period[1]+1] {
			for _, move := range step.Moves {
				if move.From == 0 {
					joined += move.Users
				} else if move.To == 0 {
					left += move.Users
				}
			}
		}
		const route = "#view=segmentation&name=grid&tab=movement&from=%s&to=%s"
		b.visit(fmt.Sprintf(route, first.At.Format(time.RFC3339), last.At.Format(time.RFC3339)))
		b.sees(".card p", "from "+first.At.Format(time.DateOnly)+" to "+last.At.Format(time.DateOnly))
		rows := evaluate[[][]int](b, `[...document.querySelector("table").tBodies[0].rows].map((row) =>
			[...row.cells].slice(1).map((cell) => Number(cell.textContent.replaceAll(",", ""))))`)
		for _, row := range rows {
			if row[0]+row[1]+row[2]-row[3]-row[4] != row[5] {
				t.Errorf("this row does not add up: %v", row)
			}
		}
		if all := rows[len(rows)-1]; joined == 0 || left == 0 || all[1] != joined || all[4] != left {
			t.Errorf("%d joined and %d left, but the totals are %v", joined, left, all)
		}
		b.until(`!/not in use|retired/.test(document.querySelector("table").textContent)`)
	}
}

func TestViewsOfGroupsAudiencesAndPredictions(t *testing.T) {
	t.Parallel()
	report := reportOn(t, ordersSpec+`
predictions:
  returns: {chance_of: {op: count}, within: 90d, features: [recency, orders]}
segmentations:
  plan: {method: bands, features: [orders], edges: [10], names: [casual, regular]}
  value: {features: [recency, spend], k: 3, split_by: plan}
  offer:
    method: bands
    rules: {others: {when: spend < 500}, holdout: {when: draw < 0.2}, email: {}}
    profile: [orders]`, orders, 0)
	b := newBrowser(t)
	b.open(reportPage(t, report))
	b.tour()
	b.wantTitles("Calibration", "Lift", "How past predictions fared", "What drives it", "Audiences")

	t.Run("a group has its own criteria and shares", func(t *testing.T) {
		var silhouettes []string
		for _, group := range report.Segmentation("value").Groups {
			b.visit("#view=segmentation&name=value&tab=quality&group=" + group.Value)
			silhouettes = append(silhouettes, fmt.Sprintf("%.2f", group.Silhouette))
			b.sees(".criteria strong", silhouettes[len(silhouettes)-1])
			if action := group.Criteria.Actionability; action.Largest < 1.0/3 || action.ValueLift < 1 {
				t.Errorf("among three segments: %+v", action)
			}
			b.visit("#view=segmentation&name=value&group=" + group.Value)
			for _, shares := range []string{".size strong", ".worth b"} {
				const total = `sum([...document.querySelectorAll(%s)].map((e) => parseFloat(e.textContent)))`
				if got := evaluate[float64](b, total, shares); got < 98 || got > 102 {
					t.Errorf("in %s, %s add up to %v%%", group.Value, shares, got)
				}
			}
		}
		if len(slices.Compact(silhouettes)) != 2 {
			t.Errorf("the groups cannot be told apart: %v", silhouettes)
		}
	})

	t.Run("an audience is set against its holdout", func(t *testing.T) {
		b.visit("#view=segmentation&name=offer&tab=audiences")
		b.sees("tr", "draw < 0.2")
		b.sees("thead", "emailholdout")
		b.until(`/draw[^a-z]*differs/.test(document.querySelector("main").textContent)`)
		b.until(`/orders profile[^a-z]*within chance/.test(document.querySelector("main").textContent)`)
	})

	t.Run("figures have enough digits", func(t *testing.T) {
		got := evaluate[[]string](b, `[
			...apart(amount, 51.52, 51.48), ...apart(amount, 7, 7), ...apart(percent, 0.251, 0.249),
			amount(2020), whole(2020), percent(8498 / 8514), percent(0.99999), percent(0.00001), percent(1),
		]`)
		want := "51.52 51.48 7 7 25.1% 24.9% 2020 2,020 99.8% >99.9% <0.1% 100%"
		if strings.Join(got, " ") != want {
			t.Errorf("got %q", got)
		}
	})
}
