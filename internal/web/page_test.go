package web_test

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"

	"shoal/internal/web"
	"shoal/stages/describe"
)

func TestDashboardThroughAPipelinesLife(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	b := newBrowser(t)

	// It waits for the pipeline, and then for events, with no reload.
	b.expect("503")
	b.open(s.url)
	b.sees(".empty", "shoal run")
	s.start()
	b.sees(".empty", "No segments yet")
	b.tour()
	b.visit("#")
	b.sees(".card p", "Moves as they happen")
	s.stock(300)
	b.sees(".tile", "305")

	// A user's id, a title and a segment's name all hold markup.
	view := must(s.Query.View(t.Context(), ""))(t)
	small := must(view.User(t.Context(), markup))(t).Segments["value"]
	ok(t, s.Admin.Rename(t.Context(), "", "value", small, markup))
	b.sees(".legend a", markup)
	s.order(markup+"2", markup, 10)
	s.settle()
	b.sees(".feed a", markup+"2")
	b.tour()
	b.visit("#view=segment&name=value&id=" + small.String())
	b.sees("h1", markup)
	b.sees("td", markup)
	b.visit("#view=user&id=" + url.QueryEscape(markup))
	for _, selector := range []string{".toolbar h2", ".segment h2", "td"} {
		b.sees(selector, markup)
	}

	b.expect("404")
	b.submit("nobody")
	b.sees("[role=alert]", `"nobody"`)
	b.submit(oddUsers[1])
	b.sees(".toolbar h2", oddUsers[1])

	s.candidate()
	b.visit("#view=generations")
	b.sees("td a", "Compare with live")
	b.visit(b.links("main td a")[0])
	b.sees("td", "spend differs")
	b.sees(".flows", markup[:9])

	// From a fresh page, the keyboard reaches the skip link, the theme, the overview and then the segmentation.
	b.open(s.url)
	b.do(chromedp.KeyEvent("\t\t\t\t\r"))
	b.sees("h1", "value")
	b.until(`document.activeElement.ariaCurrent === "page"`)

	b.open(reportPage(t, must(must(s.Query.View(t.Context(), ""))(t).Describe(t.Context()))(t)))
	b.sees(".legend a", markup)
	b.tour()
	b.open(reportPage(t, &describe.Report{Name: markup}))
	b.sees("h1", markup)

	b.expect("401", "net::ERR_")
	locked := s.listen(web.Access{Exposed: true, Token: "sesame"})
	b.open(locked.URL)
	b.submit("wrong")
	b.sees("[role=alert]", "refused")
	b.submit("sesame")
	b.sees(".card p", "Moves as they happen")
	ok(t, locked.Config.Close())
	b.sees("#trouble", "not answering")
	b.inspect()
}
