package web_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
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
segmentations: {many: {features: [%s], k: 20}}
report: {value: monthly_spend_category_number_01}`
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
		b.until(`document.querySelector(".scroller[data-more] .heat")`)
		b.visit("#view=segment&name=many&id=s1")
	})

	t.Run("a chart's key names every series, and hides the one chosen", func(t *testing.T) {
		b.visit("#view=segmentation&name=many")
		for _, segment := range report.Segmentations[0].Segments {
			b.sees(".key .series", segment.ID.String()+" "+segment.Name)
		}
		evaluate[bool](b, `document.querySelector(".series").click(), true`)
		b.until(`((chart) => !chart.isDatasetVisible(0) && chart.isDatasetVisible(1))(Object.values(Chart.instances)[0])`)
	})

	// This is no subtest, since it may skip the test that the browser belongs to.
	b.visit("#")
	b.do(chromedp.Click(chromedp.CSS("#theme")))
	b.wantPrintedWhole(6)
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
timezone: Europe/Berlin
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
	for _, step := range steps {
		if clock := step.At.Format(time.TimeOnly); clock != "00:00:00" {
			t.Errorf("a walk from midnight in Berlin has a step at %s", step.At)
		}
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
		b.visit(fmt.Sprintf(route, first.At.UTC().Format(time.RFC3339), last.At.UTC().Format(time.RFC3339)))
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
		b.sees(".notice", "leaves both groups")
		b.until(`![...document.querySelectorAll("td")].some((cell) => cell.textContent === "draw")`)
		b.until(`/orders profile[^a-z]*within chance/.test(document.querySelector("main").textContent)`)
	})

	t.Run("the overview keeps the spec's order, and gives edges and outcomes", func(t *testing.T) {
		b.visit("#")
		got := evaluate[[]string](b, `[...document.querySelectorAll(".legend")]
			.filter((_, i) => i !== 1).flatMap((table) => [...table.querySelectorAll("td:first-child")])
			.map((cell) => cell.querySelector("bdi").textContent + ": " + cell.querySelector(".detail").textContent)`)
		want := []string{
			"casual: orders under 10", "regular: orders 10 and over",
			"others: spend < 500", "holdout: draw < 0.2", "email: everyone else",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		b.sees("td", "The chance of at least one event in orders within 90 days")
		b.visit("#view=predictions")
		shown := evaluate[float64](b, `parseFloat(document.querySelector(".tile:nth-child(3) strong").textContent)`)
		if auc := *report.Predictions[0].Validations[0].AUC; math.Abs(shown-100*auc) > 0.5 {
			t.Errorf("an AUC of %v is shown as %v%% of pairs", auc, shown)
		}
		b.sees(".tile", "a guess gets 50%")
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
