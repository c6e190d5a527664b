package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// browser is a tab of headless Chromium. Any error in its console fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
	// titles holds the headings of every card seen.
	titles map[string]bool

	mutex    sync.Mutex
	expected []string
}

// oneBrowser keeps parallel tests from starting a browser each at once.
var oneBrowser sync.Mutex

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on PATH")
	}
	ok(t, err)
	oneBrowser.Lock()
	t.Cleanup(oneBrowser.Unlock)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx, titles: map[string]bool{}}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.logged(message)
		}
	})
	t.Cleanup(func() { stop(); reading.Wait() })
	b.do(chromedp.EmulateViewport(1360, 900))
	return b
}

func (b *browser) logged(message chromedp.ConsoleMessage) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	expected := slices.ContainsFunc(b.expected, func(text string) bool { return strings.Contains(message.Text, text) })
	if !expected && (message.Type == "error" || message.Type == chromedp.ConsoleException) {
		b.t.Errorf("console: %v", message)
	}
}

// expect allows the console's own note of a request that the test makes fail.
func (b *browser) expect(texts ...string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.expected = append(b.expected, texts...)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 3*time.Minute)
	defer cancel()
	ok(b.t, chromedp.Do(ctx, steps...))
}

// evaluate runs JavaScript, with each %s replaced by the JSON of an argument.
func evaluate[T any](b *browser, code string, args ...any) T {
	b.t.Helper()
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i] = must(json.Marshal(arg))(b.t)
	}
	action := chromedp.Evaluate[T](fmt.Sprintf(code, quoted...), chromedp.EvalAwaitPromise)
	return must(chromedp.Run(b.ctx, action))(b.t)
}

func (b *browser) until(condition string, args ...any) {
	b.t.Helper()
	holds := func() bool { return evaluate[bool](b, "Boolean("+condition+")", args...) }
	eventually(b.t, fmt.Sprint(condition, args), holds)
}

func (b *browser) sees(selector, text string) {
	b.t.Helper()
	const seen = `[...document.querySelectorAll(%s)].some((e) => e.checkVisibility() && e.textContent.includes(%s))`
	b.until(seen, selector, text)
}

func (b *browser) links(selector string) []string {
	return evaluate[[]string](b, `[...document.querySelectorAll(%s)].map((a) => a.getAttribute("href"))`, selector)
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.inspect()
}

// visit goes to a fragment of the page, and inspects the view.
func (b *browser) visit(fragment string) {
	b.t.Helper()
	evaluate[bool](b, `new Promise((done) => {
		addEventListener("hashchange", () => done(true), {once: true});
		const before = location.href;
		location.hash = %s;
		if (location.href === before) done(false);
	})`, fragment)
	b.inspect()
}

// submit types into the view's form, with the keyboard alone.
func (b *browser) submit(text string) {
	b.t.Helper()
	evaluate[bool](b, `document.querySelector("main input").select(), document.querySelector("main input").focus(), true`)
	b.do(chromedp.KeyEvent(text + "\r"))
}

// flaws lists what is wrong with any view.
const flaws = `[
	document.querySelector("main").innerText.match(/.*(\bundefined\b|\bnull\b|\bNaN\b|\[object|Infinity).*/)?.[0],
	document.querySelector("main [role=alert]")?.textContent,
	document.documentElement.scrollWidth > innerWidth && "the page scrolls sideways",
	document.querySelector("body img") && "text became markup",
	[...document.querySelectorAll("canvas")].some((c) => !Chart.getChart(c)?.data.datasets.length || !c.ariaLabel) &&
		"a chart is empty or has no label",
	performance.getEntriesByType("resource").find((r) => !r.name.startsWith(location.origin + "/v1/"))?.name,
].filter(Boolean)`

// inspect waits for the view to finish loading and checks it.
// SHOAL_TEST_SCREENSHOTS names a folder for a picture of it.
func (b *browser) inspect() {
	b.t.Helper()
	b.until(`!document.querySelector("[aria-busy]")`)
	where := evaluate[string](b, "`${innerWidth} ${document.title} ${location.hash}`")
	if found := evaluate[[]string](b, flaws); len(found) > 0 {
		b.t.Errorf("%s: %q", where, found)
	}
	for _, title := range evaluate[[]string](b, `[...document.querySelectorAll("main h2")].map((h) => h.textContent)`) {
		b.titles[title] = true
	}
	if folder := os.Getenv("SHOAL_TEST_SCREENSHOTS"); folder != "" {
		name := regexp.MustCompile(`\W+`).ReplaceAllString(b.t.Name()+" "+where, "-")
		picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t)
		ok(b.t, os.WriteFile(filepath.Join(folder, name[:min(len(name), 150)]+".png"), picture, 0o644))
	}
}

// tour visits the menu's pages, each kind of tab once, and a segment and one of its members.
func (b *browser) tour() {
	b.t.Helper()
	seen := map[string]bool{}
	first := func(kind string) bool {
		defer func() { seen[kind] = true }()
		return !seen[kind]
	}
	for _, page := range b.links("#menu a") {
		b.visit(page)
		tabs, segments := b.links(".tabs a:not([aria-current])"), b.links(".segment h2 a")
		for _, tab := range tabs {
			if _, kind, _ := strings.Cut(tab, "&tab="); first(kind) {
				b.visit(tab)
			}
		}
		if len(segments) > 0 && first("segment") {
			b.visit(segments[0])
			if members := b.links(".names a"); len(members) > 0 {
				b.visit(members[0])
			}
		}
	}
}

func (b *browser) wantTitles(titles ...string) {
	b.t.Helper()
	for _, title := range titles {
		if !b.titles[title] {
			b.t.Errorf("no view had the card %q", title)
		}
	}
}

// reportCards are those that report.html shares with the dashboard.
var reportCards = []string{
	"Map", "Features against everyone", "What shapes the segments", "Preparation", "Understandability", "Homogeneity",
	"Independence", "Stability", "Actionability", "Segment by segment", "Elbow", "Silhouette", "Flows", "Lineage",
	"Against its nearest", "Correlations", "Relevance", "Scatter matrix", "Eigenvalues", "Loadings", "Confusion matrix",
	"Costs", "Scores at each refit", "Similar shows", "Distance table", "Prediction error", "videos",
}
