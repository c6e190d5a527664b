package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"shoal/internal/web"
	"shoal/pipeline/admin"
	"shoal/pipeline/query"
	"shoal/stages/describe"
	"shoal/state"
)

// front is the shop's server with what a test needs to stop it, watch it and alter its answers.
type front struct {
	*httptest.Server
	handler atomic.Pointer[http.Handler]
	// stopped holds every request while it is locked, as a suspended process does.
	stopped           sync.RWMutex
	requests, streams atomic.Int64
}

func (s *shop) front() *front {
	f := &front{}
	f.serve(web.NewHandler(s.t.Context(), s.config, web.Access{}))
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.stopped.RLock()
		f.requests.Add(1)
		f.stopped.RUnlock()
		if strings.HasSuffix(r.URL.Path, "/changes") {
			f.streams.Add(1)
			defer f.streams.Add(-1)
		}
		(*f.handler.Load()).ServeHTTP(w, r)
	}))
	s.t.Cleanup(f.Close)
	return f
}

func (f *front) serve(handler http.Handler) { f.handler.Store(&handler) }

func TestOpenPagesFollowAReplayAPromotionAndARestart(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	service := s.newService("interval: 2s")
	service.start()
	s.api = service.url + "/v1/pipelines/" + s.Name()
	s.stock(300)
	b := newBrowser(t)
	b.expect("404", "503", "net::ERR_")
	b.open(service.url + "/#view=generations")
	evaluate[bool](b, `window.neverReloaded = true`)

	// A candidate that reads five records a second needs longer than the test may take.
	slow := admin.Replay{Generation: "slow", Spec: s.spec, Rate: 5}
	for range 5000 {
		s.order("u0", "tea", 0)
	}
	s.settle()
	ok(t, s.Admin.StartReplay(t.Context(), slow, nil))
	b.sees("tr", "slow candidate")
	b.until(`/slow candidate.*about \d+ (s|min|h) left/.test(document.querySelector("tbody").textContent)`)
	wantTimeLeft(t, b)
	b.visit("#view=generations&diff=slow")
	b.sees(".notice", "slow was still building")
	ok(t, s.Admin.Drop(t.Context(), "slow"))
	b.sees(".empty", "There is no generation slow")

	s.candidate()
	b.visit("#view=generations&diff=next")
	b.sees("tr", "spend differs105")
	b.until(`!document.querySelector("main").textContent.includes("still building")`)

	history := func() []state.Moment { return get[struct{ Moments []state.Moment }](t, s.api+"/history").Moments }
	before := history()
	ok(t, s.Admin.Promote(t.Context(), "next"))
	b.sees("tr", "next live")
	b.sees(".empty", "next is live")
	eventually(t, "the history is the new generation's", func() bool {
		moments := history()
		return moments[len(moments)-1].Generation == "next"
	})
	wantOneHistory(t, before, history())
	b.visit("#view=segmentation&name=value")
	b.until(`Object.values(Chart.instances).some((c) => c.data.datasets[0].data[0]?.x === Date.parse(%s))`, before[0].At)
	eventually(t, "the moves go on from before the promotion", func() bool {
		movement := get[describe.Report](t, s.api+"/report").Movement["value"]
		return movement != nil && movement.Steps[len(movement.Steps)-1].Gap // which a first step never has
	})

	large := get[query.User](t, s.api+"/users/u2").Segments["value"].String()
	b.visit("#view=segment&name=value&id=" + large)
	b.sees(".tile strong", "100")
	service.stop()
	b.sees("#trouble", "not answering")
	s.order("newcomer", "cake", 200)
	ok(t, s.producer.Flush(t.Context()))
	service.start()
	b.sees(".tile strong", "101")
	b.until(`!document.querySelector("#trouble").textContent && neverReloaded`)
}

// wantOneHistory checks that the moments before a promotion are all there after it, with none of the candidate's.
func wantOneHistory(t *testing.T, before, after []state.Moment) {
	t.Helper()
	stored := before[:len(before)-1] // the last was the time of asking
	if len(after) <= len(stored) || fmt.Sprint(after[:len(stored)]) != fmt.Sprint(stored) {
		t.Errorf("the history was\n%v\nand is now\n%v", stored, after)
	}
}

func TestEveryViewStaysCurrentOrSaysThatItIsNot(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.spec.Interval = time.Second
	f := s.front()
	s.start()
	s.stock(300)
	b := newBrowser(t)

	// A user's page follows their orders, and leaves alone what the reader is typing.
	b.open(f.URL + "/#view=user&id=u0")
	b.sees(".figures div", "spend10")
	evaluate[bool](b, `document.querySelector("main input").select(), document.querySelector("main input").focus(), true`)
	b.do(chromedp.KeyEvent("half-typed"))
	s.order("u0", "tea", 190)
	s.order("joiner", "tea", 10)
	s.settle()
	b.sees(".figures div", "spend200")
	b.sees(".segment p", "Before that")
	b.until(`document.activeElement.value === "half-typed"`)
	b.visit("#view=segmentation&name=value&tab=movement")
	b.sees(".flows", "joined · ")

	// The feed holds still under the pointer, while the figures beside it go on.
	b.visit("#span=24h")
	b.sees(".card p", "Moves as they happen")
	b.until(`/events a second, over \d\d? s to \d\d:/.test(document.querySelector(".tiles").textContent)`)
	s.order("first", "tea", 10)
	s.settle()
	b.sees(".feed", "first")
	b.pointAt(".feed li")
	s.order("second", "tea", 10)
	s.settle()
	b.until(`feed.changes.some((change) => change.user === "second")`)
	b.sees(".tile strong", "308")
	if evaluate[bool](b, `document.querySelector(".feed").textContent.includes("second")`) {
		t.Error("the feed moved under the pointer")
	}
	b.pointAt("h1")
	b.sees(".feed", "second")

	// A rate is not shown for longer than it holds.
	evaluate[bool](b, `receiveChange("skipped", {count: 995}), redraw(), true`)
	b.until(`!document.querySelector("main").textContent.includes("a sample of about")`)

	f.stopped.Lock()
	resume := sync.OnceFunc(f.stopped.Unlock)
	defer resume()
	b.sees("#trouble", "The figures below are from")
	resume()
	b.until(`!document.querySelector("#trouble").textContent`)

	b.setHidden(true)
	eventually(t, "a hidden tab lets go of its stream", func() bool { return f.streams.Load() == 0 })
	b.until(`parseInt(document.querySelector("#age").textContent.slice("Updated ".length)) >= 5`)
	asked := f.requests.Load()
	b.until(`parseInt(document.querySelector("#age").textContent.slice("Updated ".length)) >= 8`)
	if more := f.requests.Load() - asked; more > 0 {
		t.Errorf("a hidden tab made %d requests", more)
	}
	b.setHidden(false)
	eventually(t, "it listens again", func() bool { return f.streams.Load() == 1 })
}

func (b *browser) pointAt(selector string) {
	b.t.Helper()
	const centre = `((r) => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(%s).getBoundingClientRect())`
	at := evaluate[[2]float64](b, centre, selector)
	b.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
}

// setHidden stands in for another tab's coming to the front, which a headless browser does not do.
func (b *browser) setHidden(hidden bool) {
	evaluate[bool](b, `Object.defineProperty(document, "hidden", {value: %s, configurable: true}),
		document.dispatchEvent(new Event("visibilitychange"))`, hidden)
}

// wantTimeLeft checks the arithmetic, on two readings of its own.
func wantTimeLeft(t *testing.T, b *browser) {
	got := evaluate[string](b, `(() => {
		const answer = {};
		const read = (at, left) => progressOf(Object.assign(answer, { at, value: {
			records: { accepted: 1000 - left, filtered: 0, skipped: 0 }, lag: { records: left }, models: [],
		} }));
		read(0, 400);
		return read(10000, 300).timeLeft;
	})()`)
	if !strings.HasPrefix(got, "about 31") {
		t.Errorf("300 records at ten a second have %q", got)
	}
}
